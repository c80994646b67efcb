"""Generate StableHLO programs, and compare what the interpreter, the CPU, Vulkan and XLA make of them."""
