"""How the IR is cut into boxes, before anything is worded or drawn.

No box has more than some dozens of parts, however large the program. Each layer of an imported model is one
part, and so are repeated stretches and the symbols of one kind. What is still too long is cut into runs where
few values cross.
"""

from __future__ import annotations

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import Final

from irexplorer.dialects import stream
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Constant, Op, ShapedType, SymbolTable, Terminator, Type
from irexplorer.ir.origin import Layer
from irexplorer.trace.dataflow.dependencies import dependencies
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.formulas import has_scalar_body
from irexplorer.views.formulas.weights import holds_weight
from irexplorer.views.graph.hierarchy import Group, Hierarchy
from irexplorer.views.graph.marks import Marks, is_drawn
from irexplorer.views.graph.part import Part
from irexplorer.views.graph.repeats import Repeat, find_repeats

_LONGEST_PLAIN: Final = 24
"""A block of no more ops is easier to read as it is than with its repeats folded."""
_LONGEST_RUN: Final = 70
_GROUP_SIZE: Final = 36
_MOST_GROUPS: Final = 40
_MOST_LANDMARKS: Final = 6
_SHORTEST_RUN: Final = 6
_MOST_OF_A_KIND: Final = 8
_MOST_ARGUMENTS: Final = 16
_MOST_INNER_ARGUMENTS: Final = 4
_EXECUTIONS: Final = stream.AsyncExecute, stream.CmdExecute
_WEIGHTS: Final = "model.weights"
_FEWEST_STACKED: Final = 3
_MOST_BETWEEN_LAYERS: Final = 6


