"""Formulas for the functions of `math`, in operations that every GPU does well. One file is one family."""
