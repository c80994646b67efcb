// The type, not the op, says that these are unsigned; after the lowering it is the other way round.
// through: input
// CHECK: @unsigned(%a: tensor<3xi8> {irexplorer.element_type = ui8}
// CHECK: arith.divui
// CHECK: arith.cmpi ugt
// CHECK: arith.uitofp
// run: @unsigned([200, 7, 9], [3, 0, 250]) == ([66, 255, 0], [1, 1, 0], [200, 7, 9], [0, 1, 17])
func.func @unsigned(%a: tensor<3xui8>, %b: tensor<3xui8>) -> (tensor<3xui8>, tensor<3xi1>, tensor<3xf32>, tensor<3xui8>) {
  %quotient = stablehlo.divide %a, %b : tensor<3xui8>
  %greater = stablehlo.compare GT, %a, %b, UNSIGNED : (tensor<3xui8>, tensor<3xui8>) -> tensor<3xi1>
  %float = stablehlo.convert %a : (tensor<3xui8>) -> tensor<3xf32>
  %power = stablehlo.power %a, %b : tensor<3xui8>
  return %quotient, %greater, %float, %power : tensor<3xui8>, tensor<3xi1>, tensor<3xf32>, tensor<3xui8>
}
// -----
// run: @divide([7, -7, 5, -128], [2, 2, 0, -1]) == ([3, -3, -1, -128], [1, -1, 5, 0])
func.func @divide(%a: tensor<4xi8>, %b: tensor<4xi8>) -> (tensor<4xi8>, tensor<4xi8>) {
  %quotient = stablehlo.divide %a, %b : tensor<4xi8>
  %rest = stablehlo.remainder %a, %b : tensor<4xi8>
  return %quotient, %rest : tensor<4xi8>, tensor<4xi8>
}
// -----
// run: @zeros([-0.0, 0.0, nan, -3], [0.0, -0.0, 1, nan]) == ([0.0, 0.0, nan, nan], [-0.0, 0.0, nan, -1], [1, 0, 0, 1])
func.func @zeros(%a: tensor<4xf32>, %b: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xi1>) {
  %larger = stablehlo.maximum %a, %b : tensor<4xf32>
  %sign = stablehlo.sign %a : tensor<4xf32>
  %before = stablehlo.compare LT, %a, %b, TOTALORDER : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xi1>
  return %larger, %sign, %before : tensor<4xf32>, tensor<4xf32>, tensor<4xi1>
}
// -----
// run: @saturate([nan, 1e10, -1e10, -2.7, 0.25]) == ([0, 127, -128, -2, 0], [0, 255, 0, 0, 0], [1, 1, 1, 1, 1])
func.func @saturate(%x: tensor<5xf32>) -> (tensor<5xi8>, tensor<5xui8>, tensor<5xi1>) {
  %signed = stablehlo.convert %x : (tensor<5xf32>) -> tensor<5xi8>
  %unsigned = stablehlo.convert %x : (tensor<5xf32>) -> tensor<5xui8>
  %nonzero = stablehlo.convert %x : (tensor<5xf32>) -> tensor<5xi1>
  return %signed, %unsigned, %nonzero : tensor<5xi8>, tensor<5xui8>, tensor<5xi1>
}
// -----
// through: input
// CHECK: math.erf
// run: @erf([0, 1, -inf]) == [0, 0.84270079, -1]
func.func @erf(%x: tensor<3xf32>) -> tensor<3xf32> {
  %y = chlo.erf %x : tensor<3xf32> -> tensor<3xf32>
  return %y : tensor<3xf32>
}
// -----
// run: @bytes([0x04030201]) == [[1, 2, 3, 4]]
func.func @bytes(%x: tensor<1xi32>) -> tensor<1x4xui8> {
  %y = stablehlo.bitcast_convert %x : (tensor<1xi32>) -> tensor<1x4xui8>
  return %y : tensor<1x4xui8>
}
