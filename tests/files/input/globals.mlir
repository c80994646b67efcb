// passes: iree-import-ml-program
// CHECK: util.global private mutable @total {note.owner = "a"} = dense<0> : tensor<2xui32>
// CHECK: func.func @global$total$get() -> tensor<2xui32>
// CHECK: func.func @global$total$set(%{{.*}}: tensor<2xui32>)
// CHECK: util.global private @step
// CHECK-NOT: @global$step
// CHECK: util.global.load immutable @step
// run: @advance() == [1, 2]
// run: @advance() == [2, 4]
ml_program.global public mutable @total(dense<0> : tensor<2xui32>) : tensor<2xui32> {note.owner = "a"}
ml_program.global private @step(dense<[1, 2]> : tensor<2xui32>) : tensor<2xui32>
func.func @advance() -> tensor<2xui32> {
  %old = ml_program.global_load @total : tensor<2xui32>
  %step = ml_program.global_load_const @step : tensor<2xui32>
  %new = stablehlo.add %old, %step : tensor<2xui32>
  ml_program.global_store @total = %new : tensor<2xui32>
  return %new : tensor<2xui32>
}
// -----
// passes: iree-import-ml-program
// CHECK: func.func @read_limit() -> i32
// CHECK-NOT: func.func
module attributes {ml_program.public_global_accessors = {get = "read_{0}", set = "write_{0}"}} {
  ml_program.global public @limit(3 : i32) : i32
}
// -----
// error: @limit cannot be changed
ml_program.global private @limit(3 : i32) : i32
func.func @main(%x: i32) {
  ml_program.global_store @limit = %x : i32
  return
}
// -----
// H10: extern globals are set in the order of their names, and are not constants.
// passes: iree-import-ml-program
// CHECK: util.global private mutable @weights : tensor<4xf32>
// CHECK: util.global.load @weights
// CHECK: func.func @ireeMlProgramGlobalsInit(%[[LIST:.*]]: !util.list<?>)
// CHECK: util.list.get %[[LIST]][%c0] : !util.list<?> -> i32
// CHECK: util.list.get %[[LIST]][%c1] : !util.list<?> -> tensor<4xf32>
ml_program.global private @weights(#ml_program.extern<tensor<4xf32>>) : tensor<4xf32>
ml_program.global private @bias(#ml_program.extern : i32) : i32
func.func @main() -> tensor<4xf32> {
  %w = ml_program.global_load_const @weights : tensor<4xf32>
  return %w : tensor<4xf32>
}
