"""Lists that mix numbers and values, such as `[0, %i, 4]`, and the slices and reshapes written with them.

MLIR stores such a list in two parts: an attribute with `DYNAMIC` in the place of each value, and the values.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from irexplorer.dialects.arith import constant_int
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    IndexType,
    Op,
    Operands,
    Parser,
    Printer,
    ShapedType,
    Value,
    directive,
)
from irexplorer.ir.types import static_product

Groups = tuple[tuple[int, ...], ...]
"""For each axis of the smaller shape, the run of axes of the larger one that it stands for."""


def static_part(items: Iterable[Index]) -> tuple[int, ...]:
    return tuple([item if isinstance(item, int) else DYNAMIC for item in items])


def dynamic_part(items: Iterable[Index]) -> list[Value]:
    return [item for item in items if isinstance(item, Value)]


def mix(static: Sequence[int], dynamic: Iterable[Value]) -> tuple[Index, ...]:
    if DYNAMIC not in static:
        return tuple(static)
    values = iter(dynamic)
    return tuple([next(values) if item == DYNAMIC else item for item in static])


def known(item: Index) -> Index:
    """A number in place of a constant value."""
    number = constant_int(item)
    return item if number is None else number


def check_mixed(op: Op, static: Sequence[int], dynamic: Sequence[Value], what: str) -> None:
    if static.count(DYNAMIC) != len(dynamic):
        raise op.error(
            f"{op.name} needs an operand per dynamic {what}: {static.count(DYNAMIC)}, not {len(dynamic)}"
        )


def parse_mixed(parser: Parser) -> tuple[list[Value], tuple[int, ...]]:
    items = [] if parser.peek("]") else parser.separated(lambda: parse_index(parser))
    return dynamic_part(items), static_part(items)


def parse_index(parser: Parser) -> Index:
    return parser.operand() if parser.peek("%") else parser.integer()


def format_mixed(out: Printer, items: Iterable[Index]) -> str:
    return ", ".join(out.value(item) if isinstance(item, Value) else str(item) for item in items)


directive(
    "mixed", parse_mixed, lambda out, dynamic, static: out.write(format_mixed(out, mix(static, dynamic)))
)


class Slice(NamedTuple):
    """Along each axis, `size` elements, `stride` apart, starting at `offset`."""

    offsets: tuple[Index, ...]
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]

    @staticmethod
    def of(offsets: Iterable[Index], sizes: Iterable[Index], strides: Iterable[Index] | None = None) -> Slice:
        offsets = tuple(offsets)
        return Slice(offsets, tuple(sizes), (1,) * len(offsets) if strides is None else tuple(strides))

    @staticmethod
    def whole(sizes: Sequence[Index]) -> Slice:
        return Slice.of([0] * len(sizes), sizes)

    def fields(self) -> dict[str, Any]:
        """The constructor arguments of a `Sliced` op."""
        parts = self._asdict().items()
        static = {f"static_{name}": static_part(items) for name, items in parts}
        return static | {name: dynamic_part(items) for name, items in parts}


SLICE_SYNTAX = (
    "[custom<mixed>($offsets, $static_offsets)] [custom<mixed>($sizes, $static_sizes)] "
    "[custom<mixed>($strides, $static_strides)]"
)


class Sliced(Op):
    """An op on a slice. List it first among the bases, so that its operands come last."""

    offsets: Operands[IndexType]
    sizes: Operands[IndexType]
    strides: Operands[IndexType]
    static_offsets: Attr[tuple[int, ...]]
    static_sizes: Attr[tuple[int, ...]]
    static_strides: Attr[tuple[int, ...]]

    @property
    def slice(self) -> Slice:
        return Slice(
            mix(self.static_offsets, self.offsets),
            mix(self.static_sizes, self.sizes),
            mix(self.static_strides, self.strides),
        )

    def check_slice(self, whole: ShapedType, part: ShapedType) -> None:
        statics = self.static_offsets, self.static_sizes, self.static_strides
        for static, dynamic in zip(statics, (self.offsets, self.sizes, self.strides), strict=True):
            check_mixed(self, static, dynamic, "entry")
            if len(static) != whole.rank:
                raise self.error(f"a slice of {whole} needs {whole.rank} offsets, sizes and strides")
        if part.element is not whole.element or kept_axes(self.static_sizes, part.shape) is None:
            raise self.error(f"this slice has type {whole.with_shape(self.static_sizes)}, not {part}")
        for axis, (offset, size, stride, extent) in enumerate(zip(*statics, whole.shape, strict=True)):
            negative = any(DYNAMIC != number < 0 for number in (offset, size))
            all_known = DYNAMIC not in (offset, size, stride, extent)
            if negative or (all_known and size and not 0 <= offset + (size - 1) * stride < extent):
                raise self.error(f"this slice runs outside axis {axis} of {whole}")


def kept_axes(sizes: Sequence[int], shape: Sequence[int]) -> list[int] | None:
    """A slice may drop axes of size 1. These are the ones that it keeps to have `shape`, if it can."""
    kept: list[int] = []
    for axis, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(axis)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


def collapsed_shape(shape: Sequence[int], groups: Groups) -> tuple[int, ...]:
    return tuple(static_product(shape[axis] for axis in group) for group in groups)


def check_groups(op: Op, expanded: ShapedType, collapsed: ShapedType, groups: Groups) -> None:
    axes = [axis for group in groups for axis in group]
    to_scalar = not groups and set(expanded.shape) <= {1}
    if not to_scalar and (axes != list(range(expanded.rank)) or not all(groups)):
        raise op.error(f"the groups must list each of the {expanded.rank} axes of {expanded} once, in order")
    if (
        collapsed_shape(expanded.shape, groups) != collapsed.shape
        or expanded.element is not collapsed.element
    ):
        raise op.error(f"{expanded} and {collapsed} do not hold the same elements in these groups")


class Expanding(Op):
    """An op that splits the axes of its first operand. List it first among the bases, like `Sliced`."""

    reassociation: Attr[Groups]
    output_shape: Operands[IndexType]
    static_output_shape: Attr[tuple[int, ...]]
    syntax = (
        "$source $reassociation output_shape [custom<mixed>($output_shape, $static_output_shape)]"
        " : type($source) into type($result)"
    )

    @property
    def shape(self) -> tuple[Index, ...]:
        return mix(self.static_output_shape, self.output_shape)

    def verify(self) -> None:
        check_mixed(self, self.static_output_shape, self.output_shape, "size")
        check_groups(self, self.result.type, self.operands[0].type, self.reassociation)
