"""Formulas for the functions of `math`, in operations that CPUs and GPUs do well. One file is one family."""
