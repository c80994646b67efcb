"""A piece of the outline."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from irexplorer.ir import Block, Op, Value
from irexplorer.ir.origin import Layer


@dataclass(eq=False)
class Part:
    """What will be one node. Its id stays the same from step to step for as long as the outline does."""

    id: str
    kind: Literal["op", "argument", "blocks", "run", "symbols", "repeat", "instance", "layer"]
    ops: Sequence[Op] = ()
    inside: Callable[[], list[Part]] | None = None
    argument: Value | None = None
    blocks: Sequence[Block] = ()
    instances: Sequence[Sequence[Op]] = ()
    """Of a repeat. Its `inside` has them all, and `Outline.instance` gives one."""
    first: int = 1
    """The number of a run's first op, or of an instance."""
    layer: Layer | None = None
    """Of a layer's box. Without one, it holds ops that lie between layers."""
    within: Layer | None = None
    """The layer whose box it is in."""
    members: Sequence[Part] = ()
    """Of a repeat of layers, their boxes."""
    is_main: bool = False
    """Whether it is a layer that makes up most of the model, so that its box would hide too much."""
