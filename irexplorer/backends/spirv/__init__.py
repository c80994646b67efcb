"""The Vulkan back end: kernels become SPIR-V, word by word, with no other compiler in between.

Start with `executable`, the way in, and then `emitter`. `elementwise`, `control`, `memory`, `vectors` and
`kernels` give it the ops, and `module` encodes the result.
"""
