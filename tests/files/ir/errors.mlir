// error: %rsult is not defined
// error: did you mean '%result'?
func.func @f(%result: f32) -> f32 {
  return %rsult : f32
}
// -----
// error: the op 'arith.adf' is not supported
// error: did you mean 'arith.addf'?
func.func @f(%x: f32) { %y = arith.adf %x, %x : f32 return }
// -----
// error: %x is already defined
func.func @f(%x: f32) { %x = arith.negf %x : f32 return }
// -----
// error: uses %y before it is defined
func.func @f(%x: f32, %c: i1) -> f32 {
  cf.cond_br %c, ^left, ^join
^left:
  %y = arith.negf %x : f32
  cf.br ^join
^join:
  return %y : f32
}
// -----
// error: there is no block ^nowhere
func.func @f() { cf.br ^nowhere }
// -----
// error: ends here without a terminator
func.func @f(%x: f32) { %y = arith.negf %x : f32 }
// -----
// error: the returned values must have the types (i32), not (f32)
func.func @f(%x: f32) -> i32 { return %x : f32 }
// -----
// error: there is no function named @halper
// error: did you mean '@helper'?
func.func @helper() { return }
func.func @f() { call @halper() : () -> () return }
// -----
// error: the list has shape [3], but its type is tensor<2xi8>
func.func @f() { %c = arith.constant dense<[1, 2, 3]> : tensor<2xi8> return }
// -----
// error: 300 is not a value of type i8
func.func @f() { %c = arith.constant 300 : i8 return }
// -----
// error: arith.addi needs signless integers here, not f32
func.func @f(%x: f32) { %y = arith.addi %x, %x : f32 return }
// -----
// error: the operands do not agree on how often loop d2 runs
func.func @f(%a: tensor<2x3xf32>, %b: tensor<4x5xf32>, %c: tensor<2x5xf32>) {
  %m = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<4x5xf32>) outs(%c : tensor<2x5xf32>) -> tensor<2x5xf32>
  return
}
// -----
// error: this slice runs outside axis 0 of tensor<4xf32>
func.func @f(%a: tensor<4xf32>) {
  %s = tensor.extract_slice %a[1] [2] [3] : tensor<4xf32> to tensor<2xf32>
  return
}
// -----
// error: memrefs and vectors exist only inside its kernels
func.func @f(%x: f32) -> f32 {
  %m = memref.alloc() : memref<f32>
  memref.store %x, %m[] : memref<f32>
  return %x : f32
}
