// A chain fuses while it is complex, and then has one loop nest for both parts.
// through: global-optimization
// fires: expand_arithmetic
// fires: import_pairs
// declines: separate_parts "done twice"
// CHECK: hal.tensor.import {{.*}} -> tensor<8x2xf32>
// CHECK: :2 = linalg.generic
// CHECK-NOT: complex.
// CHECK: hal.tensor.export {{.*}} : tensor<8x2xf32>
func.func @chain(%z: tensor<8xcomplex<f32>>) -> tensor<8xcomplex<f32>> {
  %square = stablehlo.multiply %z, %z : tensor<8xcomplex<f32>>
  %y = stablehlo.exponential %square : tensor<8xcomplex<f32>>
  return %y : tensor<8xcomplex<f32>>
}

// -----

// The parts of a sum have nothing in common, so the one that is not wanted is not computed.
// through: global-optimization
// fires: separate_parts
// CHECK: arith.addf
// CHECK-NOT: arith.addf
func.func @half(%z: tensor<8xcomplex<f32>>) -> tensor<f32> {
  %zero = stablehlo.constant dense<(0.0, 0.0)> : tensor<complex<f32>>
  %sum = stablehlo.reduce(%z init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<8xcomplex<f32>>, tensor<complex<f32>>) -> tensor<complex<f32>>
  %y = stablehlo.imag %sum : (tensor<complex<f32>>) -> tensor<f32>
  return %y : tensor<f32>
}

// -----

// Globals, loops, scalars and dynamic sizes.
util.global private mutable @turn = dense<(0.0, 1.0)> : tensor<complex<f32>>
func.func @spin(%z: tensor<?xcomplex<f32>>, %n: index) -> tensor<?xcomplex<f32>> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %held = util.global.load @turn : tensor<complex<f32>>
  %turn = tensor.extract %held[] : tensor<complex<f32>>
  %half = complex.constant [0.5 : f32, 0.0 : f32] : complex<f32>
  %factor = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %half) -> complex<f32> {
    %next = complex.mul %so_far, %turn : complex<f32>
    scf.yield %next : complex<f32>
  }
  util.global.store %held, @turn : tensor<complex<f32>>
  %y = linalg.map ins(%z : tensor<?xcomplex<f32>>) outs(%z : tensor<?xcomplex<f32>>) (%x: complex<f32>) {
    %product = complex.mul %x, %factor : complex<f32>
    linalg.yield %product : complex<f32>
  }
  return %y : tensor<?xcomplex<f32>>
}
// run: @spin([2, 4j], 3) == ([-1j, 2],)

// -----

// error: takes or returns a bare complex<f32>
func.func @bare(%z: complex<f32>) -> complex<f32> {
  return %z : complex<f32>
}
