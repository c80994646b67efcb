// H1, H3, H6: the largest constant expression moves. The broadcast of its result stays, and fuses (H4).
// through: global-optimization
// fires: compute_at_load
// declines: obstacle "it is a broadcast"
// CHECK: util.global private @__hoisted_tensor_2xf32 : tensor<2xf32>
// CHECK-NEXT: util.initializer
// CHECK: math.exp
// CHECK-NOT: util.global private
// CHECK: func.func @scaled(
// CHECK: util.global.load immutable @__hoisted_tensor_2xf32
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
func.func @scaled(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %w = stablehlo.constant dense<[0.5, 1.0]> : tensor<2xf32>
  %square = stablehlo.multiply %w, %w : tensor<2xf32>
  %gain = stablehlo.exponential %square : tensor<2xf32>
  %rows = stablehlo.broadcast_in_dim %gain, dims = [1] : (tensor<2xf32>) -> tensor<3x2xf32>
  %y = stablehlo.multiply %x, %rows : tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}
// run: @scaled(random(3, 2))

// -----
// What fusion computes for next to nothing is not stored, even though it fits under the size limit.
// through: global-optimization
// declines: obstacle "as fast as load it"
// CHECK-NOT: util.initializer
func.func @ramp(%x: tensor<8x8xi32>) -> tensor<8x8xi32> {
  %i = stablehlo.iota dim = 0 : tensor<8x8xi32>
  %j = stablehlo.iota dim = 1 : tensor<8x8xi32>
  %sum = stablehlo.add %i, %j : tensor<8x8xi32>
  %y = stablehlo.add %x, %sum : tensor<8x8xi32>
  return %y : tensor<8x8xi32>
}

// -----
// H2: nothing is hoisted or folded through a barrier, and a mutable global is no root.
// through: flow
// CHECK-NOT: util.initializer
// CHECK: func.func @hidden(
// CHECK: util.optimization_barrier
// CHECK-COUNT-2: flow.dispatch @
util.global private mutable @state = dense<[1.0, 2.0]> : tensor<2xf32>
func.func @hidden() -> (tensor<2xf32>, tensor<2xf32>) {
  %w = stablehlo.constant dense<[0.5, 1.0]> : tensor<2xf32>
  %v = util.optimization_barrier %w : tensor<2xf32>
  %a = stablehlo.exponential %v : tensor<2xf32>
  %state = util.global.load @state : tensor<2xf32>
  %b = stablehlo.tanh %state : tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}

// -----
// H5, H7: the outer product outgrows its roots, so its input is stored instead. An index is kept as an i64.
// passes: iree-util-hoist-into-globals{max-size-increase-threshold=16}
// declines: obstacle "24 bytes more"
// CHECK: util.global private @__hoisted_tensor_3xf32 : tensor<3xf32>
// CHECK: util.global private @__hoisted_i64 : i64
// CHECK: func.func @outer(
// CHECK: stablehlo.dot_general
// CHECK: arith.index_cast %{{.*}} : i64 to index
util.global private @count = 3 : index
func.func @outer() -> (tensor<3x3xf32>, index) {
  %w = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  %e = stablehlo.exponential %w : tensor<3xf32>
  %p = stablehlo.dot_general %e, %e, contracting_dims = [] x [] : (tensor<3xf32>, tensor<3xf32>) -> tensor<3x3xf32>
  %n = util.global.load @count : index
  %square = arith.muli %n, %n : index
  return %p, %square : tensor<3x3xf32>, index
}

// -----
// H7: narrow elements are stored as bytes.
// passes: iree-global-optimization-hoist-constant-expressions
// CHECK: util.global private @__hoisted_tensor_2xi8 : tensor<2xi8>
// CHECK: dense<[1, -2, 3, 4]> : tensor<4xi4>
// CHECK: iree_tensor_ext.bitcast %{{.*}} : tensor<2xi8> -> tensor<4xi4>
func.func private @narrow() -> tensor<4xi4> {
  %w = arith.constant dense<[1, -2, 3, 4]> : tensor<4xi4>
  %y = arith.addi %w, %w : tensor<4xi4>
  return %y : tensor<4xi4>
}

// -----
// error: iree_tensor_ext.bitcast cannot be compiled
func.func @bits(%x: tensor<4xi8>) -> tensor<1xi32> {
  %y = iree_tensor_ext.bitcast %x : tensor<4xi8> -> tensor<1xi32>
  return %y : tensor<1xi32>
}

// -----
// passes: iree-util-hoist-into-globals{attach=initializer}
// error: attach cannot be 'initializer'
func.func @main() {
  return
}

// -----
// D8: a transfer of a transfer reads the first one's source, and a repeated one goes.
// passes: canonicalize
// CHECK: %[[B:.*]] = flow.tensor.transfer %x : tensor<2xf32> to #hal.device.promise<@b>
// CHECK-NEXT: return %[[B]]
func.func @moves(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = flow.tensor.transfer %x : tensor<2xf32> to #hal.device.promise<@a>
  %b = flow.tensor.transfer %a : tensor<2xf32> to #hal.device.promise<@b>
  %again = flow.tensor.transfer %b : tensor<2xf32> to #hal.device.promise<@b>
  return %again : tensor<2xf32>
}
