// Inputs that tools/fuzz_files found faults with.

// error: needs operandSegmentSizes
func.func @segments_are_integers(%c: i1) {
  "cf.cond_br"(%c)[^bb1, ^bb1] <{operandSegmentSizes = array<f16: 1, 0, 0>}> : (i1) -> ()
^bb1:
  return
}

// -----
// error: irexplorer.element_type must be an element type
func.func @notes_are_checked(%x: i32 {irexplorer.element_type = "x"}) {
  return
}

// -----
// error: 'native_vector_size' must be a whole number
#target = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", native_vector_size = 1.5}>
util.global private @device = #hal.device.target<"local", [#target]> : !hal.device

// -----
// through: input
// CHECK-NOT: sdy.sharding_constraint
// CHECK: return %x
func.func @an_annotation_on_a_scalar(%x: i32) -> i32 {
  %a = sdy.sharding_constraint %x <@mesh, []> : i32
  return %a : i32
}
