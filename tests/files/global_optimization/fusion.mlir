// through: global-optimization
// A broadcast, a transpose and three element-wise ops become one loop nest.
// CHECK:     linalg.generic
// CHECK-NOT: linalg.generic
func.func @chain(%x: tensor<5x9xf32>, %b: tensor<5xf32>) -> tensor<9x5xf32> {
  %t = stablehlo.transpose %x, dims = [1, 0] : (tensor<5x9xf32>) -> tensor<9x5xf32>
  %row = stablehlo.reshape %b : (tensor<5xf32>) -> tensor<1x5xf32>
  %all = stablehlo.broadcast_in_dim %row, dims = [0, 1] : (tensor<1x5xf32>) -> tensor<9x5xf32>
  %s = stablehlo.add %t, %all : tensor<9x5xf32>
  %h = stablehlo.tanh %s : tensor<9x5xf32>
  %y = stablehlo.multiply %s, %h : tensor<9x5xf32>
  return %y : tensor<9x5xf32>
}
// run: @chain(random(5, 9), random(5))
// -----
// through: global-optimization
// declines: fuse_producer "would compute it each time"
// fires: transpose_reduction
func.func @around_a_matmul(%x: tensor<7x6xf32>, %w: tensor<6x9xf32>) -> tensor<9x7xf32> {
  %e = stablehlo.exponential %x : tensor<7x6xf32>
  %m = stablehlo.dot_general %e, %w, contracting_dims = [1] x [0] : (tensor<7x6xf32>, tensor<6x9xf32>) -> tensor<7x9xf32>
  %t = stablehlo.transpose %m, dims = [1, 0] : (tensor<7x9xf32>) -> tensor<9x7xf32>
  return %t : tensor<9x7xf32>
}
// run: @around_a_matmul(random(7, 6), random(6, 9))
// -----
// through: global-optimization
// CHECK: scf.while {{.*}} : (i32, tensor<3xf32>) -> (i32, tensor<3xf32>)
func.func @counter_on_the_host(%n: tensor<i32>, %x: tensor<3xf32>) -> (tensor<i32>, tensor<3xf32>) {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r:2 = stablehlo.while(%i = %one, %v = %x) : tensor<i32>, tensor<3xf32>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %twice = stablehlo.add %v, %v : tensor<3xf32>
    stablehlo.return %next, %twice : tensor<i32>, tensor<3xf32>
  }
  return %r#0, %r#1 : tensor<i32>, tensor<3xf32>
}
// run: @counter_on_the_host(4, [1, 2, 3]) == (4, [8, 16, 24])
// -----
// Reversed and shifted reads, which no slice describes or which start past the edge.
func.func @irregular(%x: tensor<7xi32>, %out: tensor<5xi32>) -> tensor<5xi32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i) -> (6 - i)>, affine_map<(i) -> (i + 2)>, affine_map<(i) -> (i)>],
      iterator_types = ["parallel"]} ins(%x, %x : tensor<7xi32>, tensor<7xi32>) outs(%out : tensor<5xi32>) {
  ^bb0(%a: i32, %b: i32, %c: i32):
    %p = arith.muli %a, %b : i32
    %s = arith.addi %p, %c : i32
    linalg.yield %s : i32
  } -> tensor<5xi32>
  return %r : tensor<5xi32>
}
// run: @irregular(range(7), [100] * 5) == [112, 115, 116, 115, 112]
// -----
// The only window does not reach the image's last row and column.
func.func @one_window(%x: tensor<1x4x4x1xf32>, %k: tensor<3x3x1x1xf32>, %c: tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32> {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%x, %k : tensor<1x4x4x1xf32>, tensor<3x3x1x1xf32>) outs(%c : tensor<1x1x1x1xf32>) -> tensor<1x1x1x1xf32>
  return %r : tensor<1x1x1x1xf32>
}
// run: @one_window(np.arange(16).reshape(1, 4, 4, 1), np.ones((3, 3, 1, 1)), [[[[1]]]]) == [[[[46]]]]
// -----
func.func @pad_and_join(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %padded = tensor.pad %x low[1] high[%n] {
  ^bb0(%i: index):
    %v = arith.index_cast %i : index to i32
    tensor.yield %v : i32
  } : tensor<?xi32> to tensor<?xi32>
  %r = tensor.concat dim(0) %padded, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %r : tensor<?xi32>
}
// run: @pad_and_join([7, 8], 2) == [0, 7, 8, 3, 4, 7, 8]
// run: @pad_and_join([], 0) == [0]
// -----
// An axis of size 1 under a window whose loops have dynamic lengths cannot be dropped.
func.func @unit_window(%x: tensor<1xi32>, %k: tensor<?xi32>, %c: tensor<?xi32>) -> tensor<?xi32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(i, k) -> (i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>],
      iterator_types = ["parallel", "reduction"]} ins(%x, %k : tensor<1xi32>, tensor<?xi32>) outs(%c : tensor<?xi32>) {
  ^bb0(%a: i32, %b: i32, %sum: i32):
    %p = arith.muli %a, %b : i32
    %s = arith.addi %sum, %p : i32
    linalg.yield %s : i32
  } -> tensor<?xi32>
  return %r : tensor<?xi32>
}
// run: @unit_window([3], [4], [1]) == [13]
