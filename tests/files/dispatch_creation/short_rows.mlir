// through: dispatch-creation
// Each image has a scale of its own, so the outer loop stays.
// fires: merge_inner_loops
// CHECK: linalg.generic{{.*}}ins({{.*}} : tensor<2x2103xf32>, tensor<2xf32>)
func.func @images(%x: tensor<2x701x3xf32>, %scale: tensor<2xf32>) -> tensor<2x701x3xf32> {
  %scales = stablehlo.broadcast_in_dim %scale, dims = [0] : (tensor<2xf32>) -> tensor<2x701x3xf32>
  %y = stablehlo.multiply %x, %scales : tensor<2x701x3xf32>
  return %y : tensor<2x701x3xf32>
}
// run: @images(random(2, 701, 3), random(2))
// -----
// through: dispatch-creation
// declines: merge_inner_loops "tells its inner loops apart"
// declines: merge_inner_loops "may share a kernel"
// CHECK-NOT: tensor.collapse_shape
func.func @apart(%x: tensor<2000x3xf32>, %mean: tensor<3xf32>, %w: tensor<3x3xf32>) -> (tensor<2000x3xf32>, tensor<2000x3xf32>) {
  %means = stablehlo.broadcast_in_dim %mean, dims = [1] : (tensor<3xf32>) -> tensor<2000x3xf32>
  %y = stablehlo.subtract %x, %means : tensor<2000x3xf32>
  %product = stablehlo.dot %x, %w : (tensor<2000x3xf32>, tensor<3x3xf32>) -> tensor<2000x3xf32>
  %z = stablehlo.tanh %product : tensor<2000x3xf32>
  return %y, %z : tensor<2000x3xf32>, tensor<2000x3xf32>
}
