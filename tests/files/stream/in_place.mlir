// A loop that updates an argument copies it once, ahead of the loop.
// through: stream
// CHECK-LABEL: func.func @rows(
// CHECK: stream.cmd.copy
// CHECK-NOT: stream.cmd.copy
// CHECK: scf.for
// CHECK-NOT: stream.cmd.copy
// CHECK-NOT: stream.resource.alloc
// CHECK: rw
// CHECK-NOT: stream.cmd.copy
func.func @rows(%buffer: tensor<4x2xf32>, %row: tensor<2xf32>, %n: index) -> tensor<4x2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %filled = scf.for %i = %c0 to %n step %c1 iter_args(%b = %buffer) -> tensor<4x2xf32> {
    %next = flow.dispatch.region -> (tensor<4x2xf32>) {
      %0 = tensor.insert_slice %row into %b[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<4x2xf32>
      flow.return %0 : tensor<4x2xf32>
    }
    %seen = util.optimization_barrier %next : tensor<4x2xf32>
    scf.yield %seen : tensor<4x2xf32>
  }
  return %filled : tensor<4x2xf32>
}
// run: @rows(np.ones((4, 2)), [5, 6], 2) == [[5, 6], [5, 6], [1, 1], [1, 1]]
// run: @rows(np.ones((4, 2)), [5, 6], 0) == np.ones((4, 2))

// -----
// Two carried values that change places each trip are still updated in place.
// through: stream
// CHECK-LABEL: func.func @swap(
// CHECK: scf.for
// CHECK-NOT: stream.cmd.copy
func.func @swap(%x: tensor<3xi32>, %n: index) -> (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (tensor<3xi32>, tensor<3xi32>) {
    %value = arith.index_cast %i : index to i32
    %new = tensor.insert %value into %a[%i] : tensor<3xi32>
    %seen = util.optimization_barrier %new : tensor<3xi32>
    scf.yield %b, %seen : tensor<3xi32>, tensor<3xi32>
  }
  return %r#0, %r#1, %x : tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
}
// run: @swap([7, 8, 9], 3) == ([7, 1, 9], [0, 8, 2], [7, 8, 9])

// -----
// When two carried values are the same memory, a write to one must not show in the other.
// through: stream
// declines: write_to_original "another name"
func.func @alias(%n: index) -> (tensor<3xi32>, tensor<3xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = arith.constant dense<[7, 8, 9]> : tensor<3xi32>
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %start, %b = %start, %c = %start)
      -> (tensor<3xi32>, tensor<3xi32>, tensor<3xi32>) {
    %value = arith.index_cast %i : index to i32
    %new = tensor.insert %value into %a[%i] : tensor<3xi32>
    %seen = util.optimization_barrier %new : tensor<3xi32>
    scf.yield %seen, %seen, %b : tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
  }
  return %r#0, %r#2 : tensor<3xi32>, tensor<3xi32>
}
// run: @alias(3) == ([0, 1, 2], [0, 1, 9])
// run: @alias(1) == ([0, 8, 9], [7, 8, 9])

// -----
// A value that is read after the write keeps its contents; one that is read only before is written in place.
// through: stream
// fires: write_to_original
// declines: write_to_original "used again later"
func.func @live(%x: tensor<2xf32>, %s: f32) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = arith.addf %x, %x : tensor<2xf32>
  %b = tensor.insert %s into %a[%c0] : tensor<2xf32>
  %square = arith.mulf %b, %b : tensor<2xf32>
  %c = tensor.insert %s into %b[%c1] : tensor<2xf32>
  %late = arith.subf %c, %a : tensor<2xf32>
  return %late, %square, %c : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
// run: @live([1, 2], 3) == ([1, -1], [9, 16], [3, 3])

// -----
// A tensor from outside a loop is as it was at the start of every trip.
// through: stream
// fires: make_again
func.func @each_trip(%n: index) -> tensor<3xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %five = arith.constant 5 : i32
  %ones = arith.constant dense<1> : tensor<3xi32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %ones) -> tensor<3xi32> {
    %one_hot = tensor.insert %five into %ones[%i] : tensor<3xi32>
    %seen = util.optimization_barrier %one_hot : tensor<3xi32>
    %next = arith.addi %sum, %seen : tensor<3xi32>
    scf.yield %next : tensor<3xi32>
  }
  return %r : tensor<3xi32>
}
// run: @each_trip(2) == [7, 7, 3]

