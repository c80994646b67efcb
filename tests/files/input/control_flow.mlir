// passes: iree-stablehlo-legalize-control-flow
// CHECK: scf.while
// CHECK: %[[GO:.*]] = tensor.extract
// CHECK-NEXT: scf.condition(%[[GO]])
// run: @fibonacci(0) == 0
// run: @fibonacci(10) == 55
func.func @fibonacci(%count: tensor<i32>) -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %last:3 = stablehlo.while(%i = %zero, %a = %zero, %b = %one) : tensor<i32>, tensor<i32>, tensor<i32>
  cond {
    %more = stablehlo.compare LT, %i, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %sum = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %next, %b, %sum : tensor<i32>, tensor<i32>, tensor<i32>
  }
  return %last#1 : tensor<i32>
}
// -----
// run: @choose(True, 0, [1, 2]) == ([-1, -2], [1, 4])
// run: @choose(False, 1, [1, 2]) == ([1, 2], [2, 4])
// run: @choose(False, -1, [1, 2]) == ([1, 2], [2, 4])
func.func @choose(%flip: tensor<i1>, %which: tensor<i32>, %x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = "stablehlo.if"(%flip) ({
    %flipped = stablehlo.negate %x : tensor<2xf32>
    stablehlo.return %flipped : tensor<2xf32>
  }, {
    stablehlo.return %x : tensor<2xf32>
  }) : (tensor<i1>) -> tensor<2xf32>
  %b = "stablehlo.case"(%which) ({
    %square = stablehlo.multiply %x, %x : tensor<2xf32>
    stablehlo.return %square : tensor<2xf32>
  }, {
    %double = stablehlo.add %x, %x : tensor<2xf32>
    stablehlo.return %double : tensor<2xf32>
  }) : (tensor<i32>) -> tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}
// -----
// through: input
// CHECK-NOT: @double
// CHECK: util.optimization_barrier
// run: @main([1, 2]) == [2, 4]
func.func @main(%x: tensor<2xui32>) -> tensor<2xui32> {
  %hidden = stablehlo.optimization_barrier %x : tensor<2xui32>
  %y = stablehlo.composite "my.double" %hidden {decomposition = @double} : (tensor<2xui32>) -> tensor<2xui32>
  return %y : tensor<2xui32>
}
func.func private @double(%x: tensor<2xui32>) -> tensor<2xui32> {
  %y = stablehlo.add %x, %x : tensor<2xui32>
  return %y : tensor<2xui32>
}
