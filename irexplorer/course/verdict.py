"""What a check says about an answer, as text and as HTML."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from html import escape
from typing import Final


class Outcome(Enum):
    CORRECT = "Correct"
    WRONG = "Not yet"
    BLANK = "Not answered"


_SIGNS: Final = {Outcome.CORRECT: "✓", Outcome.WRONG: "✗", Outcome.BLANK: "○"}
# Tints over the page's own colours suit a light theme and a dark one.
_COLOURS: Final = {Outcome.CORRECT: "#1a9e55", Outcome.WRONG: "#d9730d", Outcome.BLANK: "#8a8f98"}
_PLAIN_CELL: Final = "padding:1px 12px 1px 0;text-align:left;vertical-align:top;max-width:none"
_PLAIN_TEXT: Final = "margin:0;padding:0;background:none;white-space:pre;overflow-x:auto"


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is correct."""

    exercise: str
    outcome: Outcome
    message: str
    evidence: Mapping[str, str] = field(default_factory=dict)
    """Labelled texts, such as an input, what came out and what should have."""
    hint: str | None = None

    def __bool__(self) -> bool:
        return self.outcome is Outcome.CORRECT

    def __repr__(self) -> str:
        lines = [f"{self.outcome.value} ({self.exercise}). {self.message}"]
        width = max(map(len, self.evidence), default=0) + 2
        for label, text in self.evidence.items():
            lines.append(f"  {label:{width}}" + text.replace("\n", "\n  " + " " * width))
        return "\n".join([*lines, f"Hint: {self.hint}"] if self.hint else lines)

    def _repr_html_(self) -> str:
        colour = _COLOURS[self.outcome]
        parts = [f"<div><b>{_SIGNS[self.outcome]} {self.outcome.value}.</b> {_prose(self.message)}</div>"]
        if self.evidence:
            rows = "".join(_row(label, text) for label, text in self.evidence.items())
            parts.append(f'<table style="margin:6px 0;table-layout:auto;font-size:inherit">{rows}</table>')
        if self.hint:
            parts.append(f"<div><b>Hint.</b> {_prose(self.hint)}</div>")
        style = f"padding:8px 12px;border-left:3px solid {colour};background:{colour}18;line-height:1.5"
        # The last two classes keep MathJax away from dollar signs in a learner's text.
        return (
            f'<div class="irx-verdict tex2jax_ignore mathjax_ignore" style="{style}">{"".join(parts)}</div>'
        )


def _row(label: str, text: str) -> str:
    heading = f'<td style="{_PLAIN_CELL};opacity:.7;white-space:nowrap">{escape(label)}</td>'
    body = f'<td style="{_PLAIN_CELL}"><pre style="{_PLAIN_TEXT}">{escape(text)}</pre></td>'
    return f'<tr style="background:none">{heading}{body}</tr>'


def _prose(text: str) -> str:
    """Words between backticks are set as code."""
    pieces = escape(text).split("`")
    return "".join(f"<code>{piece}</code>" if place % 2 else piece for place, piece in enumerate(pieces))


class Wrong(Exception):
    """Raised by an exercise, to say what is amiss with an answer and what to think about."""

    def __init__(
        self, message: str, hint: str | None = None, evidence: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.hint, self.evidence = message, hint, evidence or {}


class Blank(Exception):
    """Raised by an exercise that finds its answer as it was handed out."""
