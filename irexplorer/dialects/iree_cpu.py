"""`iree_cpu`: the schedule of a loop nest on a CPU, as data."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from typing import Self

from irexplorer.errors import did_you_mean
from irexplorer.ir import Attribute, AttributeParser, Dialect, Op, Show

iree_cpu = Dialect("iree_cpu")

Sizes = tuple[int, ...] | None


@iree_cpu.attribute("lowering_config")
@dataclass(frozen=True)
class LoweringConfig(Attribute):
    """What is still to be done to a linalg op, in order.

    Tile sizes are one for each loop; 0 leaves it whole.
    """

    distribution: Sizes = None
    """The tile of one workgroup. Workgroups are what threads share out."""
    cache_parallel: Sizes = None
    """The tile that goes through all the kernel's ops before the next one starts."""
    cache_reduction: Sizes = None
    """How much of a long reduction is done at a time."""
    panel: Sizes = None
    """The width, along one loop, of the panels into which the `packed` inputs are copied."""
    packed: Sizes = None
    vector_parallel: Sizes = None
    """The tile of the result that is held in registers."""
    vector_reduction: Sizes = None
    """How many iterations of each reduction loop one vector instruction does."""

    @staticmethod
    def of(op: Op) -> LoweringConfig:
        config = op.attributes.get("lowering_config")
        return config if isinstance(config, LoweringConfig) else LoweringConfig()

    def attach_to(self, op: Op) -> None:
        op.set_attribute("lowering_config", None if self == LoweringConfig() else self)

    def without(self, *levels: str) -> LoweringConfig:
        return replace(self, **dict.fromkeys(levels))

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        known = [field.name for field in fields(cls)]

        def level() -> tuple[str, tuple[int, ...]]:
            start, name = parser.position, parser.word()
            if name not in known:
                raise parser.error(
                    f"a schedule has no level '{name}'", start, remedy=did_you_mean(name, known)
                )
            parser.expect("=")
            sizes = parser.integers()
            if min(sizes, default=0) < 0:
                raise parser.error("a tile's size cannot be negative", start)
            return name, sizes

        return cls(**dict(parser.enclosed("<>", level)))

    def format(self, show: Show) -> str:
        levels = (f"{name} = {list(sizes)}" for name, sizes in vars(self).items() if sizes is not None)
        return f"{self.spelling}<{', '.join(levels)}>"
