"""From Python functions and models to StableHLO.

Start with `builder`. `numpy`, `torch` and `onnx` are each a table over it and over `compound`, while `jax`
has JAX write the text. `importing` chooses the front end, and is how arguments get in and results out.
"""
