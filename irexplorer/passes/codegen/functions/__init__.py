"""Formulas for the functions of `math`, in operations that CPUs and GPUs do well.

Start with `approximate_math`, the pass for the commonest four. `rules` has the others, with a file for each
family. All are written with `terms`.
"""
