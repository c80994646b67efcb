"""From LLVM IR to code in this process: `emission` makes object files, and `linker` loads them."""
