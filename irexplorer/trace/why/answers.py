"""What `trace.why` gives. The explorer is sent the same."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Mention:
    """An op that a reason speaks of, with a step that has it."""

    id: int
    name: str
    step: int
    origin: str
    """The ops of the input that it comes from, in words."""

    def __str__(self) -> str:
        return f"{self.name}, from {self.origin}" if self.origin else self.name


@dataclass(frozen=True)
class Grounds:
    """One thing that one rule said. In `text`, "it" is `op`."""

    text: str
    """The reason, in the deciding code's own words."""
    is_granted: bool
    """Whether they are for, and not against."""
    step: int
    """The index of the step that said so."""
    pass_name: str
    """That step's pass."""
    rule: str
    """The rule or function that said so."""
    op: Mention | None
    """The op that it was said of, with its `id`, its `name` and a `step` that holds it."""
    obstacle: Mention | None
    """The op that stood in the way, or that settled the matter."""

    def __str__(self) -> str:
        lines = [f"- {self.text}"]
        lines += [f"    said of {self.op}"] if self.op else []
        lines += [f"    because of {self.obstacle}"] if self.obstacle else []
        return "\n".join([*lines, f"    by {self.rule}, in step {self.step} ({self.pass_name})"])


@dataclass(frozen=True, repr=False)
class Answer:
    """Whether one thing happened, and why. `happened` is `None` if the trace does not tell."""

    question: str
    happened: bool | None
    """False also if only part of the op got it. None if no pass recorded a decision."""
    summary: str
    """One sentence."""
    step: int | None
    """Where it happened, if it did."""
    reasons: list[Grounds]
    """Up to eight different ones, in the order of the passes."""

    def __repr__(self) -> str:
        return "\n".join([self.summary, *map(str, self.reasons)])


class Answers(dict[str, Answer]):
    """The answers about an op or a pair, by question."""

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))

    def _repr_pretty_(self, printer: object, _: bool) -> None:
        # IPython would otherwise lay it out as any other dictionary.
        printer.text(repr(self))  # type: ignore[attr-defined]
