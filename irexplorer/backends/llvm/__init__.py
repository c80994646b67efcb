"""The LLVM back end, for CPU kernels and for the host program."""
