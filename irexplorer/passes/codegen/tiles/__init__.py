"""The rewrites that carry out any schedule, a CPU's, a GPU's or a user's script. Start with `tiling`."""
