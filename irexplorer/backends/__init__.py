"""Back ends: each translates the lowest level of our IR, op by op, for a code generator.

`llvm` and `spirv` are laid out alike: start with the `emitter` of either. The files here serve both.
"""
