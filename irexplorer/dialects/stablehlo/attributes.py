"""StableHLO's keywords, and the records that say which axis of an operand plays which part."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from irexplorer.dialects.stablehlo.base import Axes, stablehlo
from irexplorer.errors import did_you_mean
from irexplorer.ir import Attribute, AttributeParser, Keyword, Show
from irexplorer.ir.records import record


class Direction(Keyword):
    EQ = "EQ"
    NE = "NE"
    GE = "GE"
    GT = "GT"
    LE = "LE"
    LT = "LT"

    def format_generic(self) -> str:
        return f"#stablehlo<comparison_direction {self}>"


class Ordering(Keyword):
    """`TOTALORDER` puts -NaN < -inf < -0 < +0 < +inf < +NaN. The others only repeat the element type."""

    NOTYPE = "NOTYPE"
    FLOAT = "FLOAT"
    TOTALORDER = "TOTALORDER"
    SIGNED = "SIGNED"
    UNSIGNED = "UNSIGNED"

    def format_generic(self) -> str:
        return f"#stablehlo<comparison_type {self}>"


class Precision(Keyword):
    """How much accuracy a product may give up for speed. We never give up any."""

    DEFAULT = "DEFAULT"
    HIGH = "HIGH"
    HIGHEST = "HIGHEST"

    def format_generic(self) -> str:
        return f"#stablehlo<precision {self}>"


def _parse_fields(parser: AttributeParser, spelling: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """`name = [0, 1], other = 2>`. The last entry may be followed by a comma."""
    given: dict[str, Any] = {}
    while not parser.accept(">"):
        start, name = parser.position, parser.word()
        if name not in defaults:
            remedy = did_you_mean(name, defaults) or f"its fields are {', '.join(defaults)}"
            raise parser.error(f"{spelling} has no field '{name}'", start, remedy=remedy)
        parser.expect("=")
        given[name] = parser.integers() if defaults[name] == () else parser.integer()
        if not parser.accept(",") and not parser.peek(">"):
            raise parser.expected("',' or '>'")
    return given


@record
class Record(Attribute):
    """`<name = [0, 1], other = 2>`. A list that is empty is left out."""

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        defaults = {field.name: field.default for field in dataclasses.fields(cls)}
        return cls(**_parse_fields(parser, cls.spelling, defaults))

    def format(self, show: Show) -> str:
        entries = (f"{name} = {show(v) if isinstance(v, tuple) else v}" for name, v in self._set_fields())
        return f"{self.spelling}<{', '.join(entries)}>"

    def _set_fields(self) -> list[tuple[str, Any]]:
        return [(name, value) for name, value in vars(self).items() if value != ()]


@stablehlo.attribute("dot")
@record
class DotAxes(Record):
    """Which axes of a product's operands are paired up, and which are summed over."""

    lhs_batching_dimensions: Axes = ()
    rhs_batching_dimensions: Axes = ()
    lhs_contracting_dimensions: Axes = ()
    rhs_contracting_dimensions: Axes = ()


@stablehlo.attribute("gather")
@record
class GatherAxes(Record):
    """How a gather's result, indices and operand line up."""

    offset_dims: Axes = ()
    collapsed_slice_dims: Axes = ()
    operand_batching_dims: Axes = ()
    start_indices_batching_dims: Axes = ()
    start_index_map: Axes = ()
    index_vector_dim: int = 0


@stablehlo.attribute("scatter")
@record
class ScatterAxes(Record):
    """How a scatter's updates, indices and inputs line up."""

    update_window_dims: Axes = ()
    inserted_window_dims: Axes = ()
    input_batching_dims: Axes = ()
    scatter_indices_batching_dims: Axes = ()
    scatter_dims_to_operand_dims: Axes = ()
    index_vector_dim: int = 0

    @property
    def as_gather(self) -> GatherAxes:
        """A scatter writes exactly where this gather would read, so the two share their index arithmetic."""
        return GatherAxes(*vars(self).values())


class Layout(NamedTuple):
    """The axes of one tensor of a convolution. For the kernel, `outer` counts output features."""

    outer: int
    feature: int
    spatial: Axes

    @property
    def axes(self) -> Axes:
        return (self.outer, self.feature, *self.spatial)

    def arrange(self, outer: Any, feature: Any, spatial: Sequence[Any]) -> list[Any]:
        """One item for each axis, in the tensor's own order."""
        by_axis = dict(zip(self.axes, (outer, feature, *spatial), strict=True))
        return [by_axis[axis] for axis in sorted(by_axis)]


_LABEL = re.compile(r"\w+")


@stablehlo.attribute("conv")
@record
class ConvolutionAxes(Attribute):
    """`[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]`: the layouts of the input, the kernel and the result."""

    input: Layout
    kernel: Layout
    output: Layout

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        if parser.accept("raw"):
            return cls(*_parse_raw_layouts(parser))
        axes = cls.parse_layouts(parser)
        parser.expect(">")
        return axes

    @classmethod
    def parse_layouts(cls, parser: AttributeParser) -> Self:
        input_ = _parse_layout(parser, "b", "f")
        parser.expect("x")
        kernel = _parse_layout(parser, "o", "i")
        parser.expect("->")
        return cls(input_, kernel, _parse_layout(parser, "b", "f"))

    def format_layouts(self) -> str:
        input_, output = _format_layout(self.input, "b", "f"), _format_layout(self.output, "b", "f")
        return f"{input_}x{_format_layout(self.kernel, 'o', 'i')}->{output}"

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{self.format_layouts()}>"


def _parse_raw_layouts(parser: AttributeParser) -> list[Layout]:
    """The long form, which gives each axis by name, as in `input_batch_dimension = 0`."""
    roles = {
        "input": ("batch", "feature"),
        "kernel": ("output_feature", "input_feature"),
        "output": ("batch", "feature"),
    }
    defaults: dict[str, Any] = {}
    for tensor, pair in roles.items():
        defaults |= {f"{tensor}_{role}_dimension": 0 for role in pair} | {f"{tensor}_spatial_dimensions": ()}
    start = parser.position
    values = list((defaults | _parse_fields(parser, ConvolutionAxes.spelling, defaults)).values())
    layouts = [Layout(*values[at : at + 3]) for at in (0, 3, 6)]
    for tensor, layout in zip(roles, layouts, strict=True):
        if sorted(layout.axes) != list(range(len(layout.axes))):
            raise parser.error(f"the {tensor}'s dimensions must name each of its axes exactly once", start)
    return layouts


def _parse_layout(parser: AttributeParser, outer: str, feature: str) -> Layout:
    start = parser.position
    labels = parser.enclosed("[]", lambda: parser.require(_LABEL, "a letter or a number")[0])
    wanted = [outer, feature, *map(str, range(len(labels) - 2))]
    if sorted(labels) != sorted(wanted):
        raise parser.error(f"this layout must name each of {', '.join(wanted)} exactly once", start)
    first, second, *spatial = map(labels.index, wanted)
    return Layout(first, second, tuple(spatial))


def _format_layout(layout: Layout, outer: str, feature: str) -> str:
    return f"[{', '.join(map(str, layout.arrange(outer, feature, range(len(layout.spatial)))))}]"
