"""`tensor`: making, slicing and reshaping immutable arrays. Computing on them is the job of `linalg`."""

from irexplorer.dialects.tensor import rules
from irexplorer.dialects.tensor.base import Cast, Dim, inherited_size, root_destination, size_of
from irexplorer.dialects.tensor.builders import (
    cast,
    collapse,
    empty,
    expand,
    extract_slice,
    groups_around,
    groups_between,
    insert_slice,
    pad,
    reshape,
    sizes_of,
)
from irexplorer.dialects.tensor.conversions import Bitcast, Gather
from irexplorer.dialects.tensor.making import Concat, Empty, FromElements, Generate, Pad, Splat, Yield
from irexplorer.dialects.tensor.parts import (
    Extract,
    ExtractSlice,
    Insert,
    InsertSlice,
    ParallelInsertSlice,
    check_indices,
)
from irexplorer.dialects.tensor.reshapes import CollapseShape, ExpandShape, Reshape, ReshapeTo

__all__ = [
    "Bitcast",
    "Cast",
    "CollapseShape",
    "Concat",
    "Dim",
    "Empty",
    "ExpandShape",
    "Extract",
    "ExtractSlice",
    "FromElements",
    "Gather",
    "Generate",
    "Insert",
    "InsertSlice",
    "Pad",
    "ParallelInsertSlice",
    "Reshape",
    "ReshapeTo",
    "Splat",
    "Yield",
    "cast",
    "check_indices",
    "collapse",
    "empty",
    "expand",
    "extract_slice",
    "groups_around",
    "groups_between",
    "inherited_size",
    "insert_slice",
    "pad",
    "reshape",
    "root_destination",
    "rules",
    "size_of",
    "sizes_of",
]
