"""The LLVM back end, for CPU kernels and for the host program.

Start with `emitter`. `arithmetic`, `control`, `memory` and `vectors` give it the ops. `executable` is the way
in for kernels, and `host` for the host program.
"""
