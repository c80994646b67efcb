// The outer loop's second counter is read by a kernel only, and still needs no kernel of its own.
func.func @nested(%x: tensor<2xi32>) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %one = stablehlo.constant dense<1> : tensor<i32>
  %four = stablehlo.constant dense<4> : tensor<i32>
  %r:3 = stablehlo.while(%trip = %one, %i = %four, %a = %x) : tensor<i32>, tensor<i32>, tensor<2xi32>
  cond {
    %more = stablehlo.compare LT, %trip, %four : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %inner:2 = scf.for %k = %c0 to %c3 step %c1 iter_args(%j = %i, %b = %a) -> (tensor<i32>, tensor<2xi32>) {
      %both = stablehlo.broadcast_in_dim %j, dims = [] : (tensor<i32>) -> tensor<2xi32>
      %sum = stablehlo.add %b, %both : tensor<2xi32>
      %next_j = stablehlo.add %j, %one : tensor<i32>
      scf.yield %next_j, %sum : tensor<i32>, tensor<2xi32>
    }
    %next_trip = stablehlo.add %trip, %one : tensor<i32>
    %next_i = stablehlo.add %i, %four : tensor<i32>
    stablehlo.return %next_trip, %next_i, %inner#1 : tensor<i32>, tensor<i32>, tensor<2xi32>
  }
  return %r#2 : tensor<2xi32>
}
// through: global-optimization
// fires: count_on_host
// CHECK-NOT: tensor<i32>
// run: @nested([0, 100]) == [81, 181]
// -----
func.func @index_list(%i: tensor<i32>, %j: tensor<i32>) -> i32 {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty() : tensor<2xi32>
  %half = tensor.insert_slice %i into %empty[0] [1] [1] : tensor<i32> into tensor<2xi32>
  %list = tensor.insert_slice %j into %half[1] [1] [1] : tensor<i32> into tensor<2xi32>
  %first = tensor.extract %list[%c0] : tensor<2xi32>
  return %first : i32
}
// through: global-optimization
// CHECK-NOT: tensor.insert_slice
// run: @index_list(3, 4) == 3