class Outline:
    def __init__(self, marks: Marks, kernels: Kernels, only: Collection[int] | None = None) -> None:
        self._marks = marks
        self._kernels = kernels
        self._only = only

    def part(self, op: Op) -> Part:
        is_box = op.regions and not (self._marks.is_ghost(op) or has_scalar_body(op))
        has_inside = is_box and (self._marks.inside(op) or any(map(is_drawn, op.children())))
        return Part(f"op{op.id}", "op", [op], partial(self.inside, op) if has_inside else None)

    def inside(self, op: Op) -> list[Part]:
        blocks = [block for region in op.regions for block in region.blocks]
        return self._block(blocks[0]) if len(blocks) == 1 else self._blocks(blocks)

    def instance(self, repeat: Part, index: int) -> list[Part]:
        if repeat.members and (inside := repeat.members[index].inside):
            return inside()
        return self._stretch(repeat.instances[index], f"{repeat.id}/one")

    def _ops_of(self, block: Block) -> list[Op]:
        ops = self._marks.ops_of(block)
        return ops if self._only is None else [op for op in ops if op.id in self._only]

    def _blocks(self, blocks: Sequence[Block]) -> list[Part]:
        size = 1 if len(blocks) <= _LONGEST_RUN else _group_size(len(blocks))
        parts = []
        for start in range(0, len(blocks), size):
            some = blocks[start : start + size]
            id_ = f"block{some[0].id}" if len(some) == 1 else f"blocks{some[0].id}-{len(some)}"
            inside = partial(self._block, some[0]) if len(some) == 1 else partial(self._blocks, some)
            ops = [op for block in some for op in self._ops_of(block)]
            parts.append(Part(id_, "blocks", ops, inside, blocks=some))
        return parts

    def _block(self, block: Block) -> list[Part]:
        ops, path = self._ops_of(block), f"block{block.id}"
        if block.parent and SymbolTable in block.parent.traits:
            return self._symbols(ops, path)
        arguments = [
            Part(f"value{value.id}", "argument", argument=value)
            for value in block.arguments
            if any(self._only is None or user.id in self._only for user in value.users)
        ]
        # A crowd of arguments would make the box wide. Formulas name them in any case.
        most = _MOST_ARGUMENTS if isinstance(block.parent, FunctionLike) else _MOST_INNER_ARGUMENTS
        shown = arguments if len(arguments) <= most else []
        if not (hierarchy := Hierarchy(block, ops, self._marks, self._kernels)):
            return shown + self._stretch(ops, path)
        return shown + self._layers(hierarchy, ops, _lasting_name(block), (), is_main=True)

    def _layers(
        self, hierarchy: Hierarchy, ops: Sequence[Op], path: str, around: tuple[Layer, ...], is_main: bool
    ) -> list[Part]:
        """A box for each layer within those `around`. In a main one, many ops in no layer get one too."""
        parts: list[Part] = []
        seen: Counter[Layer | None] = Counter()

        def box(layer: Layer | None, ops: Sequence[Op]) -> Part:
            seen[layer] += 1
            id_, within = _digest(path, layer, seen[layer]), around[-1] if around else None
            if layer is None:
                return Part(id_, "layer", ops, partial(self._stretch, ops, id_), within=within)
            is_most = 2 * len(hierarchy.work(ops)) > len(hierarchy) and hierarchy.has_layers(
                ops, len(around) + 1
            )
            inside = partial(self._layers, hierarchy, ops, id_, (*around, layer), is_most)
            return Part(id_, "layer", ops, inside, layer=layer, within=within, is_main=is_most)

        for kin, some in groupby(hierarchy.groups(ops, len(around)), key=_kin):
            if kin:
                parts += self._stacked(hierarchy, [box(*group) for group in some])
                continue
            loose = [op for group in some for op in group.ops]
            ending = [loose.pop()] if Terminator in loose[-1].traits else []
            if is_main and _MOST_BETWEEN_LAYERS < len(loose) < len(hierarchy):
                parts.append(box(None, loose))
            else:
                parts += self._stretch(loose, f"{path}/{len(parts)}")
            parts += map(self.part, ending)
        return self._runs(parts, path)

    def _stacked(self, hierarchy: Hierarchy, layers: list[Part]) -> Iterator[Part]:
        """Neighbours with the same ops and sizes are drawn once."""

        def likeness(layer: Part) -> object:
            return [
                (self._structure(op), _shapes(op)) for op in hierarchy.work(self._marks.living(layer.ops))
            ]

        for _, alike in groupby(layers, key=likeness if len(layers) >= _FEWEST_STACKED else id):
            members = list(alike)
            if len(members) < _FEWEST_STACKED:
                yield from members
                continue
            id_, instances = f"{members[0].id}/stack", [member.ops for member in members]
            inside = partial(self._runs, members, id_)
            yield Part(id_, "repeat", _ops(members), inside, instances=instances, members=members)

    def _symbols(self, ops: Sequence[Op], path: str) -> list[Part]:
        """The public functions, and then the rest, with each numerous kind in a box."""
        entries: list[Part] = []
        kinds: dict[str, list[Part]] = defaultdict(list)
        for op in ops:
            is_entry = isinstance(op, FunctionLike) and op.is_public and op.body.blocks
            (entries if is_entry else kinds[_WEIGHTS if holds_weight(op) else op.name]).append(self.part(op))
        parts = entries
        for name, members in kinds.items():
            if len(members) > (1 if name == _WEIGHTS else _MOST_OF_A_KIND):
                # Without its dialect, so that the box outlives a lowering.
                id_ = f"{path}/{name.partition('.')[2]}"
                id_ += f"-{len(parts)}" if any(part.id == id_ for part in parts) else ""
                parts.append(Part(id_, "symbols", _ops(members), partial(self._runs, members, id_)))
            else:
                parts += members
        return self._runs(parts, path)

    def _stretch(self, ops: Sequence[Op], path: str) -> list[Part]:
        parts: list[Part] = []
        done = 0
        seen: Counter[int] = Counter()
        for bounds in self._repeats(ops):
            instances = [ops[start:stop] for start, stop in pairwise(bounds)]
            seen[len(instances)] += 1
            id_ = f"{path}/x{len(instances)}-{seen[len(instances)]}"
            inside = partial(self._instances, instances, id_)
            parts += map(self.part, ops[done : bounds[0]])
            parts.append(Part(id_, "repeat", ops[bounds[0] : bounds[-1]], inside, instances=instances))
            done = bounds[-1]
        return self._runs(parts + list(map(self.part, ops[done:])), path)

    def _instances(self, instances: Sequence[Sequence[Op]], path: str) -> list[Part]:
        parts = []
        for number, ops in enumerate(instances, 1):
            id_ = f"{path}/{number}"
            whole = Part(id_, "instance", ops, partial(self._stretch, ops, id_), first=number)
            parts.append(whole if len(ops) > 1 else self.part(ops[0]))
        return self._runs(parts, path)

    def _repeats(self, ops: Sequence[Op]) -> Iterator[list[int]]:
        """Where each repeat's instances start, and the last stops. A ghost goes with the op before it."""
        if len(ops) <= _LONGEST_PLAIN:
            return
        places = [place for place, op in enumerate(ops) if not self._marks.is_ghost(op)]
        living = [ops[place] for place in places]
        places.append(len(ops))
        for repeat in find_repeats(list(map(self._structure, living)), partial(self._best_shift, living)):
            yield places[repeat.start : repeat.stop + 1 : repeat.period]

    def _structure(self, op: Op) -> Hashable:
        """Equal for ops that do the same, whatever their sizes and constants."""
        if op.regions:
            return tuple([inner.name for inner in op.walk() if Constant not in inner.traits])
        if kernel := self._kernels.launched_by(op):
            return kernel.structure
        return op.name, op.attributes.get("callee")

    def _best_shift(self, ops: Sequence[Op], repeat: Repeat) -> int:
        """Layers are joined by few values, so that is where to part them."""
        widths = self._crossings([[op] for op in ops[repeat.start : repeat.start + 3 * repeat.period]])
        return min(range(repeat.slack, -1, -1), key=lambda shift: widths[repeat.period + shift])

    def _runs(self, parts: list[Part], path: str, first: int = 1) -> list[Part]:
        """The parts, grouped if they are many. The largest repeats stay in sight between the groups."""
        if len(parts) <= _LONGEST_RUN:
            return parts
        repeats = (at for at, part in enumerate(parts) if part.kind == "repeat")
        landmarks = sorted(sorted(repeats, key=lambda at: -len(parts[at].ops))[:_MOST_LANDMARKS])
        fixed = sorted({0, len(parts), *landmarks, *(at + 1 for at in landmarks)})
        widths, size = self._crossings([part.ops for part in parts]), _group_size(len(parts))
        cuts = [cut for start, stop in pairwise(fixed) for cut in _cuts(widths, start, stop, size)]
        numbers = list(accumulate((len(part.ops) for part in parts), initial=first))
        grouped = []
        for index, (start, stop) in enumerate(pairwise([*cuts, len(parts)])):
            some, id_ = parts[start:stop], f"{path}/run{index}"
            inside = partial(self._runs, some, id_, numbers[start])
            run = Part(id_, "run", _ops(some), inside, first=numbers[start])
            grouped += [run] if len(some) >= _SHORTEST_RUN else some
        return grouped

    def _crossings(self, members: Sequence[Sequence[Op]]) -> list[int]:
        """For a cut before each member, how many of the ops before it are still needed after it."""
        places = {op: place for place, ops in enumerate(members) for op in ops}
        links = [
            (each.earlier, each.later)
            for each in dependencies(places, self._kernels)
            if each.kind == "memory"
        ]
        links += [(op, user) for op in places for result in op.results for user in result.users]
        last_uses: dict[Op, int] = {}
        for op, user in links:
            holder = user if user in places else next(filter(places.__contains__, user.ancestors()), None)
            if holder and op in places:
                last_uses[op] = max(last_uses.get(op, places[op]), places[holder])
        steps = [0] * (len(members) + 1)
        for op, last in last_uses.items():
            steps[places[op] + 1] += 1
            steps[last + 1] -= 1
        return list(accumulate(steps))


