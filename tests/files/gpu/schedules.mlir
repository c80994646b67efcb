// target: vulkan
// through: executable-targets
// Both inputs are staged between two barriers, and the sums touch memory only at the end. The tiles overlap.
// CHECK-COUNT-2: memref.alloca() : {{.*}} #gpu.address_space<workgroup>
// CHECK:      affine.min
// CHECK:      scf.for {{.*}} -> (vector<
// CHECK:      gpu.barrier
// CHECK-NOT:  gpu.barrier
// CHECK:      transfer_write
// CHECK:      gpu.barrier
// CHECK-NOT:  transfer_write
// CHECK:      math.fma
// CHECK-NOT:  gpu.barrier
// CHECK:      arith.maximumf
func.func @dense(%x: tensor<263x41xf32>, %w: tensor<41x259xf32>) -> tensor<263x259xf32> {
  %m = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<263x41xf32>, tensor<41x259xf32>) -> tensor<263x259xf32>
  %zeros = stablehlo.constant dense<0.0> : tensor<263x259xf32>
  %y = stablehlo.maximum %m, %zeros : tensor<263x259xf32>
  return %y : tensor<263x259xf32>
}
// run: @dense(random(263, 41), random(41, 259))
// -----
// target: vulkan
// through: executable-configurations
// An element that two workgroups computed would be added to twice.
// CHECK-NOT: overlapping
func.func @accumulate(%x: tensor<67x9xi32>, %w: tensor<9x70xi32>, %c: tensor<67x70xi32>) -> tensor<67x70xi32> {
  %r = linalg.matmul ins(%x, %w : tensor<67x9xi32>, tensor<9x70xi32>) outs(%c : tensor<67x70xi32>) -> tensor<67x70xi32>
  return %r : tensor<67x70xi32>
}
// run: @accumulate(np.ones((67, 9)), np.ones((9, 70)), np.ones((67, 70))) == np.full((67, 70), 10)
// -----
// target: vulkan
// through: executable-targets
// The exponentials are computed twice rather than stored, and each reduction takes one barrier.
// CHECK-NOT: memref.alloca() : memref<{{.*}}200
// CHECK:     gpu.subgroup_reduce maxsi
// CHECK:     gpu.barrier
// CHECK-NOT: gpu.barrier
// CHECK:     gpu.subgroup_reduce add
// CHECK:     gpu.barrier
// CHECK-NOT: gpu.barrier
func.func @softmax(%x: tensor<3x200xf32>) -> tensor<3x200xf32> {
  %empty = tensor.empty() : tensor<3x200xf32>
  %y = linalg.softmax dimension(1) ins(%x : tensor<3x200xf32>) outs(%empty : tensor<3x200xf32>) -> tensor<3x200xf32>
  return %y : tensor<3x200xf32>
}
// run: @softmax(random(3, 200))
// -----
// target: vulkan
// through: executable-targets
// fires: reduce_by_subgroups
// The starting value counts once, NaN wins, and 0 is above -0.
func.func @extremes(%x: tensor<3x65xf32>, %start: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf32>) {
  %most = linalg.reduce { arith.maximumf } ins(%x : tensor<3x65xf32>) outs(%start : tensor<3xf32>) dimensions = [1]
  %least = linalg.reduce { arith.minimumf } ins(%x : tensor<3x65xf32>) outs(%start : tensor<3xf32>) dimensions = [1]
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<3x65xf32>) outs(%start : tensor<3xf32>) dimensions = [1]
  return %most, %least, %sum : tensor<3xf32>, tensor<3xf32>, tensor<3xf32>
}
// run: @extremes([[-2] * 64 + [-7], [1] * 40 + [nan] + [1] * 24, [-0.0] * 9 + [0.0] * 56], [-5, 0, -0.0]) == ([-2, nan, 0.0], [-7, nan, -0.0], [-140, nan, 0.0])
// -----
// target: vulkan
// through: executable-targets
// fires: reduce_by_halves
// declines: reduce_by_subgroups "cannot be relied on"
func.func @total(%x: tensor<5x7x66xi64>, %start: tensor<i64>) -> tensor<i64> {
  %sum = linalg.reduce { arith.addi } ins(%x : tensor<5x7x66xi64>) outs(%start : tensor<i64>) dimensions = [0, 1, 2]
  return %sum : tensor<i64>
}
// run: @total(np.arange(2310).reshape(5, 7, 66), 5) == 2666900
// -----
// target: vulkan
// through: executable-targets
// Short rows: a workgroup takes several, and one thread's maximum reaches the others through shared memory.
// CHECK:     #gpu.address_space<workgroup>
// CHECK-NOT: gpu.subgroup_reduce
// CHECK:     gpu.barrier
func.func @short_rows(%x: tensor<?x10xf32>) -> tensor<?x10xf32> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<?x10xf32>) outs(%x : tensor<?x10xf32>) -> tensor<?x10xf32>
  return %y : tensor<?x10xf32>
}
// run: @short_rows(random(61, 10))
// -----
// target: vulkan
// through: executable-targets
// Each part goes straight to its place in the result, whose size is known only at run time.
// CHECK-NOT: memref.alloc
// CHECK-NOT: memref.copy
func.func @joined(%x: tensor<?xi32>) -> tensor<?xi32> {
  %twice = arith.addi %x, %x : tensor<?xi32>
  %both = tensor.concat dim(0) %twice, %x : (tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
  return %both : tensor<?xi32>
}
// run: @joined([1, 2]) == [2, 4, 1, 2]
// -----
// target: vulkan
// through: executable-targets
// The inner sum is done once, ahead of the loop that uses it.
// CHECK:      scf.for
// CHECK-NOT:  scf.for
// CHECK:      scf.yield
// CHECK:      scf.for
func.func @spread(%x: tensor<9xf32>, %start: tensor<f32>) -> tensor<f32> {
  %sum = linalg.reduce { arith.addf } ins(%x : tensor<9xf32>) outs(%start : tensor<f32>) dimensions = [0]
  %each = stablehlo.broadcast_in_dim %sum, dims = [] : (tensor<f32>) -> tensor<9xf32>
  %rest = stablehlo.subtract %each, %x : tensor<9xf32>
  %most = linalg.reduce { arith.maximumf } ins(%rest : tensor<9xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %most : tensor<f32>
}
// -----
// passes: iree-codegen-gpu-infer-memory-space, iree-codegen-gpu-insert-barriers
// One workgroup runs every trip of the outer loop, so the next must not overwrite what this one still reads.
// CHECK:      scf.forall
// CHECK-NEXT: gpu.barrier
// CHECK:      memref.store
// CHECK:      gpu.barrier
// CHECK:      memref.load
func.func private @trips(%x: f32, %out: memref<2x8xf32>) {
  %c0 = arith.constant 0 : index
  %shared = memref.alloca() : memref<8xf32>
  scf.forall (%row) in (2) {
    scf.forall (%i) in (8) {
      memref.store %x, %shared[%i] : memref<8xf32>
    } {mapping = [#gpu.thread<linear_dim_0>]}
    scf.forall (%i) in (8) {
      %first = memref.load %shared[%c0] : memref<8xf32>
      memref.store %first, %out[%row, %i] : memref<2x8xf32>
    } {mapping = [#gpu.thread<linear_dim_0>]}
  }
  return
}
