"""Which of a model's layers each op of a block belongs to, and which ops can share a layer's box.

An op goes by its location, so a kernel goes by its reduction, or else by its last op.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Final, NamedTuple

from irexplorer.dialects import flow, hal, stablehlo, stream, tensor, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Op, ScalarType, ShapedType, SymbolTable, Terminator, Type
from irexplorer.ir.origin import Layer, Path, layers_of
from irexplorer.trace.dataflow.commands import meaning_of
from irexplorer.trace.dataflow.dependencies import SCHEDULED, dependencies
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.graph.edges import is_ordered, is_writer
from irexplorer.views.graph.gathering import gather
from irexplorer.views.graph.marks import Marks

_SIDE_BY_SIDE: Final = stream.AsyncConcurrent, stream.CmdConcurrent
_COMMANDS: Final = frozenset(
    {
        *(stream.CmdDispatch, stream.CmdCopy, stream.CmdFill, stream.CmdConcurrent),
        *(hal.CommandBufferDispatch, hal.CommandBufferCopy, hal.CommandBufferFill),
    }
)
# A gradient visits each layer twice. Layers that fall into many more pieces explain nothing.
_MOST_PIECES: Final = 4
_LONGEST_SHAPE: Final = 8


class Group(NamedTuple):
    """Ops of one layer, or one op that is in no further layer."""

    layer: Layer | None
    ops: list[Op]


class Hierarchy:
    """For the drawn `ops` of one block, ghosts included."""

    def __init__(self, block: Block, ops: Sequence[Op], marks: Marks, kernels: Kernels) -> None:
        self.ops = ops
        self._marks = marks
        self._kernels = kernels
        owner = block.parent
        self._paths = {} if owner is None or _is_kernel(owner) else _paths(ops, _path(owner))
        self._sizing = _sizing(ops) if self._paths else set()
        self._move_sizing_to_users()

    def __len__(self) -> int:
        """How many of the ops are in a layer, and do its work."""
        return len(self._paths.keys() - self._sizing)

    def work(self, ops: Sequence[Op]) -> list[Op]:
        """Without the arithmetic on `?` sizes, which the first layer to need it does for all."""
        return [op for op in ops if op.id not in self._sizing]

    def has_layers(self, ops: Sequence[Op], depth: int) -> bool:
        """Whether any of these ops is more than `depth` layers deep."""
        return any(len(self._paths.get(op.id, ())) > depth for op in ops)

    def groups(self, ops: Sequence[Op], depth: int) -> list[Group]:
        """Part ops that share their first `depth` layers by the next. No group needs a later one."""
        keys = [next(iter(self._paths.get(op.id, ())[depth:]), None) for op in ops]
        places = {op.id: place for place, op in enumerate(ops)}
        needs = [[places[each] for each in self._needs[op.id] if each in places] for op in ops]
        groups = [Group(keys[some[0]], [ops[at] for at in some]) for some in gather(keys, needs)]
        layers = [group.layer for group in groups if group.layer]
        is_shattered = len(layers) > _MOST_PIECES * len(set(layers))
        return [Group(None, [op]) for op in ops] if is_shattered else groups

    def _move_sizing_to_users(self) -> None:
        """A layer that does nothing, such as a dropout, may have been the first to ask for a size."""
        places = {op: place for place, op in enumerate(self.ops)}
        for op in reversed([op for op in self.ops if op.id in self._sizing and op.id in self._paths]):
            if users := [user for result in op.results for user in result.users if user in places]:
                del self._paths[op.id]
                if path := self._paths.get(min(users, key=places.__getitem__).id):
                    self._paths[op.id] = path

    @cached_property
    def _needs(self) -> dict[int, set[int]]:
        """For each op, the earlier ones that must stay ahead of it."""
        places = {op.id: place for place, op in enumerate(self.ops)}
        needs: dict[int, set[int]] = {op.id: set() for op in self.ops}

        def holder(op: Op) -> int | None:
            return op.id if op.id in places else next((o.id for o in op.ancestors() if o.id in places), None)

        for source, target in self._links():
            earlier, later = holder(source), holder(target)
            if earlier is not None and later is not None and places[earlier] < places[later]:
                needs[later].add(earlier)
        return needs

    def _links(self) -> Iterator[tuple[Op, Op]]:
        living = self._marks.living(self.ops)
        yield from ((op, user) for op in self.ops for result in op.results for user in result.users)
        for ghost in filter(self._marks.is_ghost, self.ops):
            yield from ((value.producer, ghost) for value in ghost.operands if value.producer)
        yield from ((each.earlier, each.later) for each in dependencies(living, self._kernels))
        writer: list[Op] = []
        readers: list[Op] = []
        for op in filter(is_ordered, living):
            yield from ((earlier, op) for earlier in (writer + readers if is_writer(op) else writer))
            writer, readers = ([op], []) if is_writer(op) else (writer, [*readers, op])


def members_of(ops: Sequence[Op]) -> dict[Layer, list[Op]]:
    """The ops of each layer that may have a box. These may be of many blocks."""
    members = defaultdict(list)
    for op in ops:
        if (path := _path(op)) and op.parent and op.parent.parent and not _is_kernel(op.parent):
            for layer in path:
                members[layer].append(op)
    return members


def _is_kernel(op: Op) -> bool:
    """A kernel is the work of one layer, or is shared by many."""
    return any(
        isinstance(outer, flow.DispatchRegion) or (SymbolTable in outer.traits and outer.parent)
        for outer in op.ancestors()
    )


def _paths(ops: Sequence[Op], around: Path) -> dict[int, Path]:
    """By op id, and without the layers `around` the block. Ops in no further layer are left out."""
    paths = {op.id: path for op in ops if (path := _path(op))}
    if paths and any(meaning_of(op) in SCHEDULED or isinstance(op, stream.AsyncExecute) for op in ops):
        paths = _of_commands(ops, paths)
    inner = {op: path[len(_shared([around, path])) :] for op, path in paths.items()}
    return {op: path for op, path in inner.items() if path}


def _sizing(ops: Sequence[Op]) -> set[int]:
    """The ids of those that ask for a size, or make a few numbers of nothing but sizes."""
    found: set[int] = set()
    for op in ops:
        if isinstance(op, stablehlo.GetDimensionSize | tensor.Dim):
            found.add(op.id)
        elif found and not op.regions:
            sources = [value.producer for value in op.operands if value.constant is None]
            if (
                sources
                and all(each and each.id in found for each in sources)
                and all(map(_is_few, op.result_types))
            ):
                found.add(op.id)
    return found


def _is_few(type_: Type) -> bool:
    if isinstance(type_, ShapedType):
        return type_.is_static and type_.rank <= 1 and type_.size <= _LONGEST_SHAPE
    return isinstance(type_, ScalarType)


def _of_commands(ops: Sequence[Op], paths: dict[int, Path]) -> dict[int, Path]:
    """Allocations and fences serve all layers, whatever their locations. A barrier goes with what it ends."""
    kept: dict[int, Path] = {}
    last: Path = ()
    for op in ops:
        if (kind := meaning_of(op)) in _COMMANDS:
            last = kept[op.id] = paths.get(op.id, ())
        elif kind is hal.CommandBufferBarrier:
            kept[op.id] = last
    return kept


def _path(op: Op) -> Path:
    if isinstance(op, _SIDE_BY_SIDE):
        return _shared([path for inner in op.children() if (path := _path(inner))])
    is_for_all = isinstance(op, stream.AsyncExecute | stream.CmdExecute | FunctionLike | util.Initializer)
    return () if is_for_all or Terminator in op.traits else layers_of(op.location)


def _shared(paths: Sequence[Path]) -> Path:
    """The layers that hold all of these."""
    levels = takewhile(lambda layers: len(set(layers)) == 1, zip(*paths, strict=False))
    return tuple(layers[0] for layers in levels)
