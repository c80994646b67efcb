// Straight-line code is one submission with one arena. The third result reuses the bytes of the first.
// through: stream
// CHECK-LABEL: func.func @chain(
// CHECK: stream.resource.alloc uninitialized {{.*}}<external>{%c16}
// CHECK: stream.resource.alloca {{.*}}<transient>{%c128}
// CHECK: stream.cmd.execute
// CHECK: wo %[[ARENA:.*]][%c0 for %c16] : !stream.resource<transient>
// CHECK: wo %[[ARENA]][%c64 for %c16]
// CHECK: wo %[[ARENA]][%c0 for %c16]
// CHECK-NOT: stream.cmd.execute
// CHECK: stream.resource.dealloca
// CHECK-NEXT: stream.timepoint.await
func.func @chain(%x: tensor<4xf32>) -> tensor<4xf32> {
  %e = tensor.empty() : tensor<2x2xf32>
  %m = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %zero = arith.constant 0.0 : f32
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>
  %a = linalg.matmul ins(%m, %m : tensor<2x2xf32>, tensor<2x2xf32>) outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
  %b = linalg.matmul ins(%a, %m : tensor<2x2xf32>, tensor<2x2xf32>) outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
  %c = linalg.matmul ins(%b, %m : tensor<2x2xf32>, tensor<2x2xf32>) outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
  %d = linalg.matmul ins(%c, %m : tensor<2x2xf32>, tensor<2x2xf32>) outs(%z : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = tensor.collapse_shape %d [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  return %y : tensor<4xf32>
}
// run: @chain([1, 1, 1, 0]) == [8, 5, 5, 3]

// -----
// Independent products run together, in slices whose size is known only at run time.
// through: stream
// CHECK-LABEL: func.func @branches(
// CHECK: util.align
// CHECK: stream.cmd.concurrent
// CHECK-COUNT-2: wo {{.*}}<transient>
func.func @branches(%x: tensor<?x2xf32>, %v: tensor<2x2xf32>, %w: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %x, %c0 : tensor<?x2xf32>
  %e = tensor.empty(%n) : tensor<?x2xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x2xf32>) -> tensor<?x2xf32>
  %a = linalg.matmul ins(%x, %v : tensor<?x2xf32>, tensor<2x2xf32>) outs(%z : tensor<?x2xf32>) -> tensor<?x2xf32>
  %b = linalg.matmul ins(%x, %w : tensor<?x2xf32>, tensor<2x2xf32>) outs(%z : tensor<?x2xf32>) -> tensor<?x2xf32>
  %s = tensor.empty() : tensor<2x2xf32>
  %t = linalg.fill ins(%zero : f32) outs(%s : tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = linalg.matmul
      indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>]
      ins(%a, %b : tensor<?x2xf32>, tensor<?x2xf32>) outs(%t : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
// run: @branches(random(1, 2), random(2, 2), random(2, 2))
// run: @branches(random(19, 2), random(2, 2), random(2, 2))
// run: @branches(random(0, 2), random(2, 2), random(2, 2)) == np.zeros((2, 2))

// -----
// The host waits for the element that it branches on.
// through: stream
// CHECK-LABEL: func.func @halve_until_small(
// CHECK: scf.while
// CHECK: stream.timepoint.await
// CHECK-NEXT: stream.resource.load
func.func @halve_until_small(%x: tensor<2x2xf32>) -> (tensor<2x2xf32>, f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %half = arith.constant dense<0.5> : tensor<2x2xf32>
  %r:2 = scf.while (%t = %x) : (tensor<2x2xf32>) -> (tensor<2x2xf32>, f32) {
    %seen = util.optimization_barrier %t : tensor<2x2xf32>
    %next = arith.mulf %seen, %half : tensor<2x2xf32>
    %corner = tensor.extract %next[%c1, %c0] : tensor<2x2xf32>
    %large = arith.cmpf ogt, %corner, %one : f32
    scf.condition(%large) %next, %corner : tensor<2x2xf32>, f32
  } do {
  ^bb0(%t: tensor<2x2xf32>, %corner: f32):
    scf.yield %t : tensor<2x2xf32>
  }
  return %r#0, %r#1 : tensor<2x2xf32>, f32
}
// run: @halve_until_small([[16, 32], [6, 8]]) == ([[2, 4], [0.75, 1]], 0.75)

// -----
// Scalars of every width reach a kernel, and a fill, with their bits intact.
// through: stream
// CHECK: func.func @{{.*}}({{(%[a-z0-9_]+: i32, )+}}%{{[a-z0-9_]+}}: !stream.binding
func.func @scalars(%x: tensor<2xf64>, %a: f64, %b: i64, %c: f16, %d: i8, %e: i1)
    -> (tensor<2xf64>, tensor<2xi1>, tensor<3xf16>) {
  %out = tensor.empty() : tensor<2xf64>
  %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%x : tensor<2xf64>) outs(%out : tensor<2xf64>) {
  ^bb0(%in: f64, %unused: f64):
    %whole = arith.fptosi %in : f64 to i64
    %narrow = arith.trunci %whole : i64 to i8
    %half = arith.truncf %in : f64 to f16
    %0 = arith.addi %whole, %b : i64
    %1 = arith.addi %narrow, %d : i8
    %2 = arith.addf %half, %c : f16
    %3 = arith.sitofp %0 : i64 to f64
    %4 = arith.sitofp %1 : i8 to f64
    %5 = arith.extf %2 : f16 to f64
    %6 = arith.addf %3, %4 : f64
    %7 = arith.addf %5, %a : f64
    %8 = arith.select %e, %6, %7 : f64
    linalg.yield %8 : f64
  } -> tensor<2xf64>
  %true = arith.constant true
  %flags = tensor.from_elements %e, %true : tensor<2xi1>
  %halves = tensor.splat %c : tensor<3xf16>
  return %y, %flags, %halves : tensor<2xf64>, tensor<2xi1>, tensor<3xf16>
}
// run: @scalars([0, 1], 0.1, -2**40, 1.5, -3, True) == ([-2**40 - 3, -2**40 - 1], [True, True], [1.5] * 3)
// run: @scalars([0, 1], 0.1, -2**40, -1.5, -3, False) == ([-1.4, -0.4], [False, True], [-1.5] * 3)

// -----
func.func @nothing(%x: tensor<0x3xf32>) -> (tensor<0x3xf32>, tensor<0xi8>) {
  %y = arith.addf %x, %x : tensor<0x3xf32>
  %none = arith.constant dense<> : tensor<0xi8>
  return %y, %none : tensor<0x3xf32>, tensor<0xi8>
}
// run: @nothing(np.zeros((0, 3))) == (np.zeros((0, 3)), [])

// -----
// An index past the end of a row must not read the next row.
// through: stream
// CHECK: arith.cmpi ult, %i, %c2
// CHECK: cf.assert {{.*}}out of bounds
// CHECK-NOT: cf.assert
// CHECK: stream.resource.load
func.func @element(%x: tensor<3x2xi16>, %i: index) -> i16 {
  %c1 = arith.constant 1 : index
  %y = tensor.extract %x[%c1, %i] : tensor<3x2xi16>
  return %y : i16
}
// run: @element([[1, 2], [3, 4], [5, 6]], 1) == 4

// -----
// error: @elsewhere is called, but has no body
func.func private @elsewhere(tensor<?xf32>) -> tensor<?xf32>
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = call @elsewhere(%x) : (tensor<?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----
// A write in place must wait for the kernel that reads the old contents, though it needs nothing from it.
// through: stream
// CHECK-LABEL: func.func @read_then_write(
// CHECK-NOT: stream.cmd.{{concurrent|copy}}
func.func @read_then_write(%x: tensor<2xf32>, %s: f32) -> (tensor<2xf32>, tensor<2xf32>) {
  %c0 = arith.constant 0 : index
  %a = flow.dispatch.region -> (tensor<2xf32>) {
    %0 = arith.addf %x, %x : tensor<2xf32>
    flow.return %0 : tensor<2xf32>
  }
  %square = flow.dispatch.region -> (tensor<2xf32>) {
    %0 = arith.mulf %a, %a : tensor<2xf32>
    flow.return %0 : tensor<2xf32>
  }
  %b = tensor.insert %s into %a[%c0] : tensor<2xf32>
  return %square, %b : tensor<2xf32>, tensor<2xf32>
}
// run: @read_then_write([1, 2], 3) == ([4, 16], [3, 4])
