// A layer as JAX exports it for any batch size. Its shape costs no loop nest, and no size needs a check.
// through: input
// fires: scalarize_shape_operands
// CHECK-NOT: cf.assert
// CHECK-NOT: tensor<2xi32>
// run: @layer([[1, 2]], [[1, 0], [1, 1]], [10, 20]) == [[13, 22]]
// run: @layer(random(7, 2), random(2, 2), random(2))
func.func @layer(%x: tensor<?x2xf32>, %w: tensor<2x2xf32>, %bias: tensor<2xf32>) -> tensor<?x2xf32> {
  %batch = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2xf32>) -> tensor<i32>
  %rows = stablehlo.reshape %batch : (tensor<i32>) -> tensor<1xi32>
  %columns = stablehlo.constant dense<2> : tensor<1xi32>
  %shape = stablehlo.concatenate %rows, %columns, dim = 0 : (tensor<1xi32>, tensor<1xi32>) -> tensor<2xi32>
  %product = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<?x2xf32>, tensor<2x2xf32>) -> tensor<?x2xf32>
  %biases = stablehlo.dynamic_broadcast_in_dim %bias, %shape, dims = [1] : (tensor<2xf32>, tensor<2xi32>) -> tensor<?x2xf32>
  %y = stablehlo.add %product, %biases : tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
// -----
// run: @flatten([[5, 6], [7, 8], [9, 10]]) == ([5, 7, 9, 11, 13, 15], 3)
func.func @flatten(%x: tensor<?x2xi32>) -> (tensor<?xi32>, tensor<i32>) {
  %rows = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x2xi32>) -> tensor<i32>
  %count = stablehlo.add %rows, %rows : tensor<i32>
  %shape = stablehlo.reshape %count : (tensor<i32>) -> tensor<1xi32>
  %flat = stablehlo.dynamic_reshape %x, %shape : (tensor<?x2xi32>, tensor<1xi32>) -> tensor<?xi32>
  %places = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
  %y = stablehlo.add %flat, %places : tensor<?xi32>
  return %y, %rows : tensor<?xi32>, tensor<i32>
}
// -----
// Whether a `?` axis is repeated is known only at run time.
// run: @stretch([4], [3]) == [4, 4, 4]
// run: @stretch([4, 5, 6], [3]) == [4, 5, 6]
func.func @stretch(%x: tensor<?xf32>, %shape: tensor<1xi64>) -> tensor<?xf32> {
  %y = stablehlo.dynamic_broadcast_in_dim %x, %shape, dims = [0] : (tensor<?xf32>, tensor<1xi64>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}
// -----
// run: @cut([0, 1, 2, 3, 4, 5], [1], [6], [2]) == ([1, 3, 5], [1, 2])
func.func @cut(%x: tensor<?xf32>, %start: tensor<1xi32>, %limit: tensor<1xi32>, %step: tensor<1xi32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %strided = stablehlo.real_dynamic_slice %x, %start, %limit, %step
    : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  %run = "stablehlo.dynamic_gather"(%x, %start, %step)
    <{dimension_numbers = #stablehlo.gather<offset_dims = [0], start_index_map = [0]>}>
    : (tensor<?xf32>, tensor<1xi32>, tensor<1xi32>) -> tensor<?xf32>
  return %strided, %run : tensor<?xf32>, tensor<?xf32>
}
