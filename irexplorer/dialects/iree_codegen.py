"""`iree_codegen`: what the code generators of all targets share."""

from dataclasses import dataclass, fields, replace
from typing import Self

from irexplorer.errors import did_you_mean
from irexplorer.ir import Attribute, AttributeParser, Dialect, Op, Show

iree_codegen = Dialect("iree_codegen")

Sizes = tuple[int, ...] | None


@dataclass(frozen=True)
class Schedule(Attribute):
    """A `lowering_config`. Each field is a level, which one pass carries out and strikes off."""

    @classmethod
    def of(cls, op: Op) -> Self:
        config = op.attributes.get("lowering_config")
        return config if isinstance(config, cls) else cls()

    def attach_to(self, op: Op) -> None:
        op.set_attribute("lowering_config", None if self == type(self)() else self)

    def without(self, *levels: str) -> Self:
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


@iree_codegen.attribute("workgroup_mapping")
@dataclass(frozen=True)
class WorkgroupMapping(Attribute):
    """Spreads a loop over the workgroups along x (0), y (1) or z (2).

    Further loops share z, as `z:1` and so on.
    """

    axis: int

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        axis = next((axis for axis, name in enumerate("xyz") if parser.accept(name)), None)
        if axis is None:
            raise parser.expected("x, y or z")
        axis += parser.integer() if parser.accept(":") else 0
        parser.expect(">")
        return cls(axis)

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{'xyz'[self.axis] if self.axis < 3 else f'z:{self.axis - 2}'}>"
