"""Find the first op whose result has a NaN that its operands did not.

An element-wise op is judged element by element, and any other by its operands as a whole. A NaN that is
written in the program is no excuse: the op that first mixes it into data is the one to blame. Infinities are
followed too, but only so as to say where one came from if it leads to a NaN. A mask of -inf is no fault.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from irexplorer.dialects import linalg, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Module, Op, Parameter, Symbols, Value
from irexplorer.ir.diagnostic import Diagnostic, written_at
from irexplorer.ir.origin import layer_name
from irexplorer.trace.inputs import Inputs
from irexplorer.trace.snapshot import Snapshot
from irexplorer.trace.values.culprits import Culprit, aligned, culprit_of
from irexplorer.trace.values.elements import is_inexact, nans
from irexplorer.trace.values.watching import Event, Sighting, Watch

_MOST_LATER: Final = 3
_SPREADING: Final = (".broadcast", "broadcast_in_dim", ".splat", ".fill")


@dataclass(frozen=True, repr=False)
class FirstNaN:
    """Where a run's first NaN came from. Printed, it is the whole story, with the source line."""

    op: int
    """The id of the op, which can be assigned to `explorer.selection`."""
    name: str
    """The op's name."""
    source: str | None
    """As `file:line:column`."""
    index: tuple[int, ...]
    """The element. In a kernel, it is one of a tile."""
    operands: tuple[str, ...]
    """What each operand held there, in words."""
    notes: tuple[str, ...]
    """What else there is to say, such as where an infinity came from."""
    _headline: str
    _excerpt: tuple[str, ...]
    layer: str | None = None
    """The layer of the model that the op was made in."""

    def __repr__(self) -> str:
        place = f"{self.source}: " if self.source else ""
        facts = [f"  {each}" for each in self.operands]
        return "\n".join([place + self._headline, *self._excerpt, *facts, *self.notes])


class _Infinity(NamedTuple):
    """The op that made an infinity from finite numbers, or the constant or argument that brought it."""

    maker: Op | Value
    is_computed: bool


def find_first_nan(watch: Watch, module: Module, inputs: Inputs) -> FirstNaN | None:
    """If the run fails before it has made a NaN, its error is raised."""
    search = _Search()
    try:
        results = watch.run(search.listen)
        is_returned = any(is_inexact(each) and nans(each).any() for each in results)
        ending = [] if is_returned else ["No NaN reaches the results, so this one may do no harm."]
    except Error as error:
        if not search.first:
            raise
        is_returned, ending = False, [f"Later the run stopped: {error.message}."]
    given = [(at, int(nans(each).sum())) for at, each in enumerate(inputs.arguments) if is_inexact(each)]
    notes = [f"Argument {at} already holds {_counted(count)}." for at, count in given if count]
    if search.first:
        return search.report(search.first, "makes the first NaN", Snapshot(module).names, notes + ending)
    if search.bearer and (notes or is_returned):
        if weight := _weight_in(search.bearer.op):
            notes = [*notes, f"No op makes one: it is in the weight {weight!r}."]
        notes = notes or ["No op makes one: it is a constant, or was stored in a global."]
        return search.report(
            search.bearer, "is the first to pass on a NaN", Snapshot(module).names, notes + ending
        )
    return None


