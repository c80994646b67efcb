"""An edit as Python that makes the same branch again."""

from __future__ import annotations

from difflib import SequenceMatcher
from typing import Final

from IPython.core.getipython import get_ipython

from irexplorer.api.exploring.branches import Fork
from irexplorer.api.exploring.tracing import ProgramTrace
from irexplorer.api.options import Options
from irexplorer.trace import Step, Trace

_CONTEXTS: Final = (0, 1, 2, 4, 8, 16)
_LONGEST_INPUT: Final = 20_000


def cell_of(fork: Fork) -> str:
    """The edit, after those that it builds on, starting from a trace that the notebook has a name for."""
    forks = [fork]
    while isinstance(trace := forks[0].draft.step.trace, ProgramTrace) and trace._fork:
        forks.insert(0, trace._fork)
    name = _variable_of(trace)
    lines = [] if name else [f"original = {_made_again(trace)}"]
    for each in forks:
        lines.append(f"branch = {_call(name or 'original', each)}")
        name = "branch"
    return "\n".join(["import irexplorer as ix", "", *lines, "ix.explore(branch)", ""])


def _variable_of(trace: Trace) -> str | None:
    shell = get_ipython()
    names = (name for name, value in (shell.user_ns if shell else {}).items() if value is trace)
    return next((name for name in names if not name.startswith("_") and name != "branch"), None)


def _made_again(trace: Trace) -> str:
    """From the text of its input, if that is short and went through the usual passes."""
    is_usual = isinstance(trace, ProgramTrace) and trace[-1].phase and not trace._options.pipeline
    if not (isinstance(trace, ProgramTrace) and is_usual and len(text := trace[0].text) <= _LONGEST_INPUT):
        return "ix.trace(...)  # Put the program and the options that you explored here."
    defaults = Options().as_json()
    options = [
        f"{name}={value!r}" for name, value in trace._options.as_json().items() if value != defaults[name]
    ]
    return f"ix.trace({', '.join([_literal(text), *options])})"


def _call(trace: str, fork: Fork) -> str:
    draft = fork.draft
    if (replacements := _replacements(fork)) is None:
        change = _literal(fork.text)
    else:
        pairs = (f"    {_literal(old)}:\n    {_literal(new)},\n" for old, new in replacements.items())
        change = f"{{\n{''.join(pairs)}}}"
    within = "" if draft.within is None else f", within={draft.within!r}"
    return f"{trace}[{_key(draft.step)!r}].edit({change}{within})"


def _key(step: Step) -> int | str:
    """A name outlasts a number, but it stands only for the pass's first run."""
    return step.name if step.trace[step.name] is step else step.index


def _replacements(fork: Fork) -> dict[str, str] | None:
    """The changed lines, with as few lines around them as will tell them from all others."""
    old, new = fork.draft.text.splitlines(keepends=True), fork.text.splitlines(keepends=True)
    for context in _CONTEXTS:
        hunks = SequenceMatcher(a=old, b=new).get_grouped_opcodes(context)
        replacements = dict(
            _trimmed("".join(old[hunk[0][1] : hunk[-1][2]]), "".join(new[hunk[0][3] : hunk[-1][4]]))
            for hunk in hunks
        )
        if all(replacements) and fork.draft.replaced(replacements) == fork.text:
            return replacements
    return None


def _trimmed(old: str, new: str) -> tuple[str, str]:
    """Without the indentation and the line end that both have."""
    indent = min(len(text) - len(text.lstrip(" ")) for text in (old, new))
    end = -1 if old.endswith("\n") and new.endswith("\n") else None
    return old[indent:end], new[indent:end]


def _literal(text: str) -> str:
    is_plain = text.replace("\n", "").isprintable() and "'''" not in text and not text.endswith(("'", "\\"))
    return f"r'''{text}'''" if "\n" in text and is_plain else repr(text)
