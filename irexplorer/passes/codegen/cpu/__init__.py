"""The passes for a CPU's kernels alone. `schedule` chooses the tiles, and `apply_schedule` makes them."""