def _lasting_name(block: Block) -> str:
    """The block with a function's work goes by the function, so that a layer that was opened stays open."""
    owner = block.parent
    if isinstance(owner, _EXECUTIONS) and sum(isinstance(op, _EXECUTIONS) for op in owner.block.ops) == 1:
        return _lasting_name(owner.block)
    is_body = isinstance(owner, FunctionLike) and block is owner.body.entry
    name = owner.attributes.get("sym_name") if owner and is_body else None
    return _digest(name) if name else f"block{block.id}"


def _digest(*names: object) -> str:
    """An id that holds none of the user's text."""
    return "layer" + hashlib.blake2b(ascii(names).encode(), digest_size=6).hexdigest()


def _kin(group: Group) -> tuple[str, str] | None:
    """Equal for layers that differ only in numbers, as `h.0` and `h.1` do, but not `query` and `key`."""
    return group.layer and (re.sub(r"\d+", "", group.layer.name), group.layer.kind)


def _shapes(op: Op) -> list[Type]:
    return [type_ for type_ in op.result_types if isinstance(type_, ShapedType)]


def _cuts(widths: Sequence[int], start: int, stop: int, size: int) -> Iterator[int]:
    """Where runs of about `size` start: each at the narrowest place within a third of that."""
    yield start
    while stop - start > size * 3 // 2:
        aim = start + size
        start = min(range(aim - size // 3, aim + size // 3), key=lambda at: (widths[at], abs(at - aim)))
        yield start


def _group_size(count: int) -> int:
    return max(_GROUP_SIZE, math.ceil(count / _MOST_GROUPS))


def _ops(parts: Sequence[Part]) -> list[Op]:
    return [op for part in parts for op in part.ops]
