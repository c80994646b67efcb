// Constants go into the kernel, indices join the workload, and an updated tensor has a binding of its own.
// passes: iree-flow-outline-dispatch-regions
// CHECK: flow.executable.export public @shift_dispatch_0 workgroups(%{{.*}}: index, %{{.*}}: index)
// CHECK: func.func @shift_dispatch_0({{.*}}index, {{.*}}index, {{.*}}<readonly:tensor<?xf32>>, {{.*}}<readwrite:tensor<?xf32>>)
// CHECK: arith.constant dense<2.000000e+00>
// CHECK: flow.dispatch @shift_dispatch_0::@shift_dispatch_0[{{.*}}]({{.*}}, %x, %x) : {{.*}} -> %x{%
func.func @shift(%x: tensor<?xf32>, %i: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %two = arith.constant dense<2.0> : tensor<2xf32>
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %y = flow.dispatch.region -> (tensor<?xf32>{%n}) {
    %e = tensor.empty() : tensor<2xf32>
    %part = tensor.extract_slice %x[0] [2] [1] : tensor<?xf32> to tensor<2xf32>
    %twice = linalg.mul ins(%part, %two : tensor<2xf32>, tensor<2xf32>) outs(%e : tensor<2xf32>) -> tensor<2xf32>
    %new = tensor.insert_slice %twice into %x[%i] [2] [1] : tensor<2xf32> into tensor<?xf32>
    flow.return %new : tensor<?xf32>
  }
  return %y : tensor<?xf32>
}
// run: @shift([1, 2, 3, 4], 1) == [1, 2, 4, 4]

// -----
// Kernels are named after what they do, and equal ones are kept once.
// through: flow
// CHECK: flow.executable.export public @layers_dispatch_0_matmul_2x3x3_f32
// CHECK-NOT: flow.executable.export
// CHECK-COUNT-2: flow.dispatch @layers_dispatch_0::@layers_dispatch_0_matmul_2x3x3_f32
func.func @layers(%x: tensor<2x3xf32>, %v: tensor<3x3xf32>, %w: tensor<3x3xf32>) -> tensor<2x3xf32> {
  %h = stablehlo.dot_general %x, %v, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<2x3xf32>
  %y = stablehlo.dot_general %h, %w, contracting_dims = [1] x [0] : (tensor<2x3xf32>, tensor<3x3xf32>) -> tensor<2x3xf32>
  return %y : tensor<2x3xf32>
}
// run: @layers(random(2, 3), random(3, 3), random(3, 3))

// -----
// passes: iree-flow-outline-constants
// CHECK: util.global private @__constant_tensor_2xi32 = dense<[1, 2]>
// CHECK: util.global private @__constant_tensor_2xi32_1 = dense<[3, 4]>
// CHECK-NOT: util.global private
func.func @constants() -> (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) {
  %a = arith.constant dense<[1, 2]> : tensor<2xi32>
  %b = arith.constant dense<[3, 4]> : tensor<2xi32>
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  return %a, %b, %c : tensor<2xi32>, tensor<2xi32>, tensor<2xi32>
}
// run: @constants() == ([1, 2], [3, 4], [1, 2])

// -----
// error: need 1 run-time sizes, but have 0
func.func @no_size(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = flow.tensor.clone %x : tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----
// A fill needs no kernel, and two updates of one fill copy nothing.
// through: stream
// fires: fill_without_kernel
// CHECK-NOT: stream.executable
// CHECK-COUNT-4: stream.cmd.fill
// CHECK-NOT: stream.cmd.copy
func.func @one_hot(%n: index, %i: index, %j: index, %rest: f32) -> (tensor<?xf32>, tensor<?xf32>) {
  %one = arith.constant 1.0 : f32
  %e = tensor.empty(%n) : tensor<?xf32>
  %base = linalg.fill ins(%rest : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
  %a = tensor.insert %one into %base[%i] : tensor<?xf32>
  %b = tensor.insert %one into %base[%j] : tensor<?xf32>
  return %a, %b : tensor<?xf32>, tensor<?xf32>
}
// run: @one_hot(3, 0, 2, -0.0) == ([1, -0.0, -0.0], [-0.0, -0.0, 1])
