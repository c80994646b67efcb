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
