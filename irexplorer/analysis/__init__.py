"""Questions that passes ask about the IR, without changing it.

Each file answers one kind. Start with `loop_nests`, on which fusion and tiling rest, or with `liveness`.
"""
