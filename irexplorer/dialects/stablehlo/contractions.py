"""StableHLO's sums of products: matrix products and convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from irexplorer.dialects.stablehlo.attributes import ConvolutionAxes, DotAxes, Precision
from irexplorer.dialects.stablehlo.base import (
    Axes,
    TensorOp,
    check_axes,
    check_length,
    format_shape,
    other_axes,
    stablehlo,
)
from irexplorer.dialects.stablehlo.windows import WindowAxis, Windowed
from irexplorer.errors import did_you_mean
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    DenseElements,
    OpaqueAttr,
    Operand,
    Parser,
    Printer,
    Result,
    TensorType,
    attribute,
    directive,
    i64,
)
from irexplorer.ir.attributes import wrap_integer
from irexplorer.ir.types import shapes_may_agree


class Contraction(TensorOp):
    lhs: Operand[TensorType]
    rhs: Operand[TensorType]
    precision: Attr[tuple[Precision, ...] | None] = attribute(key="precision_config")
    result: Result[TensorType]


class Product(Contraction):
    """A result's axes are the batch axes, then the other axes of `lhs`, then those of `rhs`."""

    @property
    def axes(self) -> DotAxes:
        raise NotImplementedError

    @property
    def free_axes(self) -> tuple[Axes, Axes]:
        """The axes of each operand that are neither batched nor contracted."""
        axes = self.axes
        return (
            other_axes(self.lhs.type.rank, axes.lhs_batching_dimensions, axes.lhs_contracting_dimensions),
            other_axes(self.rhs.type.rank, axes.rhs_batching_dimensions, axes.rhs_contracting_dimensions),
        )

    def infer_type(self) -> TensorType:
        axes, lhs, rhs = self.axes, self.lhs.type, self.rhs.type
        check_axes(axes.lhs_batching_dimensions + axes.lhs_contracting_dimensions, lhs.rank, self.location)
        check_axes(axes.rhs_batching_dimensions + axes.rhs_contracting_dimensions, rhs.rank, self.location)
        self._check_pairs("batching", axes.lhs_batching_dimensions, axes.rhs_batching_dimensions)
        self._check_pairs("contracting", axes.lhs_contracting_dimensions, axes.rhs_contracting_dimensions)
        rows, columns = self.free_axes
        shape = [lhs.shape[axis] for axis in axes.lhs_batching_dimensions + rows]
        return self.result.type.with_shape(shape + [rhs.shape[axis] for axis in columns])

    def _check_pairs(self, role: str, of_lhs: Axes, of_rhs: Axes) -> None:
        left = tuple(self.lhs.type.shape[axis] for axis in of_lhs)
        right = tuple(self.rhs.type.shape[axis] for axis in of_rhs)
        if not shapes_may_agree(left, right):
            raise self.error(
                f"the {role} axes have sizes {format_shape(left)} on the left "
                f"but {format_shape(right)} on the right",
                cause=f"axes {list(of_lhs)} of {self.lhs.type} are paired, element for element, "
                f"with axes {list(of_rhs)} of {self.rhs.type}",
                remedy="pair axes of equal size",
            )


def _parse_dot_axes(parser: Parser) -> list[DotAxes]:
    def pairs(keyword: str) -> tuple[Axes, Axes]:
        parser.expect(keyword, "=")
        left = parser.integers()
        parser.expect("x")
        return left, parser.integers()

    batching: tuple[Axes, Axes] = ((), ())
    if parser.peek("batching_dims"):
        batching = pairs("batching_dims")
        parser.expect(",")
    return [DotAxes(*batching, *pairs("contracting_dims"))]


def _print_dot_axes(out: Printer, axes: DotAxes) -> None:
    batch_left, batch_right, left, right = map(list, vars(axes).values())
    out.write(f"batching_dims = {batch_left} x {batch_right}, " if batch_left else "")
    out.write(f"contracting_dims = {left} x {right}")


_ALGORITHM = "#stablehlo.dot_algorithm"

directive("dot_axes", _parse_dot_axes, _print_dot_axes)
directive(
    "dot_algorithm",
    lambda parser: [OpaqueAttr(_ALGORITHM + parser.angled_text())],
    lambda out, algorithm: out.write(algorithm.text.removeprefix(_ALGORITHM)),
)


@stablehlo.op("dot_general")
class DotGeneral(Product):
    """A batched matrix product over any axes: multiply elements, and sum over the contracting axes."""

    numbers: Attr[DotAxes] = attribute(key="dot_dimension_numbers")
    algorithm: Attr[OpaqueAttr | None]
    syntax = (
        "$lhs, $rhs, custom<dot_axes>($numbers){?, precision = $precision?}"
        "{?, algorithm = custom<dot_algorithm>($algorithm)?} : functional-type"
    )

    @property
    def axes(self) -> DotAxes:
        return self.numbers


@stablehlo.op("dot")
class Dot(Product):
    """The product of two vectors or matrices."""

    syntax = "$lhs, $rhs{?, precision = $precision?} : functional-type"

    @property
    def axes(self) -> DotAxes:
        return DotAxes((), (), (self.lhs.type.rank - 1,), (0,))

    def verify(self) -> None:
        super().verify()
        if any(operand.type.rank not in (1, 2) for operand in self.operands):
            raise self.error(
                f"{self.name} multiplies vectors and matrices", remedy="use stablehlo.dot_general"
            )


