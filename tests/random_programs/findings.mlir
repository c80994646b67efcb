// The one branch of a case yields what it defines.
func.func @f(%i: tensor<i32>, %x: tensor<2xi32>) -> tensor<2xi32> {
  %0 = "stablehlo.case"(%i) ({
    %y = stablehlo.negate %x : tensor<2xi32>
    stablehlo.return %y : tensor<2xi32>
  }) : (tensor<i32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
// run: @f(7, [1, -2]) == [-1, 2]

// -----
// A type may say `?` of a size that is known.
func.func @pad(%x: tensor<4xi32>, %zero: tensor<i32>) -> tensor<3xi32> {
  %0 = stablehlo.slice %x [1:3] : (tensor<4xi32>) -> tensor<?xi32>
  %1 = stablehlo.pad %0, %zero, low = [1], high = [0], interior = [0] : (tensor<?xi32>, tensor<i32>) -> tensor<3xi32>
  return %1 : tensor<3xi32>
}
func.func @scatter(%x: tensor<4xi32>, %at: tensor<2x1xi32>, %new: tensor<2xi32>) -> tensor<?xi32> {
  %0 = stablehlo.slice %x [1:4] : (tensor<4xi32>) -> tensor<?xi32>
  %1 = "stablehlo.scatter"(%0, %at, %new) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    stablehlo.return %b : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}
    : (tensor<?xi32>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<?xi32>
  return %1 : tensor<?xi32>
}
// run: @pad([1, 2, 3, 4], 9) == [9, 2, 3]
// run: @scatter([1, 2, 3, 4], [[2], [0]], [8, 9]) == [9, 3, 8]

// -----
// A driver sees a zero through a conversion, and in an iota.
// target: vulkan
func.func @f(%x: tensor<f16>, %y: tensor<3xf32>) -> (tensor<f16>, tensor<3xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f16>
  %0 = stablehlo.multiply %zero, %x : tensor<f16>
  %counts = stablehlo.iota dim = 0 : tensor<3xf32>
  %1 = stablehlo.multiply %counts, %y : tensor<3xf32>
  return %0, %1 : tensor<f16>, tensor<3xf32>
}
// run: @f(inf, [inf, 2, 3]) == (nan, [nan, 2, 6])

// -----
// NaN times a weight of zero is NaN, even where a group has one channel.
// target: interpreter
func.func @f(%x: tensor<1x1x3xf32>, %w: tensor<1x1x2xf32>) -> tensor<1x1x2xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x1x3xf32>, tensor<1x1x2xf32>) -> tensor<1x1x2xf32>
  return %0 : tensor<1x1x2xf32>
}
// run: @f([[[1, 2, nan]]], [[[3, 0]]]) == [[[3, nan]]]
