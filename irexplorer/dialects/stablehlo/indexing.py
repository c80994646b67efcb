"""Gather and scatter: reading and writing slices at places that a tensor of indices names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from irexplorer.dialects.stablehlo.attributes import GatherAxes, ScatterAxes
from irexplorer.dialects.stablehlo.base import (
    Axes,
    DynamicallyShaped,
    Kind,
    Shape,
    TensorOp,
    check_axes,
    check_index_vector,
    check_same_element,
    common_shape,
    other_axes,
    stablehlo,
)
from irexplorer.dialects.stablehlo.reductions import check_combiner
from irexplorer.dialects.stablehlo.slices import check_fits, check_slice_sizes
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    Body,
    Operand,
    Operands,
    Result,
    Results,
    TensorType,
    Value,
    attribute,
)

SizeT = TypeVar("SizeT")


class Indexing(TensorOp):
    """An op that pairs each element of a tensor of slices with one element of `operand`.

    The slices are a gather's result, or a scatter's updates. Some of their axes run within a slice
    (`offset_dims`); the others run over the indices, and so choose where the slice starts.
    """

    @property
    def axes(self) -> GatherAxes:
        raise NotImplementedError

    @property
    def whole(self) -> Value[TensorType]:
        """The tensor that is indexed."""
        return self.operands[0]

    @property
    def indices(self) -> Value[TensorType]:
        return self.operands[1]

    @property
    def window_axes(self) -> Axes:
        """The axes of the indexed tensor that `offset_dims` run along."""
        return other_axes(
            self.whole.type.rank, self.axes.collapsed_slice_dims, self.axes.operand_batching_dims
        )

    @property
    def index_axes(self) -> Axes:
        """The axes of the indices that choose one start."""
        return other_axes(self.indices.type.rank, [self.axes.index_vector_dim])

    @property
    def choice_axes(self) -> Axes:
        """The axes of the slices that `index_axes` run along."""
        return other_axes(len(self.index_axes) + len(self.axes.offset_dims), self.axes.offset_dims)

    @property
    def running_axes(self) -> dict[int, int]:
        """For each window or batching axis of the indexed tensor, the slices' axis that runs along it."""
        axes, choice_of = self.axes, dict(zip(self.index_axes, self.choice_axes, strict=True))
        batches = [choice_of[axis] for axis in axes.start_indices_batching_dims]
        return dict(
            zip(self.window_axes + axes.operand_batching_dims, [*axes.offset_dims, *batches], strict=True)
        )

    def arrange_slices(self, window: Sequence[SizeT], index_sizes: Sequence[SizeT]) -> list[SizeT]:
        """The shape of the slices, given a size for each of the `window_axes` and the indices' shape."""
        sizes = dict(zip(self.axes.offset_dims, window, strict=True))
        sizes.update(zip(self.choice_axes, (index_sizes[axis] for axis in self.index_axes), strict=True))
        return [sizes[axis] for axis in sorted(sizes)]

    def slices_shape(self, window: Sequence[int]) -> Shape:
        return tuple(self.arrange_slices(window, self.indices.type.shape))

    def check_indexing(self) -> None:
        axes, whole, indices, at = self.axes, self.whole.type, self.indices.type, self.location
        if Kind.of(indices.element) not in Kind.INTEGER:
            raise self.error(f"the indices of {self.name} must be integers, not {indices.element}")
        if not 0 <= axes.index_vector_dim <= indices.rank:
            raise self.error(f"index_vector_dim must lie between 0 and the indices' rank, {indices.rank}")
        length = (*indices.shape, 1)[axes.index_vector_dim]
        if length not in (len(axes.start_index_map), DYNAMIC):
            raise self.error(
                f"each index has {length} entries, but they stand for axes {list(axes.start_index_map)}",
                remedy="check index_vector_dim, which names the axis of the indices that holds one index",
            )
        check_axes(axes.start_index_map + axes.operand_batching_dims, whole.rank, at)
        check_axes(axes.collapsed_slice_dims + axes.operand_batching_dims, whole.rank, at)
        check_axes(axes.offset_dims, len(self.index_axes) + len(axes.offset_dims), at)
        if len(axes.offset_dims) != len(self.window_axes) or list(axes.offset_dims) != sorted(
            axes.offset_dims
        ):
            raise self.error(
                f"a slice keeps axes {list(self.window_axes)} of {whole}, "
                f"which {list(axes.offset_dims)} must place in ascending order"
            )
        self._check_batching()

    def _check_batching(self) -> None:
        of_whole, of_indices = self.axes.operand_batching_dims, self.axes.start_indices_batching_dims
        check_axes(of_indices, self.indices.type.rank, self.location)
        if self.axes.index_vector_dim in of_indices:
            raise self.error("index_vector_dim cannot also be a batching axis")
        left = tuple(self.whole.type.shape[axis] for axis in of_whole)
        common_shape(
            self, [left, tuple(self.indices.type.shape[axis] for axis in of_indices)], "batching axes"
        )