// -----
// A loop of blocks, with a write that only some trips make, and a callee that writes.
// through: stream
// CHECK-LABEL: func.func @blocks(
// CHECK: stream.cmd.copy
// CHECK: cf.br
// CHECK-NOT: stream.cmd.copy
func.func @blocks(%x: tensor<?xi64>, %skip: index) -> tensor<?xi64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %x, %c0 : tensor<?xi64>
  cf.br ^loop(%c0, %x : index, tensor<?xi64>)
^loop(%i: index, %t: tensor<?xi64>):
  %keep = arith.cmpi eq, %i, %skip : index
  %new = scf.if %keep -> tensor<?xi64> {
    scf.yield %t : tensor<?xi64>
  } else {
    %set = func.call @set(%t, %i) : (tensor<?xi64>, index) -> tensor<?xi64>
    scf.yield %set : tensor<?xi64>
  }
  %next = arith.addi %i, %c1 : index
  %more = arith.cmpi slt, %next, %n : index
  cf.cond_br %more, ^loop(%next, %new : index, tensor<?xi64>), ^done
^done:
  return %new : tensor<?xi64>
}
func.func private @set(%t: tensor<?xi64>, %i: index) -> tensor<?xi64> attributes {noinline} {
  %value = arith.index_cast %i : index to i64
  %new = tensor.insert %value into %t[%i] : tensor<?xi64>
  return %new : tensor<?xi64>
}
// run: @blocks([7, 8, 9], 1) == [0, 8, 2]
// run: @blocks([7], 1) == [0]

// -----
// Either choice of a select may be what is written to.
func.func @chosen(%first: i1, %x: tensor<2xi8>) -> (tensor<2xi8>, tensor<2xi8>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i8
  %sum = arith.addi %x, %x : tensor<2xi8>
  %product = arith.muli %x, %x : tensor<2xi8>
  %a, %b = util.optimization_barrier %sum, %product : tensor<2xi8>, tensor<2xi8>
  %either = arith.select %first, %a, %b : tensor<2xi8>
  %new = tensor.insert %zero into %either[%c0] : tensor<2xi8>
  return %new, %a : tensor<2xi8>, tensor<2xi8>
}
// run: @chosen(True, [3, 4]) == ([0, 8], [6, 8])
// run: @chosen(False, [3, 4]) == ([0, 16], [6, 8])

// -----
// A loop that reads one row of a buffer to write the next copies no whole buffer on any trip.
// through: stream
// CHECK-LABEL: func.func @powers(
// CHECK: scf.{{while|for}}
// CHECK-NOT: stream.cmd.copy
func.func @powers(%start: tensor<4x2xf32>) -> tensor<4x2xf32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %last = stablehlo.constant dense<3> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %buffer = %start) : tensor<i32>, tensor<4x2xf32>
  cond {
    %more = stablehlo.compare LT, %i, %last : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %row = stablehlo.dynamic_slice %buffer, %i, %zero, sizes = [1, 2] : (tensor<4x2xf32>, tensor<i32>, tensor<i32>) -> tensor<1x2xf32>
    %square = stablehlo.multiply %row, %row : tensor<1x2xf32>
    %new = stablehlo.dynamic_update_slice %buffer, %square, %next, %zero : (tensor<4x2xf32>, tensor<1x2xf32>, tensor<i32>, tensor<i32>) -> tensor<4x2xf32>
    stablehlo.return %next, %new : tensor<i32>, tensor<4x2xf32>
  }
  return %r#1 : tensor<4x2xf32>
}
// run: @powers([[2, -1], [0, 0], [0, 0], [0, 0]]) == [[2, -1], [4, 1], [16, 1], [256, 1]]

// -----
// A loop that reads the old contents after it has written the new is reordered, not made to copy.
// through: stream
// fires: write_later
// CHECK-LABEL: func.func @exchange(
// CHECK: scf.for
// CHECK-NOT: stream.cmd.copy
func.func @exchange(%x: tensor<3xi32>, %first: i32, %n: index) -> (tensor<3xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x, %held = %first) -> (tensor<3xi32>, i32) {
    %new = tensor.insert %held into %t[%i] : tensor<3xi32>
    %old = tensor.extract %t[%i] : tensor<3xi32>
    %seen = util.optimization_barrier %new : tensor<3xi32>
    scf.yield %seen, %old : tensor<3xi32>, i32
  }
  return %r#0, %r#1 : tensor<3xi32>, i32
}
// run: @exchange([1, 2, 3], 0, 3) == ([0, 1, 2], 3)
