"""The meaning of `sdy`, for one process."""

from typing import Any

from irexplorer.dialects import sdy
from irexplorer.interpreter import Frame, meaning


@meaning
def annotation(op: sdy.Annotation, frame: Frame) -> list[Any]:
    return [frame[op.operand]]


@meaning
def group(op: sdy.ShardingGroup, frame: Frame) -> None:
    """Nothing happens."""
