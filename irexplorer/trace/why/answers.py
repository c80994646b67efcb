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
    is_granted: bool
    step: int
    pass_name: str
    rule: str
    op: Mention | None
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
    summary: str
    step: int | None
    """Where it happened, if it did."""
    reasons: list[Grounds]

    def __repr__(self) -> str:
        return "\n".join([self.summary, *map(str, self.reasons)])


class Answers(dict[str, Answer]):
    """The answers about an op or a pair, by question."""

    def __repr__(self) -> str:
        return "\n".join(map(repr, self.values()))

    def _repr_pretty_(self, printer: object, _: bool) -> None:
        # IPython would otherwise lay it out as any other dictionary.
        printer.text(repr(self))  # type: ignore[attr-defined]
