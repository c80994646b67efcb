"""`linalg`: computations on whole tensors, each described as a loop nest."""

from irexplorer.dialects.linalg import packing, rules
from irexplorer.dialects.linalg.elementwise import Map
from irexplorer.dialects.linalg.named import Fill, Named, Reduce, convert, fill
from irexplorer.dialects.linalg.products import Matmul
from irexplorer.dialects.linalg.softmax import Softmax
from irexplorer.dialects.linalg.structured import (
    Generic,
    Iterator,
    LoopIndex,
    Structured,
    Yield,
    add_input,
    copy,
    generic,
    linalg,
    remove_input,
)

linalg.deferred.append(f"{__name__}.windows")

__all__ = [
    "Fill",
    "Generic",
    "Iterator",
    "LoopIndex",
    "Map",
    "Matmul",
    "Named",
    "Reduce",
    "Softmax",
    "Structured",
    "Yield",
    "add_input",
    "convert",
    "copy",
    "fill",
    "generic",
    "packing",
    "remove_input",
    "rules",
]
