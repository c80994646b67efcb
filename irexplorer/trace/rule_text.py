"""What a reader is shown of a rule."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from irexplorer.frontends.locations import display_name


class RuleText(NamedTuple):
    """A rule typed at a bare prompt has no `file` and no `source`."""

    name: str
    explanation: str
    file: str
    line: int
    source: str


def rule_text(rule: Callable[..., Any]) -> RuleText:
    if isinstance(rule, StoredRule):
        return rule.text
    name, explanation = rule.__name__, inspect.getdoc(rule) or ""
    try:
        lines, first = inspect.getsourcelines(rule)
    except (OSError, TypeError):
        return RuleText(name, explanation, "", 0, "")
    file = Path(display_name(inspect.getfile(inspect.unwrap(rule)))).name
    return RuleText(name, explanation, file, first, textwrap.dedent("".join(lines)))


class StoredRule:
    """Stands for a rule or a pass in a trace that was read from a file, which has its words alone."""

    def __init__(self, text: RuleText) -> None:
        self.text = text
        self.__name__, self.__doc__ = text.name, text.explanation

    def __call__(self, *arguments: Any, **options: Any) -> None:
        raise TypeError(f"'{self.text.name}' was read from a file, and cannot run")
