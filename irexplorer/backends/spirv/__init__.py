"""The Vulkan back end: kernels become SPIR-V, word by word, with no other compiler in between."""
