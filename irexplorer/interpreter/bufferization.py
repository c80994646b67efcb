"""The meaning of `bufferization.alloc_tensor`."""

from typing import Any

from irexplorer.dialects import bufferization
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import batched_meaning


@batched_meaning
def alloc_tensor(op: bufferization.AllocTensor, frame: Frame) -> Any:
    """Tensors never change, so a copy cannot be told from its original."""
    return frame[op.source]
