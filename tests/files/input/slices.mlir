// run: @clamped([0, 1, 2, 3, 4], 1) == ([1, 2], [0, 8, 9, 3, 4])
// run: @clamped([0, 1, 2, 3, 4], -6) == ([0, 1], [8, 9, 2, 3, 4])
// run: @clamped([0, 1, 2, 3, 4], 4) == ([3, 4], [0, 1, 2, 8, 9])
func.func @clamped(%x: tensor<5xi32>, %start: tensor<i32>) -> (tensor<2xi32>, tensor<5xi32>) {
  %update = stablehlo.constant dense<[8, 9]> : tensor<2xi32>
  %part = stablehlo.dynamic_slice %x, %start, sizes = [2] : (tensor<5xi32>, tensor<i32>) -> tensor<2xi32>
  %whole = stablehlo.dynamic_update_slice %x, %update, %start : (tensor<5xi32>, tensor<2xi32>, tensor<i32>) -> tensor<5xi32>
  return %part, %whole : tensor<2xi32>, tensor<5xi32>
}
// -----
// run: @edges([1, 2, 3], 0) == ([0, 2, 0, 3, 0, 0], [3, 2, 1, 1, 3])
func.func @edges(%x: tensor<3xi32>, %value: tensor<i32>) -> (tensor<6xi32>, tensor<5xi32>) {
  %padded = stablehlo.pad %x, %value, low = [-1], high = [2], interior = [1] : (tensor<3xi32>, tensor<i32>) -> tensor<6xi32>
  %back = stablehlo.reverse %x, dims = [0] : tensor<3xi32>
  %odd = stablehlo.slice %x [0:3:2] : (tensor<3xi32>) -> tensor<2xi32>
  %joined = stablehlo.concatenate %back, %odd, dim = 0 : (tensor<3xi32>, tensor<2xi32>) -> tensor<5xi32>
  return %padded, %joined : tensor<6xi32>, tensor<5xi32>
}
// -----
// A reshape merges no more axes than it must.
// through: input
// CHECK: tensor.collapse_shape {{.*}} into tensor<5x6xf32>
// CHECK-NEXT: tensor.expand_shape {{.*}} into tensor<5x3x2xf32>
// run: @regroup(np.arange(30).reshape(5, 2, 3)) == np.arange(30).reshape(5, 3, 2)
func.func @regroup(%x: tensor<5x2x3xf32>) -> tensor<5x3x2xf32> {
  %y = stablehlo.reshape %x : (tensor<5x2x3xf32>) -> tensor<5x3x2xf32>
  return %y : tensor<5x3x2xf32>
}
// -----
// A gather clamps an index that is out of range; a scatter drops its update.
// run: @indexed([10, 20, 30], [[2], [-1], [7], [2]]) == ([30, 10, 30, 30], [10, 20, 90])
func.func @indexed(%x: tensor<3xf32>, %at: tensor<4x1xi32>) -> (tensor<4xf32>, tensor<3xf32>) {
  %picked = "stablehlo.gather"(%x, %at) <{slice_sizes = array<i64: 1>,
    dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
    : (tensor<3xf32>, tensor<4x1xi32>) -> tensor<4xf32>
  %summed = "stablehlo.scatter"(%x, %at, %picked) <{scatter_dimension_numbers =
    #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<3xf32>, tensor<4x1xi32>, tensor<4xf32>) -> tensor<3xf32>
  return %picked, %summed : tensor<4xf32>, tensor<3xf32>
}
