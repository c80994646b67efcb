"""What a compiled host program calls: buffers, commands and queues. `imports` lists all of it.

Start with `vm`, the way in. This code runs without the GIL, so it is in the Python that `native` compiles.
"""
