"""Put steps into a pipeline, and take steps out, while every other step keeps its position.

Users keep the text of steps, which names the last one run. So a new step is named after the original step
ahead of it, as in `flow/cse+my-pass`, and a pipeline that lacks it can still tell where its text resumes.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from irexplorer.errors import Error, did_you_mean
from irexplorer.rewrite.pipeline import INSERTED, Pipeline, Step


class PipelineEditor:
    """A place is a phase, a pass's name or a step's position, always of the pipeline as it first was."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._original = pipeline, list(pipeline.steps)
        self._before: dict[int, list[Step]] = defaultdict(list)
        self._after: dict[int, list[Step]] = defaultdict(list)
        self._instead: dict[int, list[Step]] = {}

    def insert_before(self, place: str, steps: Sequence[Step]) -> None:
        self._before[self._find(place)[0]] += _explained(steps, f"before {place}")

    def insert_after(self, place: str, steps: Sequence[Step]) -> None:
        index = self._find(place)[-1 if place in self._pipeline.phases else 0]
        self._after[index] += _explained(steps, f"after {place}")

    def replace(self, place: str, steps: Sequence[Step]) -> list[Step]:
        """Run `steps`, which may be none, for each original step at this place. It gives those."""
        if place in self._pipeline.phases:
            raise Error(f"'{place}' is a whole phase", remedy="replace or turn off its passes one by one")
        found = self._find(place)
        for index in found:
            if index in self._instead:
                raise Error(f"'{self._original[index].position}' is replaced or turned off twice")
            self._instead[index] = _explained(steps, f"in the place of {place}")
        return [self._original[index] for index in found]

    def finish(self) -> None:
        """Change the pipeline. A step that is taken out stays in its list, since a text may name it."""
        steps: list[Step] = []
        differences: dict[str, None] = {}
        runs: Counter[str] = Counter()

        def add(new: Sequence[Step], after: str, phase: str) -> None:
            for step in new:
                runs[name := f"{after}{INSERTED}{step.name}"] += 1
                position = name if runs[name] == 1 else f"{name}#{runs[name]}"
                steps.append(replace(step, phase=phase, position=position))
                differences[f"'{step.name}' was put in"] = None

        previous = "start"
        for index, step in enumerate(self._original):
            stand_ins = self._instead.get(index, [])
            # Only the last of its stand-ins may claim that the step's work is done.
            add([*self._before[index], *stand_ins[:-1]], previous, step.phase)
            steps.append(replace(step, differences=tuple(differences)))
            if index in self._instead:
                self._pipeline.turned_off.add(step.position)
                differences[f"'{step.name}' is turned off"] = None
            add([*stand_ins[-1:], *self._after[index]], step.position, step.phase)
            previous = step.position
        self._pipeline.steps = steps

    def _find(self, place: str) -> list[int]:
        names = [(step.phase, step.name, step.position) for step in self._original]
        if found := [index for index, own in enumerate(names) if place in own]:
            return found
        remedy = did_you_mean(place, {name for own in names for name in own})
        raise Error(
            f"the default pipeline has no phase or pass named '{place}'",
            remedy=remedy or f"name a step of a trace, or one of {', '.join(self._pipeline.phases)}",
        )


def _explained(steps: Sequence[Step], where: str) -> list[Step]:
    return [replace(step, why=f"you put it {where}") for step in steps]
