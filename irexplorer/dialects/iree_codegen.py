"""`iree_codegen`: what the code generators of all targets share."""

from dataclasses import dataclass
from typing import Self

from irexplorer.ir import Attribute, AttributeParser, Dialect, Show

iree_codegen = Dialect("iree_codegen")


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
