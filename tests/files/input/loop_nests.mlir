// through: input
// CHECK: linalg.fill
// CHECK: linalg.generic
// CHECK-SAME: (d0, d1, d2) -> (d0, d2)
// CHECK-SAME: (d0, d1, d2) -> (d1, d2)
// CHECK-SAME: ["parallel", "parallel", "reduction"]
// CHECK: arith.extf
// CHECK: arith.mulf
// CHECK-NEXT: arith.addf %out
// CHECK: arith.truncf
// run: @product([[1, 2], [3, 4]], [[5, 6], [7, 8]]) == [[17, 23], [39, 53]]
func.func @product(%a: tensor<2x2xf16>, %b: tensor<2x2xf16>) -> tensor<2x2xf16> {
  %c = stablehlo.dot_general %a, %b, contracting_dims = [1] x [1], precision = [DEFAULT, HIGHEST]
    : (tensor<2x2xf16>, tensor<2x2xf16>) -> tensor<2x2xf16>
  return %c : tensor<2x2xf16>
}
// -----
// run: @matvec([[1, 2], [3, 4]], [10, 1]) == [12, 34]
func.func @matvec(%a: tensor<2x2xi32>, %b: tensor<2xi32>) -> tensor<2xi32> {
  %c = stablehlo.dot %a, %b : (tensor<2x2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %c : tensor<2xi32>
}
// -----
// through: input
// CHECK: tensor.pad
// CHECK: (d0, d1 * 2 + d3 * 3, d4)
// run: @convolve([[[1], [2], [3], [4], [5]]], [[[10]], [[1]]]) == [[[3], [25]]]
func.func @convolve(%x: tensor<1x5x1xf32>, %w: tensor<2x1x1xf32>) -> tensor<1x2x1xf32> {
  %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
    window = {stride = [2], pad = [[1, 0]], rhs_dilate = [3]} {batch_group_count = 1, feature_group_count = 1}
    : (tensor<1x5x1xf32>, tensor<2x1x1xf32>) -> tensor<1x2x1xf32>
  return %y : tensor<1x2x1xf32>
}
// -----
// through: input
// fires: accumulate_in_f32
// run: @count(np.ones(3000)) == 3000
func.func @count(%x: tensor<3000xf16>) -> tensor<f16> {
  %zero = stablehlo.constant dense<0.0> : tensor<f16>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
    : (tensor<3000xf16>, tensor<f16>) -> tensor<f16>
  return %sum : tensor<f16>
}
// -----
// A reducer may call a function, and use values from outside.
// run: @argmax([[1, 9, 9, 2], [-5, -7, -3, -4]], 100) == ([9, -3], [1, 2])
func.func @argmax(%x: tensor<2x4xf32>, %nowhere: tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>) {
  %lowest = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %places = stablehlo.iota dim = 1 : tensor<2x4xi32>
  %best:2 = stablehlo.reduce(%x init: %lowest), (%places init: %nowhere) across dimensions = [1]
    : (tensor<2x4xf32>, tensor<2x4xi32>, tensor<f32>, tensor<i32>) -> (tensor<2xf32>, tensor<2xi32>)
   reducer(%a: tensor<f32>, %b: tensor<f32>) (%i: tensor<i32>, %j: tensor<i32>) {
    %larger = stablehlo.maximum %a, %b : tensor<f32>
    %first = func.call @place_if_equal(%a, %larger, %i, %nowhere) : (tensor<f32>, tensor<f32>, tensor<i32>, tensor<i32>) -> tensor<i32>
    %second = func.call @place_if_equal(%b, %larger, %j, %nowhere) : (tensor<f32>, tensor<f32>, tensor<i32>, tensor<i32>) -> tensor<i32>
    %place = stablehlo.minimum %first, %second : tensor<i32>
    stablehlo.return %larger, %place : tensor<f32>, tensor<i32>
  }
  return %best#0, %best#1 : tensor<2xf32>, tensor<2xi32>
}
func.func private @place_if_equal(%a: tensor<f32>, %b: tensor<f32>, %place: tensor<i32>, %else: tensor<i32>) -> tensor<i32> {
  %equal = stablehlo.compare EQ, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  %chosen = stablehlo.select %equal, %place, %else : tensor<i1>, tensor<i32>
  return %chosen : tensor<i32>
}
// -----
// through: input
// fires: decompose_select_and_scatter
// run: @pool([1, 5, 2, 5, 3], [10, 20, 40]) == ([5, 5, 5], [0, 30, 0, 40, 0])
func.func @pool(%x: tensor<5xf32>, %gradient: tensor<3xf32>) -> (tensor<3xf32>, tensor<5xf32>) {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %pooled = "stablehlo.reduce_window"(%x, %zero) <{window_dimensions = array<i64: 3>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %larger = stablehlo.maximum %a, %b : tensor<f32>
    stablehlo.return %larger : tensor<f32>
  }) : (tensor<5xf32>, tensor<f32>) -> tensor<3xf32>
  %back = "stablehlo.select_and_scatter"(%x, %gradient, %zero) <{window_dimensions = array<i64: 3>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %stays = stablehlo.compare GE, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %stays : tensor<i1>
  }, {
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %sum = stablehlo.add %a, %b : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<5xf32>, tensor<3xf32>, tensor<f32>) -> tensor<5xf32>
  return %pooled, %back : tensor<3xf32>, tensor<5xf32>
}
// -----
// Ties keep their order.
// run: @largest([[3, 7, 7, -1, 9]]) == ([[9, 7, 7]], [[4, 1, 2]])
func.func @largest(%x: tensor<1x5xf32>) -> (tensor<1x3xf32>, tensor<1x3xi32>) {
  %values, %places = chlo.top_k(%x, k = 3) : tensor<1x5xf32> -> (tensor<1x3xf32>, tensor<1x3xi32>)
  return %values, %places : tensor<1x3xf32>, tensor<1x3xi32>
}
