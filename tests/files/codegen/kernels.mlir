// through: executable-targets
// The sum stays in registers, the weights are packed, and the bias and ReLU happen before the only store.
// CHECK:      memref.alloca
// CHECK:      scf.for {{.*}} -> (vector<{{[0-9]+x[0-9]+}}xf32>)
// CHECK-NOT:  transfer_write
// CHECK:      math.fma
// CHECK-NEXT: scf.yield
// CHECK-NOT:  transfer_write
// CHECK:      arith.maximumf {{.*}} : vector
// CHECK-NOT:  memref.copy
func.func @dense(%x: tensor<37x20xf32>, %w: tensor<20x139xf32>, %b: tensor<139xf32>) -> tensor<37x139xf32> {
  %m = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<37x20xf32>, tensor<20x139xf32>) -> tensor<37x139xf32>
  %bias = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<139xf32>) -> tensor<37x139xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<37x139xf32>
  %s = stablehlo.add %m, %bias : tensor<37x139xf32>
  %y = stablehlo.maximum %s, %zeros : tensor<37x139xf32>
  return %y : tensor<37x139xf32>
}
// run: @dense(random(37, 20), random(20, 139), random(139))
// -----
// through: executable-targets
// CHECK:      scf.for {{.*}} -> (vector<{{[0-9]+x[0-9]+}}xf32>)
// CHECK:      math.fma
func.func @strided_convolution(%x: tensor<2x9x15x3xf32>, %k: tensor<3x3x3x20xf32>, %c: tensor<2x4x7x20xf32>) -> tensor<2x4x7x20xf32> {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>}
      ins(%x, %k : tensor<2x9x15x3xf32>, tensor<3x3x3x20xf32>) outs(%c : tensor<2x4x7x20xf32>) -> tensor<2x4x7x20xf32>
  return %r : tensor<2x4x7x20xf32>
}
// run: @strided_convolution(random(2, 9, 15, 3), random(3, 3, 3, 20), random(2, 4, 7, 20))
// -----
// through: executable-targets
// Several workgroups write straight into the result, whose size is known only at run time.
// CHECK:     hal.interface.workgroup.id
// CHECK-NOT: memref.copy
// CHECK-NOT: math.exp
func.func @dynamic(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = math.exp %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
// run: @dynamic(random(20003))
// run: @dynamic([0, -inf]) == [1, 0]
// -----
// through: executable-targets
// CHECK: vector.multi_reduction <maxsi>
func.func @largest(%x: tensor<3x301xi32>, %start: tensor<3xi32>) -> tensor<3xi32> {
  %r = linalg.reduce { arith.maxsi } ins(%x : tensor<3x301xi32>) outs(%start : tensor<3xi32>) dimensions = [1]
  return %r : tensor<3xi32>
}
// run: @largest(np.arange(-903, 0).reshape(3, 301), [-1000, 5, -1000]) == [-603, 5, -1]
// -----
// The order of this reduction matters, so it cannot be split over lanes.
func.func @horner(%digits: tensor<40xi64>, %start: tensor<i64>) -> tensor<i64> {
  %two = arith.constant 2 : i64
  %r = linalg.reduce ins(%digits : tensor<40xi64>) outs(%start : tensor<i64>) dimensions = [0]
    (%digit: i64, %total: i64) {
      %shifted = arith.muli %total, %two : i64
      %next = arith.addi %shifted, %digit : i64
      linalg.yield %next : i64
    }
  return %r : tensor<i64>
}
// run: @horner([1] + [0] * 38 + [1], 0) == 2**39 + 1
