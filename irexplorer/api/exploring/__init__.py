"""What `ix.trace`, `ix.compare` and `ix.open_dump` return: traces that can be run, edited and bisected.

The package `trace` only reads; this one adds the compiler and the devices. Start with `tracing`.
"""
