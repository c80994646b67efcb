// Tuples cross calls and the public signature as their tensors. Tokens go.
// through: input
// CHECK: func.func @main(%{{.*}}: tensor<2xf32>, %{{.*}}: tensor<i32>) -> (tensor<i32>, tensor<2xf32>)
// CHECK-NOT: tuple
// CHECK-NOT: token
// run: @main([1.0, 2.0], 3) == (3, [8.0, 16.0])
func.func @main(%pair: tuple<tensor<2xf32>, tuple<tensor<i32>>>, %token: !stablehlo.token)
    -> tuple<tensor<i32>, !stablehlo.token, tensor<2xf32>> {
  %x = stablehlo.get_tuple_element %pair[0] : (tuple<tensor<2xf32>, tuple<tensor<i32>>>) -> tensor<2xf32>
  %inner = stablehlo.get_tuple_element %pair[1] : (tuple<tensor<2xf32>, tuple<tensor<i32>>>) -> tuple<tensor<i32>>
  %n = call @only(%inner) : (tuple<tensor<i32>>) -> tensor<i32>
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %out:3 = stablehlo.while(%i = %zero, %t = %token, %y = %x) : tensor<i32>, !stablehlo.token, tensor<2xf32>
  cond {
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %fresh = stablehlo.create_token : !stablehlo.token
    %both = stablehlo.after_all %t, %fresh : !stablehlo.token
    %next = stablehlo.add %i, %one : tensor<i32>
    %twice = stablehlo.add %y, %y : tensor<2xf32>
    stablehlo.return %next, %both, %twice : tensor<i32>, !stablehlo.token, tensor<2xf32>
  }
  %all = stablehlo.tuple %out#0, %out#1, %out#2 : tuple<tensor<i32>, !stablehlo.token, tensor<2xf32>>
  return %all : tuple<tensor<i32>, !stablehlo.token, tensor<2xf32>>
}
func.func private @only(%t: tuple<tensor<i32>>) -> tensor<i32> attributes {no_inline} {
  %n = stablehlo.get_tuple_element %t[0] : (tuple<tensor<i32>>) -> tensor<i32>
  stablehlo.return %n : tensor<i32>
}

// -----
// Notes on sharding change nothing.
// through: input
// CHECK-NOT: sdy.mesh
// CHECK: return %x
sdy.mesh @mesh = <["a"=2]>
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %a = sdy.sharding_constraint %x <@mesh, [{"a"}]> : tensor<4xf32>
  sdy.sharding_group %a group_id=0 : tensor<4xf32>
  %b = stablehlo.custom_call @Sharding(%a) {mhlo.sharding = "{replicated}"} : (tensor<4xf32>) -> tensor<4xf32>
  return %b : tensor<4xf32>
}

// -----
// error: export the program for one device
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = "stablehlo.all_gather"(%x) {all_gather_dim = 0} : (tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}

// -----
// error: @Qr cannot make (tensor<3x2xf32>) from (tensor<3x2xf32>)
func.func @main(%x: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %y = stablehlo.custom_call @Qr(%x) : (tensor<3x2xf32>) -> tensor<3x2xf32>
  return %y : tensor<3x2xf32>
}

// -----
// error: the type 'f8E4M3FN' is not supported
func.func private @f(tensor<2xf8E4M3FN>)

// -----
// error: quantised types are not supported
func.func private @f(tensor<2x!quant.uniform<i8:f32, 0.1:0>>)
