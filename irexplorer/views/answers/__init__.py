"""What the explorer's front end may ask about a trace. `extension/src/protocol/` has the types."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from typing import Any, Final

from irexplorer.errors import Error
from irexplorer.trace import Trace
from irexplorer.trace.dumps.steps import Dump
from irexplorer.trace.moment import Moment, moment_of
from irexplorer.views.answers.graphs import GraphAnswers
from irexplorer.views.answers.listings import ListingAnswers
from irexplorer.views.answers.performance import PerformanceAnswers
from irexplorer.views.answers.reasons import ReasonAnswers
from irexplorer.views.answers.sightings import SightingAnswers
from irexplorer.views.answers.values import ValueAnswers
from irexplorer.views.details import op_details, outline, step_details
from irexplorer.views.dumps import follower_of
from irexplorer.views.parts import is_part
from irexplorer.views.provenance import Provenance

_BEYOND_A_DUMP: Final = ("source", "source_files", "schedule", "units", "code", "memory", "run")


class Answers:
    """Answers in JSON's types. Each is bounded in size, however large the program."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self.follower = follower_of(trace)
        self.values = ValueAnswers(trace, self.follower)
        self._questions: dict[str, Callable[..., object]] = {
            "outline": lambda: outline(trace),
            "step_details": lambda **at: step_details(self._moment(at)),
            "op_details": lambda op, **at: op_details(self._moment(at).diff, op),
            "provenance": self._provenance,
            "values": self.values.values,
            "value_details": self.values.value_details,
            "first_nan": self.values.first_nan,
        }
        for kind in GraphAnswers, ListingAnswers, PerformanceAnswers, ReasonAnswers, SightingAnswers:
            topic = kind(trace, self.follower)
            # Each public method answers the question of its name.
            self._questions |= {name: getattr(topic, name) for name in dir(topic) if name[0] != "_"}

    def answer(self, name: str, query: Mapping[str, Any]) -> Any:
        return plain(self.as_objects(name, query))

    def as_objects(self, name: str, query: Mapping[str, Any]) -> Any:
        """An answer with its dataclasses and tuples still in it."""
        if name not in self._questions:
            raise Error(f"the explorer cannot answer '{name}'", remedy="reload the page")
        if isinstance(self._trace, Dump) and name in _BEYOND_A_DUMP:
            raise Error("a dump holds only the IR of its steps", remedy="look at the graph or the text")
        if query.get("within") is not None:
            query = {**query, "within": self._part_at(query)}
        return self._questions[name](**query)

    def _part_at(self, query: Mapping[str, Any]) -> int | None:
        """What stands for the picked function or executable, which each lowering replaces by a new op."""
        moment = self._moment({name: query.get(name) for name in ("step", "rewrite", "since")})
        ops, picked = moment.diff.after.ops, query["within"]
        heirs = [picked] if picked in ops else sorted(self.follower.ops_at(picked, moment.position))
        return next((op for op in heirs if op in ops and is_part(ops[op])), None)

    def _moment(self, at: Mapping[str, Any]) -> Moment:
        return moment_of(self._trace, **at)

    def _provenance(self, selection: int, line: int | None = None, **at: Any) -> Provenance | None:
        moment = self._moment(at)
        return self.follower.provenance(selection, moment.diff, moment.position, line)


def plain(value: Any) -> Any:
    """Dataclasses and tuples as JSON's types."""
    # `dataclasses.asdict` copies every leaf deeply, which takes longer than making the answer did.
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return {name: plain(item) for name, item in vars(value).items()} if is_dataclass(value) else value