class Gathering(Indexing):
    operand: Operand[TensorType]
    start_indices: Operand[TensorType]
    dimension_numbers: Attr[GatherAxes]
    indices_are_sorted: Attr[bool] = attribute(False)
    result: Result[TensorType]

    @property
    def axes(self) -> GatherAxes:
        return self.dimension_numbers


@stablehlo.op("gather")
class Gather(Gathering):
    """Collect one slice of the operand for each index. Each start is clamped so that its slice fits."""

    slice_sizes: Attr[Shape]

    def infer_type(self) -> TensorType:
        self.check_indexing()
        whole = self.operand.type
        # With no indices nothing is read, so an axis that is dropped may be empty.
        if any(self.indices.type.shape[axis] == 0 for axis in self.index_axes):
            sizes = enumerate(whole.shape)
            whole = whole.with_shape(size if axis in self.window_axes else size or 1 for axis, size in sizes)
        check_slice_sizes(self, "slice_sizes", whole)
        if any(self.slice_sizes[axis] > 1 for axis in other_axes(self.operand.type.rank, self.window_axes)):
            raise self.error("a slice must have size 1 along an axis that is collapsed or batched")
        window = [self.slice_sizes[axis] for axis in self.window_axes]
        return self.operand.type.with_shape(self.slices_shape(window))


@stablehlo.op("dynamic_gather")
class DynamicGather(Gathering, DynamicallyShaped):
    """A gather whose slices' sizes are an operand."""

    slice_sizes: Operand[TensorType]

    def infer_type(self) -> TensorType:
        self.check_indexing()
        check_index_vector(self, "slice_sizes", self.operand.type.rank)
        return self.operand.type.with_shape(self.slices_shape([DYNAMIC] * len(self.window_axes)))


@stablehlo.op("scatter")
class Scatter(Indexing):
    """Combine slices of updates into the inputs, at the indices. What falls outside is dropped.

    The operands are the inputs, then the indices, then one tensor of updates for each input.
    """

    arguments: Operands[TensorType]
    body: Body
    dimension_numbers: Attr[ScatterAxes] = attribute(key="scatter_dimension_numbers")
    indices_are_sorted: Attr[bool] = attribute(False)
    unique_indices: Attr[bool] = attribute(False)
    outputs: Results[TensorType]

    @property
    def axes(self) -> GatherAxes:
        return self.dimension_numbers.as_gather

    @property
    def inputs(self) -> tuple[Value[TensorType], ...]:
        return self.arguments[: len(self.arguments) // 2]

    @property
    def indices(self) -> Value[TensorType]:
        return self.arguments[len(self.arguments) // 2]

    @property
    def updates(self) -> tuple[Value[TensorType], ...]:
        return self.arguments[len(self.arguments) // 2 + 1 :]

    def infer_type(self) -> list[TensorType]:
        if len(self.arguments) < 3 or len(self.arguments) % 2 == 0:
            raise self.error(f"{self.name} needs inputs, then indices, then updates for each input")
        self.check_indexing()
        shape = common_shape(self, [each.type.shape for each in self.inputs], "inputs")
        expected = self.slices_shape([DYNAMIC] * len(self.window_axes))
        slices = common_shape(
            self, [expected, *(each.type.shape for each in self.updates)], "updates and indices"
        )
        window = dict(zip(self.window_axes, (slices[axis] for axis in self.axes.offset_dims), strict=True))
        check_fits(self, tuple(window.get(axis, DYNAMIC) for axis in range(len(shape))), self.whole.type)
        for input_, update in zip(self.inputs, self.updates, strict=True):
            check_same_element(self, [input_, update])
        return [TensorType(shape, element) for element in check_combiner(self, self.body, self.inputs)]
