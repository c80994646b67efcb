"""What feeds what, once kernels are outlined and commands write to memory, so that values no longer say.

Start with `commands`; `dependencies` orders them, and `cone` follows that order from an op.
"""
