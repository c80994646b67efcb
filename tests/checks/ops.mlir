// Tests for `irx check`, which test_irx_check.py runs on every target.

func.func @math() {
  %x = util.unfoldable_constant dense<[-2.0, -1.0, -0.0, 0x7FC00000, 0xFF800000]> : tensor<5xf32>
  %n = util.unfoldable_constant dense<[-3, 16777217, -1, 0, 8]> : tensor<5xi32>
  %power = math.fpowi %x, %n : tensor<5xf32>, tensor<5xi32>
  check.expect_almost_eq_const(%power, dense<[-0.125, -1.0, 0xFF800000, 1.0, 0x7F800000]> : tensor<5xf32>,
      atol 0.0, rtol 1.0e-6) : tensor<5xf32>
  %zeros = math.cttz %n : tensor<5xi32>
  check.expect_eq_const(%zeros, dense<[0, 0, 0, 32, 3]> : tensor<5xi32>) : tensor<5xi32>
  %nan = math.isnan %x : tensor<5xf32>
  %inf = math.isinf %x : tensor<5xf32>
  %finite = math.isfinite %x : tensor<5xf32>
  check.expect_eq_const(%nan, dense<[0, 0, 0, 1, 0]> : tensor<5xi1>) : tensor<5xi1>
  check.expect_eq_const(%inf, dense<[0, 0, 0, 0, 1]> : tensor<5xi1>) : tensor<5xi1>
  check.expect_eq_const(%finite, dense<[1, 1, 1, 0, 0]> : tensor<5xi1>) : tensor<5xi1>
  %low = arith.constant dense<-1.5> : tensor<5xf32>
  %high = arith.constant dense<-0.5> : tensor<5xf32>
  %clamped = math.clampf %x to [%low, %high] : tensor<5xf32>
  check.expect_eq_const(%clamped, dense<[-1.5, -1.0, -0.5, 0x7FC00000, -1.5]> : tensor<5xf32>) : tensor<5xf32>
  return
}

func.func @moves() {
  %x = flow.tensor.dynamic_constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf32> -> tensor<?x3xf32>
  %at = util.unfoldable_constant dense<[[2], [0]]> : tensor<2x1xi32>
  %columns = tensor.gather %x[%at] gather_dims([1]) : (tensor<?x3xf32>, tensor<2x1xi32>) -> tensor<2x?x1xf32>
  %bits = tensor.bitcast %columns : tensor<2x?x1xf32> to tensor<2x2x1xui32>
  check.expect_eq_const(%bits, dense<[[[0x40400000], [0x40C00000]], [[0x3F800000], [0x40800000]]]> : tensor<2x2x1xui32>)
      : tensor<2x2x1xui32>
  %pair = util.unfoldable_constant dense<[1, 2]> : tensor<2xi32>
  %one = tensor.gather %x[%pair] gather_dims([0, 1]) unique : (tensor<?x3xf32>, tensor<2xi32>) -> tensor<f32>
  check.expect_eq_const(%one, dense<6.0> : tensor<f32>) : tensor<f32>
  return
}

func.func private @same(%x: tensor<1x2x1xf32>) -> tensor<1x2x1xf32> {
  return %x : tensor<1x2x1xf32>
}

func.func @spellings() {
  %half = util.unfoldable_constant 1.5 : bf16
  %empty = tensor.empty() : tensor<2xf16>
  %filled = linalg.fill ins(%half : bf16) outs(%empty : tensor<2xf16>) -> tensor<2xf16>
  check.expect_eq_const(%filled, dense<1.5> : tensor<2xf16>) : tensor<2xf16>
  %given = util.unfoldable_constant dense<[[[1.0], [2.0]]]> : tensor<1x2x1xf32>
  %x = call @same(%given) <{no_inline}> : (tensor<1x2x1xf32>) -> tensor<1x2x1xf32>
  %y = "stablehlo.convolution"(%x, %x) {batch_group_count = 1, feature_group_count = 1,
      dimension_numbers = #stablehlo.conv<raw input_feature_dimension = 2, input_spatial_dimensions = [1],
        kernel_input_feature_dimension = 2, kernel_spatial_dimensions = [1],
        output_feature_dimension = 2, output_spatial_dimensions = [1],>
  } : (tensor<1x2x1xf32>, tensor<1x2x1xf32>) -> tensor<1x1x1xf32>
  check.expect_eq_const(%y, dense<5.0> : tensor<1x1x1xf32>) : tensor<1x1x1xf32>
  return
}

func.func @long_ordered_reduction() {
  %ones = util.unfoldable_constant dense<1> : tensor<70001xi32>
  %zero = arith.constant dense<0> : tensor<i32>
  // Each step counts only if all before it were taken, in order.
  %count = linalg.reduce ins(%ones : tensor<70001xi32>) outs(%zero : tensor<i32>) dimensions = [0] (%one: i32, %n: i32) {
    %i = linalg.index 0 : index
    %position = arith.index_cast %i : index to i32
    %in_turn = arith.cmpi eq, %position, %n : i32
    %next = arith.addi %n, %one : i32
    %new = arith.select %in_turn, %next, %n : i32
    linalg.yield %new : i32
  }
  check.expect_eq_const(%count, dense<70001> : tensor<i32>) : tensor<i32>
  return
}

func.func @long_sums() {
  %halves = util.unfoldable_constant dense<0.001> : tensor<4096xf16>
  %zero = arith.constant dense<0.0> : tensor<f16>
  %0 = linalg.reduce { arith.addf } ins(%halves : tensor<4096xf16>) outs(%zero : tensor<f16>) dimensions = [0]
  check.expect_eq_const(%0, dense<4.098> : tensor<f16>) : tensor<f16>
  %singles = util.unfoldable_constant dense<0.1> : tensor<100000xf32>
  %start = arith.constant dense<0.0> : tensor<f32>
  %1 = linalg.reduce { arith.addf } ins(%singles : tensor<100000xf32>) outs(%start : tensor<f32>) dimensions = [0]
  check.expect_almost_eq_const(%1, dense<10000.0> : tensor<f32>, atol 0.0, rtol 5.0e-6) : tensor<f32>
  return
}
