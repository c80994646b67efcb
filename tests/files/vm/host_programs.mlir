// Every kind of scf op, nested, on scalars that never reach a device.
// passes: convert-scf-to-cf
// CHECK-NOT: scf.
// run: @collatz(6) == 8
// run: @collatz(1) == 0
// run: @pick(0) == 10
// run: @pick(5) == 50
// run: @pick(-1) == -1
func.func @collatz(%start: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %end:2 = scf.while (%n = %start, %steps = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi ne, %n, %c1 : i32
    scf.condition(%more) %n, %steps : i32, i32
  } do {
  ^bb0(%n: i32, %steps: i32):
    %odd = arith.trunci %n : i32 to i1
    %next = scf.if %odd -> i32 {
      %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%total = %c1) -> i32 : i32 {
        %added = arith.addi %total, %n : i32
        scf.yield %added : i32
      }
      scf.yield %sum : i32
    } else {
      %half = arith.shrui %n, %c1 : i32
      scf.yield %half : i32
    }
    %counted = arith.addi %steps, %c1 : i32
    scf.yield %next, %counted : i32, i32
  }
  return %end#1 : i32
}
func.func @pick(%which: index) -> i32 {
  %picked = scf.index_switch %which -> i32
  case 0 {
    %ten = arith.constant 10 : i32
    scf.yield %ten : i32
  }
  case 5 {
    %fifty = arith.constant 50 : i32
    scf.yield %fifty : i32
  }
  default {
    %none = arith.constant -1 : i32
    scf.yield %none : i32
  }
  return %picked : i32
}

// -----

// A narrow index must not step over its bound and wrap around.
// run: @trips(127, 100) == 2
func.func @trips(%upper: i8, %step: i8) -> i32 {
  %lower = arith.constant 0 : i8
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %count = scf.for %i = %lower to %upper step %step iter_args(%n = %c0) -> i32 : i8 {
    %more = arith.addi %n, %c1 : i32
    scf.yield %more : i32
  }
  return %count : i32
}

// -----

// Scalars of every width keep their bits on the way in and out, and through memory.
// run: @same(True, -3, -2**40, -0.0, 1.5, -2.5, nan) == (True, -3, -2**40, -0.0, 1.5, -2.5, nan)
// run: @read([False, True], [1, -7], [0.5, -1.5], [1e300, -0.0], 1) == (True, -7, -1.5, -0.0)
func.func @same(%a: i1, %b: i8, %c: index, %d: f32, %e: f16, %f: bf16, %g: f64) -> (i1, i8, index, f32, f16, bf16, f64) {
  return %a, %b, %c, %d, %e, %f, %g : i1, i8, index, f32, f16, bf16, f64
}
func.func @read(%a: tensor<2xi1>, %b: tensor<2xi16>, %c: tensor<2xf16>, %d: tensor<2xf64>, %i: index) -> (i1, i16, f16, f64) {
  %0 = tensor.extract %a[%i] : tensor<2xi1>
  %1 = tensor.extract %b[%i] : tensor<2xi16>
  %2 = tensor.extract %c[%i] : tensor<2xf16>
  %3 = tensor.extract %d[%i] : tensor<2xf64>
  return %0, %1, %2, %3 : i1, i16, f16, f64
}

// -----

// Fills of several chunks, with patterns that memset can and cannot write.
// run: @fills(-2, 1.5) == (np.full(70001, -2), np.full(40001, 1.5), np.full(5, 1.5))
// run: @fills(-1, 0) == (np.full(70001, -1), np.zeros(40001), np.zeros(5))
func.func @fills(%a: i16, %b: f64) -> (tensor<70001xi16>, tensor<40001xf64>, tensor<5xf64>) {
  %0 = tensor.splat %a : tensor<70001xi16>
  %1 = tensor.splat %b : tensor<40001xf64>
  %2 = tensor.splat %b : tensor<5xf64>
  return %0, %1, %2 : tensor<70001xi16>, tensor<40001xf64>, tensor<5xf64>
}

// -----

// V1 and V2: initial values come first, then initializers in order. -0.0 is not zero.
// passes: iree-vm-conversion, iree-vm-global-initialization, canonicalize
// CHECK: vm.global private @zero : f32
// CHECK-NEXT: vm.global private mutable @negative_zero : f32
// CHECK-NEXT: vm.global private mutable @sum : i32
// CHECK: vm.global.load immutable @zero
// CHECK: vm.func private @__init() {
// CHECK-NOT: @zero
// CHECK: vm.global.store {{.*}}, @negative_zero
// CHECK: vm.export @__init
// run: @read() == (0.0, -0.0, 18)
util.global private mutable @zero = 0.0 : f32
util.global private @negative_zero = -0.0 : f32
util.global private mutable @sum = 3 : i32
util.initializer {
  %0 = util.global.load @sum : i32
  %1 = arith.muli %0, %0 : i32
  util.global.store %1, @sum : i32
  util.return
}
util.initializer {
  %0 = util.global.load @sum : i32
  %1 = arith.addi %0, %0 : i32
  util.global.store %1, @sum : i32
  util.return
}
func.func @read() -> (f32, f32, i32) {
  %0 = util.global.load @zero : f32
  %1 = util.global.load @negative_zero : f32
  %2 = util.global.load @sum : i32
  return %0, %1, %2 : f32, f32, i32
}

// -----

// passes: iree-vm-conversion
// error: tensor.empty cannot be compiled here
func.func @left_over() {
  %0 = tensor.empty() : tensor<4xf32>
  return
}

// -----

// error: @hal.devices.count must have no body, and the type () -> index
vm.import private @hal.devices.count(i32) -> index

// -----

// Each yield of a region leaves it for the ops that follow.
// passes: convert-scf-to-cf
// CHECK-NOT: scf.
// CHECK: cf.cond_br %c, ^[[EARLY:.*]], ^[[LATE:.*]]
// CHECK: cf.br ^[[REST:.*]](%x : i32)
// CHECK: cf.br ^[[REST]](%y : i32)
func.func @either(%c: i1, %x: i32, %y: i32) -> i32 {
  %r = scf.execute_region -> i32 {
    cf.cond_br %c, ^early, ^late
  ^early:
    scf.yield %x : i32
  ^late:
    scf.yield %y : i32
  }
  return %r : i32
}
