"""`linalg.pack` and `linalg.unpack`. Our own kernels pack by a change of indexing map instead."""

from collections.abc import Sequence

from irexplorer.dialects.interfaces import DestinationStyle, Index
from irexplorer.dialects.linalg.structured import linalg
from irexplorer.dialects.slices import check_mixed, mix
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    IndexType,
    MayTrap,
    Operand,
    Operands,
    OptionalOperand,
    Pure,
    Result,
    ScalarType,
    TensorType,
    Value,
    check_types,
)

_TILING = (
    "{? outer_dims_perm = $outer_dims_perm?} inner_dims_pos = $inner_dims_pos"
    " inner_tiles = [custom<mixed>($inner_tiles, $static_inner_tiles)]"
    " into $dest attr-dict : type($source) -> type($dest, $result)"
)


class Relayout(DestinationStyle):
    """Moves elements between a plain tensor and a packed one.

    The packed one has an outer axis for each plain axis, in the order `outer_dims_perm`, which counts tiles;
    then an inner axis for each entry of `inner_dims_pos`, which runs along one tile.
    """

    traits = frozenset({Pure, MayTrap})
    source: Operand[TensorType]
    dest: Operand[TensorType]
    outer_dims_perm: Attr[tuple[int, ...] | None]
    inner_dims_pos: Attr[tuple[int, ...]]
    static_inner_tiles: Attr[tuple[int, ...]]
    result: Result[TensorType]

    @property
    def destination_positions(self) -> Sequence[int]:
        return [1]

    @property
    def plain_and_packed(self) -> tuple[Value, Value]:
        raise NotImplementedError

    @property
    def tiles(self) -> tuple[Index, ...]:
        return mix(self.static_inner_tiles, self.inner_tiles)  # type: ignore[attr-defined]

    @property
    def packed_axes(self) -> list[tuple[int, ...]]:
        """For each plain axis, the packed axes that stand for it: the outer one, and any inner one."""
        rank, inner = self.plain_and_packed[0].type.rank, self.inner_dims_pos
        outer = self.outer_dims_perm or range(rank)
        return [
            (outer.index(axis), rank + inner.index(axis)) if axis in inner else (outer.index(axis),)
            for axis in range(rank)
        ]

    def may_be_ragged(self, axis: int) -> bool:
        """Whether the tiles may reach beyond the end of this plain axis."""
        return axis in self.inner_dims_pos

    def check_sizes(self, plain: Sequence[int], packed: Sequence[int], tiles: Sequence[int]) -> None:
        """Compare the sizes that are known: those in the types, or at run time, all."""
        for tile, size in zip(tiles, packed[len(plain) :], strict=True):
            if DYNAMIC != tile < 1 or (DYNAMIC not in (tile, size) and tile != size):
                raise self.error("a tile's size must be positive, and that of its axis in the packed tensor")
        for axis, (size, (outer, *inner)) in enumerate(zip(plain, self.packed_axes, strict=True)):
            count, tile = packed[outer], tiles[inner[0] - len(plain)] if inner else 1
            if DYNAMIC in (size, count, tile):
                continue
            if count * tile < size or (count * tile > size and not self.may_be_ragged(axis)):
                raise self.error(
                    f"axis {axis} has {size} elements, but its packed form holds {count * tile}",
                    remedy="give a padding_value" if inner and count * tile > size else None,
                )

    def verify(self) -> None:
        plain, packed = (value.type for value in self.plain_and_packed)
        inner, axes = self.inner_dims_pos, list(range(plain.rank))
        check_mixed(self, self.static_inner_tiles, self.inner_tiles, "tile")  # type: ignore[attr-defined]
        check_types(self, [self.result], [self.dest.type], "the result, like the destination,")
        if sorted(self.outer_dims_perm or axes) != axes:
            raise self.error(f"outer_dims_perm must name each of {axes} exactly once")
        if len(set(inner) & set(axes)) != len(inner) or len(inner) != len(self.tiles):
            raise self.error(f"inner_dims_pos must name a different axis of {plain} for each tile")
        if packed.element is not plain.element or packed.rank != plain.rank + len(inner):
            raise self.error(f"a {packed} is not a {plain} with an axis more for each tile")
        self.check_sizes(plain.shape, packed.shape, self.static_inner_tiles)


@linalg.op("pack")
class Pack(Relayout):
    """Cut some axes into tiles, and lay each tile out contiguously, with ragged ones padded."""

    padding_value: OptionalOperand[ScalarType]
    inner_tiles: Operands[IndexType]
    syntax = "$source{? padding_value($padding_value : type($padding_value))?}" + _TILING

    @property
    def plain_and_packed(self) -> tuple[Value, Value]:
        return self.source, self.dest

    def may_be_ragged(self, axis: int) -> bool:
        return self.padding_value is not None and super().may_be_ragged(axis)

    def verify(self) -> None:
        super().verify()
        if self.padding_value is not None:
            check_types(self, [self.padding_value], [self.source.type.element], "the padding value")


@linalg.op("unpack")
class Unpack(Relayout):
    """Undo `linalg.pack`: join the tiles again, and drop their padding."""

    inner_tiles: Operands[IndexType]
    syntax = "$source" + _TILING

    @property
    def plain_and_packed(self) -> tuple[Value, Value]:
        return self.dest, self.source
