"""Tab completes the names of passes on the line of an `opt` magic."""

from __future__ import annotations

import re
from typing import Any

from IPython.core import completer
from IPython.core.interactiveshell import InteractiveShell

from irexplorer.api.extending.own_steps import known_passes

_PASS_BEING_TYPED = re.compile(r"\s*%%?opt\s(?:.*[\s,(])?(-{0,2})([\w-]*)")


def complete_pass_names(shell: InteractiveShell) -> None:
    """Teach a shell to. Doing so twice changes nothing."""
    if not hasattr(completer, "context_matcher"):  # Before IPython 8.6.
        shell.set_hook("complete_command", _hook, re_key=r"\s*%%?opt\s")  # type: ignore[no-untyped-call]
    elif _matcher not in shell.Completer.custom_matchers:
        shell.Completer.custom_matchers.append(completer.context_matcher()(_matcher))


def _names_after(text: str) -> list[str]:
    typed = _PASS_BEING_TYPED.fullmatch(text)
    return [typed[1] + name for name in sorted(known_passes()) if name.startswith(typed[2])] if typed else []


def _matcher(context: completer.CompletionContext) -> completer.SimpleMatcherResult:
    names = _names_after(context.text_until_cursor)
    # A one-line `%opt` ends in a variable, so Python's own completions stay on offer there.
    alone = bool(names) and context.text_until_cursor.lstrip().startswith("%%")
    completions = [completer.SimpleCompletion(name, type="pass") for name in names]
    return {"completions": completions, "suppress": alone}


def _hook(_shell: InteractiveShell, event: Any) -> list[str]:
    return _names_after(event.text_until_cursor)
