"""`linalg`: computations on whole tensors, each described as a loop nest."""

from irexplorer.dialects.linalg import rules
from irexplorer.dialects.linalg.named import Fill, Matmul, Named, Reduce, convert, fill
from irexplorer.dialects.linalg.structured import (
    Generic,
    Iterator,
    LoopIndex,
    Structured,
    Yield,
    add_input,
    copy,
    generic,
    remove_input,
)

__all__ = [
    "Fill",
    "Generic",
    "Iterator",
    "LoopIndex",
    "Matmul",
    "Named",
    "Reduce",
    "Structured",
    "Yield",
    "add_input",
    "convert",
    "copy",
    "fill",
    "generic",
    "remove_input",
    "rules",
]