class _Search:
    def __init__(self) -> None:
        self.first: Culprit | None = None
        self.bearer: Culprit | None = None
        """The first op with a NaN in its result, for when no op makes one."""
        self._later: dict[Op, None] = {}
        self._literals: dict[Value | Op, Op] = {}
        """Constants and weights that are not finite, and their broadcasts, each with its first op."""
        self._infinities: dict[Value | Op, _Infinity] = {}
        self._first_overflow: Op | None = None
        self._trips: dict[Op, int] = {}

    def listen(self, event: Event) -> None:
        op = event.op
        if op:
            self._trips[op] = self._trips.get(op, 0) + 1
        for made in event.made:
            if not is_inexact(made.array) or np.isfinite(made.array).all():
                continue
            operands = event.read() if event.read else None
            if op and operands is not None and self._is_literal(op):
                self._literals[made.holder] = self._literals[op.operands[0]] if op.operands else op
            if not self.first and np.isinf(made.array).any():
                self._follow_infinity(op, made, operands)
            if op and (found := nans(made.array)).any():
                self._judge(op, made, found, operands)

    def _is_literal(self, op: Op) -> bool:
        is_spread = op.name.endswith(_SPREADING) or _only_copies(op)
        return not op.operands or (is_spread and op.operands[0] in self._literals)

    def _judge(self, op: Op, made: Sighting, found: Array, operands: list[Sighting] | None) -> None:
        trip = self._trips[op] - 1
        self.bearer = self.bearer or culprit_of(op, made, found, operands or [], trip)
        if operands is None or made.holder in self._literals:
            return
        computed = [each for each in operands if each.holder not in self._literals]
        new = _unexplained(op, made, found, computed, nans)
        if not new.any():
            return
        if self.first:
            self._later[op] = None
        else:
            self.first = culprit_of(op, made, new, operands, trip)

    def _follow_infinity(self, op: Op | None, made: Sighting, operands: list[Sighting] | None) -> None:
        if op is None or operands is None:
            if _is_input(made.holder):
                self._infinities[made.holder] = _Infinity(made.holder, is_computed=False)
        elif not operands:
            self._infinities[made.holder] = _Infinity(op, is_computed=False)
        elif (new := _unexplained(op, made, np.isinf(made.array), operands, np.isinf)).any():
            maker = culprit_of(op, made, new, operands, test=np.isinf).op
            self._infinities[made.holder] = _Infinity(maker, is_computed=True)
            self._first_overflow = self._first_overflow or maker
        elif origin := self._origin([each.holder for each in operands]):
            self._infinities[made.holder] = origin

    def _origin(self, holders: Sequence[Value | Op]) -> _Infinity | None:
        known = [self._infinities[each] for each in holders if each in self._infinities]
        return max(known, key=lambda each: each.is_computed, default=None)

    def report(self, culprit: Culprit, deed: str, names: Mapping[Value, str], notes: list[str]) -> FirstNaN:
        op = culprit.op
        where = f", at {list(culprit.element)}" if culprit.element else ""
        where += f" on trip {culprit.trip}" if self._trips[culprit.whole] > 1 else ""
        operands = tuple(f"{names.get(each.value, 'operand')}{each.words}" for each in culprit.operands)
        infinite = [each.source for each in culprit.operands if each.is_infinite]
        story = self._about_infinity(culprit, infinite, names) if infinite else []
        bearers = (each.source for each in culprit.operands if each.has_nan)
        if literal := next(filter(None, map(self._literals.get, bearers)), None):
            weight = _weight_in(literal)
            place = f"in the weight {weight!r}" if weight else "written in the program, as a constant"
            story.append(f"That NaN is {place}.")
        if not op.results:
            story.append("The kernel is machine code by now. An earlier step tells which of its ops it is.")
        others = [each for each in self._later if each is not culprit.whole]
        if places := list(dict.fromkeys(map(_described, others))):
            more = f", and {len(places) - _MOST_LATER} more" if len(places) > _MOST_LATER else ""
            notes = [*notes, f"NaNs are also made later by {', '.join(places[:_MOST_LATER])}{more}."]
        name = _name(op)
        excerpt = tuple(Diagnostic(op.location, "").headline()[1:])
        headline = f"{name} {deed}{where}"
        return FirstNaN(
            op.id,
            name,
            written_at(op.location),
            culprit.element,
            operands,
            (*story, *notes),
            headline,
            excerpt,
            layer_name(op.location),
        )

    def _about_infinity(
        self, culprit: Culprit, infinite: Sequence[Value], names: Mapping[Value, str]
    ) -> list[str]:
        match _Infinity(culprit.overflow, True) if culprit.overflow else self._origin(infinite):
            case _Infinity(Op() as maker, True):
                return [f"The infinity came from {_described(maker)}, whose operands were finite."]
            case _Infinity(Op() as maker, False) if weight := _weight_in(maker):
                return [f"The infinity is in the weight {weight!r}."]
            case _Infinity(Op() as maker, False):
                return [f"The infinity is a constant, as in a mask: {_described(maker)}."]
            case _Infinity(Value() as argument, _):
                return [f"The infinity was already in the argument {names[argument]}."]
        # It came through memory, a call or a loop, where it is not followed.
        if self._first_overflow:
            return [f"The first op to make an infinity was {_described(self._first_overflow)}."]
        return ["No op made the infinity: it was an argument or a constant."]


def _unexplained(
    op: Op, made: Sighting, found: Array, operands: Sequence[Sighting], test: Callable[[Array], Array]
) -> Array:
    """Those of the `found` elements for which no operand passes the same test."""
    for each in operands:
        if is_inexact(each.array) and (suspect := each._replace(array=test(each.array))).array.any():
            in_place = aligned(op, suspect, made)
            found = found & (False if in_place is None else ~in_place)
    return found


def _is_input(holder: Value | Op) -> bool:
    """Whether it is an argument that the caller gave, and not one of a kernel or a private function."""
    function = holder.block.parent if isinstance(holder, Value) and holder.producer is None else None
    return isinstance(function, FunctionLike) and function.is_public and len(list(function.ancestors())) == 2


def _weight_in(op: Op) -> str | None:
    """The name of the weight that an op loads, if it does."""
    variable = Symbols().find(op, op.variable) if isinstance(op, util.GlobalLoad) else None
    held = variable.attributes.get("initial_value") if variable else None
    return held.key if isinstance(held, Parameter) else None


def _only_copies(op: Op) -> bool:
    return isinstance(op, linalg.Structured) and len(op.scalar_body.ops) == 1


def _counted(count: int) -> str:
    return "a NaN" if count == 1 else f"{count:,} NaNs"


def _name(op: Op) -> str:
    """In the vm every command is a call, so the callee tells more."""
    return str(op.attributes["callee"].leaf) if op.name.startswith("vm.call") else op.name


def _described(op: Op) -> str:
    source, layer = written_at(op.location), layer_name(op.location)
    name = f"{_name(op)} in {layer}" if layer else _name(op)
    return f"{name} on line {source.split(':')[-2]}" if source else name
