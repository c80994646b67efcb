// through: dispatch-creation
// CHECK:     flow.dispatch.region
// CHECK-NOT: flow.dispatch.region
func.func @softmax(%x: tensor<3x45xf32>) -> tensor<3x45xf32> {
  %low = stablehlo.constant dense<0xFF800000> : tensor<f32>
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %max = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [1] : (tensor<3x45xf32>, tensor<f32>) -> tensor<3xf32>
  %maxes = stablehlo.broadcast_in_dim %max, dims = [0] : (tensor<3xf32>) -> tensor<3x45xf32>
  %shifted = stablehlo.subtract %x, %maxes : tensor<3x45xf32>
  %e = stablehlo.exponential %shifted : tensor<3x45xf32>
  %sum = stablehlo.reduce(%e init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<3x45xf32>, tensor<f32>) -> tensor<3xf32>
  %sums = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<3xf32>) -> tensor<3x45xf32>
  %y = stablehlo.divide %e, %sums : tensor<3x45xf32>
  return %y : tensor<3x45xf32>
}
// run: @softmax(random(3, 45) * 100)
// -----
// through: dispatch-creation
// Each element needs the sum of its column and of its row, so no tile can do without the others.
// declines: group_ending_in "might not fit in the cache"
func.func @both_ways(%x: tensor<130x130xf32>) -> tensor<130x130xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1] : (tensor<130x130xf32>, tensor<f32>) -> tensor<130xf32>
  %down = stablehlo.broadcast_in_dim %sum, dims = [0] : (tensor<130xf32>) -> tensor<130x130xf32>
  %across = stablehlo.broadcast_in_dim %sum, dims = [1] : (tensor<130xf32>) -> tensor<130x130xf32>
  %y = stablehlo.subtract %down, %across : tensor<130x130xf32>
  return %y : tensor<130x130xf32>
}
// run: @both_ways(random(130, 130))
// -----
// through: stream
// Each row is computed from the one above it. The one copy is of the argument, ahead of the loop.
// CHECK:     stream.cmd.copy
// CHECK:     scf.for
// CHECK-NOT: stream.cmd.copy
func.func @recurrence(%x: tensor<4x3xi32>) -> tensor<4x3xi32> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c1 to %c4 step %c1 iter_args(%t = %x) -> (tensor<4x3xi32>) {
    %above = arith.subi %i, %c1 : index
    %row = tensor.extract_slice %t[%above, 0] [1, 3] [1, 1] : tensor<4x3xi32> to tensor<3xi32>
    %twice = arith.addi %row, %row : tensor<3xi32>
    %u = tensor.insert_slice %twice into %t[%i, 0] [1, 3] [1, 1] : tensor<3xi32> into tensor<4x3xi32>
    scf.yield %u : tensor<4x3xi32>
  }
  return %r : tensor<4x3xi32>
}
// run: @recurrence([[1, 2, 3]] * 4) == [[1, 2, 3], [2, 4, 6], [4, 8, 12], [8, 16, 24]]
// -----
// through: dispatch-creation
// CHECK:      flow.dispatch.region
// CHECK-NEXT: scf.for
// A loop over scalars is one kernel. It reads `%t` after updating it, so that read must move up.
func.func @scalar_loop(%x: tensor<?xi32>) -> (tensor<?xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %n = tensor.dim %x, %c0 : tensor<?xi32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %x, %sum = %zero) -> (tensor<?xi32>, i32) {
    %positive = arith.cmpi sgt, %sum, %zero : i32
    %u = scf.if %positive -> tensor<?xi32> {
      %updated = tensor.insert %sum into %t[%i] : tensor<?xi32>
      scf.yield %updated : tensor<?xi32>
    } else {
      scf.yield %t : tensor<?xi32>
    }
    %old = tensor.extract %t[%i] : tensor<?xi32>
    %next = arith.addi %sum, %old : i32
    scf.yield %u, %next : tensor<?xi32>, i32
  }
  return %r#0, %r#1 : tensor<?xi32>, i32
}
// run: @scalar_loop([-1, 5, 2, 3]) == ([-1, 5, 4, 6], 9)
// -----
// through: executable-targets
// fires: copy_destination
// The update says where the old tensor is read, so it must work on a copy.
func.func @chase(%x: tensor<3xi32>) -> (tensor<3xi32>, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %zero = arith.constant 0 : i32
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%t = %x, %sum = %zero) -> (tensor<3xi32>, i32) {
    %u = tensor.insert %zero into %t[%i] : tensor<3xi32>
    %first = tensor.extract %u[%c0] : tensor<3xi32>
    %at = arith.index_cast %first : i32 to index
    %old = tensor.extract %t[%at] : tensor<3xi32>
    %next = arith.addi %sum, %old : i32
    scf.yield %u, %next : tensor<3xi32>, i32
  }
  return %r#0, %r#1 : tensor<3xi32>, i32
}
// run: @chase([7, 5, 2]) == ([0, 0, 0], 7)
// -----
func.func @tiled_by_hand(%x: tensor<10xf32>) -> tensor<10xf32> {
  %r = scf.forall (%i) = (0) to (10) step (4) shared_outs(%out = %x) -> (tensor<10xf32>) {
    %size = affine.min affine_map<(i) -> (4, 10 - i)>(%i)
    %part = tensor.extract_slice %x[%i] [%size] [1] : tensor<10xf32> to tensor<?xf32>
    %squares = arith.mulf %part, %part : tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %squares into %out[%i] [%size] [1] : tensor<?xf32> into tensor<10xf32>
    }
  }
  return %r : tensor<10xf32>
}
// run: @tiled_by_hand(range(10)) == np.arange(10) ** 2
