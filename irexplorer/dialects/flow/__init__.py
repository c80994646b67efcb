"""`flow`: a program as tensors that flow between dispatches, before anything has an address or a time."""

from irexplorer.dialects.flow.dispatches import Dispatch, DispatchRegion, Executable, ExecutableExport, Return
from irexplorer.dialects.flow.tensors import (
    TensorClone,
    TensorConstant,
    TensorDynamicConstant,
    TensorEmpty,
    TensorLoad,
    TensorReshape,
    TensorSplat,
    TensorStore,
    TensorTieShape,
    TensorTransfer,
)

__all__ = [
    "Dispatch",
    "DispatchRegion",
    "Executable",
    "ExecutableExport",
    "Return",
    "TensorClone",
    "TensorConstant",
    "TensorDynamicConstant",
    "TensorEmpty",
    "TensorLoad",
    "TensorReshape",
    "TensorSplat",
    "TensorStore",
    "TensorTieShape",
    "TensorTransfer",
]
