"""What the explorer says of a selected op at any step: what stands for it there, and how it got there."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from irexplorer.dialects import linalg
from irexplorer.ir import Constant, Terminator
from irexplorer.trace import Diff, Trace
from irexplorer.trace.lineage import Lineage
from irexplorer.views import labels
from irexplorer.views.text.source import Origin, SourceText


@dataclass(frozen=True)
class Stage:
    """A step at which the op became something else. No `ops` means that nothing is left of it."""

    step: int
    ops: str


@dataclass(frozen=True)
class Provenance:
    name: str
    """Of the selected op itself."""
    ops: list[int]
    """The ops that stand for it in the step on show, and for the rest of a line that was chosen."""
    count: int
    """How many stand for it alone, taking a loop nest and its body as one."""
    subject: int | None
    """The one to describe."""
    origin: Origin | None
    """Its lines and layers in the source."""
    history: list[Stage]


class Follower:
    """Follows selections through one trace. The journal is read when the first one is made."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._stages = lru_cache(maxsize=2)(self._stages)  # type: ignore[method-assign]
        self.ops_at = lru_cache(maxsize=4)(self.ops_at)  # type: ignore[method-assign]
        self._made_at = lru_cache(maxsize=4)(self._made_at)  # type: ignore[method-assign]

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self._trace)

    @cached_property
    def source(self) -> SourceText:
        return SourceText(self._trace[0].module)

    def ops_at(self, selection: int | None, position: int) -> set[int]:
        return set() if selection is None else self.lineage.follow(selection, position)

    def lit_at(self, selection: int | None, line: int | None, position: int) -> set[int]:
        """What stands for the selection, and for all that a line of the source made."""
        ops = self.ops_at(selection, position)
        return ops if line is None else ops | self._made_at(line, position)

    def _made_at(self, line: int, position: int) -> set[int]:
        return self.lineage.follow_all(self.source.made_by(line), position)

    def provenance(
        self, selection: int, diff: Diff, position: int, line: int | None = None
    ) -> Provenance | None:
        """As of `diff`, which ends at `position`; or `None`, if the trace never had such an op."""
        if selection not in self.lineage.kinds:
            return None
        ops = sorted(self.ops_at(selection, position) & diff.after.ops.keys())
        subject: int | None = selection
        if selection not in diff.after.ops and selection not in diff.before.ops:
            subject = max(reversed(ops), key=lambda op: len(diff.after.ops[op].regions), default=None)
        origin = self.source.origin(self.ops_at(selection, 0))
        name, count = self.lineage.kinds[selection].name, len(set(map(self.formula_of, ops)))
        lit = sorted(self.lit_at(selection, line, position) & diff.after.ops.keys())
        return Provenance(name, lit, count, subject, origin, self._stages(selection))

    def formula_of(self, op: int) -> int:
        """The op in whose formula this one is written, or else itself."""
        parent = self.lineage.parent(op)
        return (
            parent if parent is not None and issubclass(self.lineage.kinds[parent], linalg.Structured) else op
        )

    def does_work(self, op: int) -> bool:
        """Whether an op is worth naming in a history, unlike the slices and indices around it."""
        kind = self.lineage.kinds[op]
        is_plumbing = kind.name.startswith(("tensor.", "memref.", "affine.", "vector.transfer_"))
        return not (is_plumbing or kind.traits & {Constant, Terminator})

    def _stages(self, selection: int) -> list[Stage]:
        history = self.lineage.history(selection, [step.position for step in self._trace])
        stages: list[Stage] = []
        for index, (previous, shown) in enumerate(pairwise([set(), *map(self._worth_naming, history)])):
            is_alike = self._tally(shown) == self._tally(previous)
            # Like for like is worth a stage only if other ops were taken in.
            if shown == previous or (is_alike and self._origins(shown, index) <= previous):
                continue
            words = f"{'fused into ' if is_alike else ''}{self._tally(shown)}"
            if not stages or stages[-1].ops != words:
                stages.append(Stage(index, words))
        return stages

    def _worth_naming(self, ops: Collection[int]) -> set[int]:
        whole = set(map(self.formula_of, ops))
        return set(filter(self.does_work, whole)) or whole

    def _origins(self, ops: Collection[int], step: int) -> set[int]:
        span = self._trace[step - 1].position, self._trace[step].position
        return self._worth_naming([origin for op in ops for origin in self.lineage.origins(op, *span)])

    def _tally(self, ops: Collection[int]) -> str:
        return labels.tally((self.lineage.kinds[op].name for op in sorted(ops)), most=3)
