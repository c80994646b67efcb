"""When an op or an attribute comes into the program, and when it is gone."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from irexplorer.trace.steps import Step


class Sighting(NamedTuple):
    """Where some text comes and goes."""

    appears: Step | None
    """The first step that has it."""
    vanishes: Step | None
    """The first step after that which has none left."""


def sighting(presence: Iterable[tuple[Step, bool]]) -> Sighting:
    """Reads no further than it must."""
    steps = iter(presence)
    appears = next((step for step, is_there in steps if is_there), None)
    return Sighting(appears, next((step for step, is_there in steps if not is_there), None))


def whole_words(text: str) -> str:
    """A pattern by which `arith.add` does not find `arith.addf`, though `vector.` finds a whole dialect."""
    # The text goes first, since a pattern that starts with a literal is sought many times faster.
    escaped = re.escape(text)
    before = rf"(?<!\w{escaped})" if re.match(r"\w", text) else ""
    return escaped + before + (r"(?!\w|\.\w)" if re.match(r"\w", text[-1]) else "")
