// passes: iree-preprocessing-convert-conv-to-channels-last
// Every op between the convolutions works channels-last, and nothing is left to transpose back.
// fires: turn_convolution
// fires: sink_transpose
// CHECK:     stablehlo.convolution{{.*}}->[b, 0, 1, f]{{.*}}-> tensor<2x6x5x8xf32>
// CHECK:     stablehlo.maximum
// CHECK-NOT: stablehlo.transpose
// CHECK:     stablehlo.concatenate{{.*}}dim = 3
// CHECK-NEXT: stablehlo.transpose %d
// CHECK-NEXT: stablehlo.convolution{{.*}}->[b, 0, 1, f]
// CHECK-NOT: stablehlo.transpose
// CHECK:     across dimensions = [1, 2]
// CHECK-NOT: stablehlo.transpose
func.func @network(%x: tensor<2x3x6x5xf32>, %k: tensor<8x3x3x3xf32>, %bias: tensor<8xf32>, %d: tensor<12x1x2x2xf32>) -> tensor<2x12xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %c = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [2, 0]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x3x6x5xf32>, tensor<8x3x3x3xf32>) -> tensor<2x8x6x5xf32>
  %b = stablehlo.broadcast_in_dim %bias, dims = [1] : (tensor<8xf32>) -> tensor<2x8x6x5xf32>
  %r = stablehlo.maximum %c, %b : tensor<2x8x6x5xf32>
  %p = stablehlo.pad %r, %zero, low = [0, 0, 1, 0], high = [0, 0, 0, 2], interior = [0, 0, 0, 0] : (tensor<2x8x6x5xf32>, tensor<f32>) -> tensor<2x8x7x7xf32>
  %w = "stablehlo.reduce_window"(%p, %zero) <{window_dimensions = array<i64: 1, 1, 2, 3>, window_strides = array<i64: 1, 1, 2, 1>, padding = dense<[[0, 0], [0, 0], [0, 1], [0, 0]]> : tensor<4x2xi64>}> ({
  ^bb0(%u: tensor<f32>, %v: tensor<f32>):
    %sum = stablehlo.add %u, %v : tensor<f32>
    stablehlo.return %sum : tensor<f32>
  }) : (tensor<2x8x7x7xf32>, tensor<f32>) -> tensor<2x8x4x5xf32>
  %s = stablehlo.slice %w [0:2, 1:8:2, 0:4, 0:5] : (tensor<2x8x4x5xf32>) -> tensor<2x4x4x5xf32>
  %j = stablehlo.concatenate %w, %s, dim = 1 : (tensor<2x8x4x5xf32>, tensor<2x4x4x5xf32>) -> tensor<2x12x4x5xf32>
  %e = stablehlo.convolution(%j, %d) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {reverse = [true, false]} {batch_group_count = 1 : i64, feature_group_count = 12 : i64} : (tensor<2x12x4x5xf32>, tensor<12x1x2x2xf32>) -> tensor<2x12x3x4xf32>
  %y = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [2, 3] : (tensor<2x12x3x4xf32>, tensor<f32>) -> tensor<2x12xf32>
  return %y : tensor<2x12xf32>
}
// run: @network(random(2, 3, 6, 5), random(8, 3, 3, 3), random(8), random(12, 1, 2, 2))
// -----
// through: global-optimization
// Each transpose at the ends is a kernel of its own: fusion does not turn the convolution back.
// declines: fuse_producer "jump through memory"
// declines: sink_transpose "needs the axes in their first order"
// declines: transpose_reduction "along a sliding window"
func.func @strided(%x: tensor<?x64x21xf32>, %k: tensor<8x64x3xf32>) -> tensor<?x8x10xf32> {
  %y = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [2]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<?x64x21xf32>, tensor<8x64x3xf32>) -> tensor<?x8x10xf32>
  return %y : tensor<?x8x10xf32>
}
// -----
// passes: iree-preprocessing-convert-conv-to-channels-last
// declines: turn_convolution "3 channels would not fill a vector"
// declines: turn_convolution "too little work"
// CHECK-NOT: stablehlo.transpose
func.func @no_gain(%x: tensor<1x8x21xf32>, %few: tensor<3x8x3xf32>, %each: tensor<8x1x3xf32>) -> (tensor<1x3x10xf32>, tensor<1x8x19xf32>) {
  %y = stablehlo.convolution(%x, %few) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [2]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x8x21xf32>, tensor<3x8x3xf32>) -> tensor<1x3x10xf32>
  %z = stablehlo.convolution(%x, %each) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {} {batch_group_count = 1 : i64, feature_group_count = 8 : i64} : (tensor<1x8x21xf32>, tensor<8x1x3xf32>) -> tensor<1x8x19xf32>
  return %y, %z : tensor<1x3x10xf32>, tensor<1x8x19xf32>
}
