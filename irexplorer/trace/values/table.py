"""The summaries of all that one run of a step computed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Final

import numpy as np

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error, did_you_mean
from irexplorer.interpreter.strided import Array
from irexplorer.ir import Module, Op, Value
from irexplorer.trace.inputs import Inputs
from irexplorer.trace.snapshot import Snapshot
from irexplorer.trace.steps import Trace
from irexplorer.trace.values.summary import Summary, add_trip, summary_of
from irexplorer.trace.values.watching import Event, Place, Sighting, Stop, Watch

_MOST_ROWS: Final = 40


class NoSuchValue(Error, KeyError):
    """A run was asked for a value that it did not compute."""

    __str__ = Error.__str__


def summarise(watch: Watch, summaries: dict[Place, Summary]) -> None:
    """Fill in `summaries` as the run goes, so that they outlast an error."""

    def listen(event: Event) -> None:
        for each in event.made:
            known = summaries.get(each.place)
            if known and known.dtype == each.array.dtype:
                add_trip(known, each.array, each.has_lanes)
            elif known is None:
                summaries[each.place] = summary_of(each.array, each.has_lanes)

    watch.run(listen)


def fetch(watch: Watch, place: Place, trip: int) -> Sighting:
    """Run as far as one trip of one value, and give a copy of it."""
    trips, found = iter(range(trip, -1, -1)), []

    def listen(event: Event) -> None:
        for each in event.made:
            if each.place == place and next(trips) == 0:
                found.append(each._replace(array=np.array(each.array)))
                raise Stop

    try:
        watch.run(listen)
    except Stop:
        if not found:
            raise
    if not found:
        raise Error("the value was not computed this time", cause="the program does not always run alike")
    return found[0]


class Values(Mapping[str, Summary]):
    """What a step computed on some arguments: a summary of each value, by its name in `step.text`.

    Outside the function that was called, a name begins with its function's, as in `"@helper/%3"`.
    An op, a value or the id of either also serves as a key.
    """

    def __init__(self, trace: Trace, module: Module, inputs: Inputs) -> None:
        self._trace, self._module, self._inputs = trace, module, inputs
        self._summaries: dict[Place, Summary] = {}
        self.error: Error | None = None
        """What stopped the run, if anything did. The values before it are kept."""
        try:
            summarise(Watch(trace, module, inputs), self._summaries)
        except Error as error:
            self.error = error

    def __getitem__(self, key: str | int | Op | Value) -> Summary:
        return self._summaries[self._place(key)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def array(self, key: str | int | Op | Value, trip: int = -1) -> Array:
        """The elements, for which the step runs again. In a kernel, a first axis may count workgroups."""
        trips = self[key].trips
        if not (isinstance(trip, int) and -trips <= trip < trips):
            raise Error(f"the value has no trip {trip!r}", remedy=f"give a number from 0 to {trips - 1}")
        return fetch(Watch(self._trace, self._module, self._inputs), self._place(key), trip % trips).array

    def __repr__(self) -> str:
        names = sorted(self, key=lambda name: name.startswith("@"))[:_MOST_ROWS]
        width = max((len(name) for name in names if not name.startswith("@")), default=0)
        lines = [f"Values of @{self._inputs.function} on {self._inputs.origin}"]
        lines += [f"{name:{width}}  {self[name]}" for name in names]
        lines += [f"and {len(self) - len(names):,} more"] if len(self) > len(names) else []
        return "\n".join(lines + ([f"The run stopped: {self.error}"] if self.error else []))

    def _place(self, key: str | int | Op | Value) -> Place:
        if isinstance(key, str) and key in self._places:
            return self._places[key]
        holder = self._holders.get(key if isinstance(key, int) else getattr(key, "id", -1))
        ids = [holder.id, *(each.id for each in getattr(holder, "results", ()))] if holder else []
        if place := next((Place(id_) for id_ in ids if Place(id_) in self._summaries), None):
            return place
        remedy = did_you_mean(key, self) if isinstance(key, str) else None
        raise NoSuchValue(f"this run has no value {key!r}", remedy=remedy or "list(values) has their names")

    @cached_property
    def _holders(self) -> dict[int, Op | Value]:
        return {each.id: each for op in self._module.walk() for each in holders_of(op)}

    @cached_property
    def _places(self) -> dict[str, Place]:
        names = Snapshot(self._module).names
        places: dict[str, Place] = {}
        for place in self._summaries:
            holder = self._holders[place.id]
            name = self._prefix(holder) + (holder.name if isinstance(holder, Op) else names[holder])
            # Ops have no names of their own, and sibling regions use the same ones for their values.
            numbered = (f"{name} ({number})" for number in range(2, len(self._summaries) + 2))
            places[name if name not in places else next(n for n in numbered if n not in places)] = place
        return places

    def _prefix(self, holder: Op | Value) -> str:
        op = holder if isinstance(holder, Op) else holder.producer or holder.block.parent
        function = (
            next((each for each in op.ancestors() if isinstance(each, FunctionLike)), None) if op else None
        )
        name = function.sym_name if function else "initializer"
        return "" if name == self._inputs.function else f"@{name}/"


def holders_of(op: Op) -> list[Op | Value]:
    """What may have a summary: the op, for what it writes; its results; and the arguments of its blocks."""
    blocks = (block for region in op.regions for block in region.blocks)
    return [op, *op.results, *(argument for block in blocks for argument in block.arguments)]