_WINDOW_KEYS = ("stride", "pad", "lhs_dilate", "rhs_dilate", "reverse")


def _parse_window(parser: Parser) -> list[Any]:
    def edges() -> Sequence[int]:
        start, pair = parser.position, parser.integers()
        if len(pair) != 2 or any(wrap_integer(edge, i64) != edge for edge in pair):
            raise parser.error("expected a pair [before, after]", start)
        return pair

    def flag() -> bool:
        return parser.accept("true") or (not parser.accept("false") and parser.integer() != 0)

    def entry() -> tuple[str, Any]:
        start, key = parser.position, parser.word()
        if key not in _WINDOW_KEYS:
            raise parser.error(f"a window has no '{key}'", start, remedy=did_you_mean(key, _WINDOW_KEYS))
        parser.expect("=")
        if key == "pad":
            pairs = parser.enclosed("[]", edges)
            return key, DenseElements(TensorType((len(pairs), 2), i64), np.array(pairs))
        return key, tuple(parser.enclosed("[]", flag)) if key == "reverse" else parser.integers()

    return list(map(dict(parser.enclosed("{}", entry)).get, _WINDOW_KEYS))


def _print_window(out: Printer, *values: Any) -> None:
    entries = (
        f"{key} = {value.array.tolist() if key == 'pad' else out.attribute(value)}"
        for key, value in zip(_WINDOW_KEYS, values, strict=True)
        if value is not None
    )
    out.write(f"{{{', '.join(entries)}}}")


directive("window", _parse_window, _print_window)
directive(
    "layouts",
    lambda parser: [ConvolutionAxes.parse_layouts(parser)],
    lambda out, axes: out.write(axes.format_layouts()),
)


class Convolving(Contraction, Windowed):
    layouts: Attr[ConvolutionAxes] = attribute(key="dimension_numbers")
    lhs_dilation: Attr[tuple[int, ...] | None]
    rhs_dilation: Attr[tuple[int, ...] | None]
    window_reversal: Attr[tuple[bool, ...] | None]
    feature_group_count: Attr[int]
    batch_group_count: Attr[int]

    @property
    def window(self) -> list[WindowAxis]:
        sizes = [self.rhs.type.shape[axis] for axis in self.layouts.kernel.spatial]
        return self.window_of(sizes, self.rhs_dilation, self.lhs_dilation)

    @property
    def reversed_axes(self) -> Axes:
        """The axes along which the kernel is applied back to front."""
        flags = zip(self.layouts.kernel.spatial, self.window_reversal or (), strict=False)
        return tuple(axis for axis, is_reversed in flags if is_reversed)

    def infer_type(self) -> TensorType:
        self._check_ranks()
        layouts, shape = self.layouts, self.lhs.type.shape
        batch, features, *lengths = (shape[axis] for axis in layouts.input.axes)
        outputs, inputs = (self.rhs.type.shape[axis] for axis in layouts.kernel.axes[:2])
        self._check_groups(batch, features, inputs, outputs)
        batch = batch if batch == DYNAMIC else batch // self.batch_group_count
        positions = list(map(WindowAxis.positions, self.window, lengths))
        return self.result.type.with_shape(layouts.output.arrange(batch, outputs, positions))

    def _check_ranks(self) -> None:
        rank = self.lhs.type.rank
        if {self.rhs.type.rank, *(len(layout.axes) for layout in vars(self.layouts).values())} != {rank}:
            raise self.error(
                f"the kernel and all three layouts must have {rank} axes, as {self.lhs.type} has"
            )
        self.check_window(rank - 2, "lhs_dilation", "rhs_dilation")
        if self.window_reversal is not None:
            check_length(self, "window_reversal", rank - 2, "axis of the window")

    def _check_groups(self, batch: int, features: int, inputs: int, outputs: int) -> None:
        by_feature, by_batch = self.feature_group_count, self.batch_group_count
        if min(by_feature, by_batch) != 1:
            raise self.error("both group counts must be positive, and at most one can be more than 1")
        if DYNAMIC not in (features, inputs) and features != inputs * by_feature:
            raise self.error(
                f"the input has {features} features, but the kernel expects {inputs * by_feature}",
                cause="the size of axis f must be that of axis i times feature_group_count",
                remedy=f"check the shapes against {self.layouts.format_layouts()}",
            )
        for size, groups, what in ((batch, by_batch, "batch"), (outputs, by_feature * by_batch, "output")):
            if size != DYNAMIC and size % groups:
                raise self.error(f"the {what} axis, of size {size}, does not split into {groups} groups")


@stablehlo.op("convolution")
class Convolution(Convolving):
    """Slide the kernel `rhs` over `lhs`, and sum the products at each place.

    With groups, the output features are split into runs, and each run sees only its own share of the
    input's features (or of its batch).
    """

    syntax = (
        "($lhs, $rhs) dim_numbers = custom<layouts>($layouts), window = "
        "custom<window>($window_strides, $padding, $lhs_dilation, $rhs_dilation, $window_reversal)"
        " : functional-type"
    )
