"""The rules that write derived ops with simpler ones, a file for each family."""

from irexplorer.passes.input.expansions import (
    batch_norm,
    chlo,
    custom_calls,
    deprecated,
    linear_algebra,
    random,
    shape,
    top_k,
)
from irexplorer.passes.input.expansions.tensors import EXPANSIONS

__all__ = [
    "EXPANSIONS",
    "batch_norm",
    "chlo",
    "custom_calls",
    "deprecated",
    "linear_algebra",
    "random",
    "shape",
    "top_k",
]
