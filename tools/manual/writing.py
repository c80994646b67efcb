"""Markdown, from docstrings and rows."""

import html
import inspect
import itertools
import re
import textwrap

_CODE = re.compile(r"(`[^`]*`)")


def prose(text):
    """One line of Markdown, in which only backticks have a meaning."""
    pieces = _CODE.split(" ".join(text.split()))
    pieces[::2] = [re.sub(r"([*_|\[\]])", r"\\\1", html.escape(each, quote=False)) for each in pieces[::2]]
    return "".join(pieces)


def summary(documented):
    return prose((inspect.getdoc(documented) or "").partition("\n\n")[0])


def fenced(text, language="text"):
    return f"```{language}\n{text.rstrip()}\n```\n"


def docstring(text):
    """Indented paragraphs and commands are examples. A line with `Label:` or `- item` begins an entry."""
    parts = []
    for is_example, paragraphs in itertools.groupby(
        text.split("\n\n"), lambda each: each.startswith(("  ", "irx "))
    ):
        if is_example:
            parts.append(fenced(textwrap.dedent("\n\n".join(paragraphs))))
        else:
            parts += [entry for paragraph in paragraphs for entry in _entries(paragraph)]
    return "\n".join(parts)


def _entries(paragraph):
    if re.match(r"\w+: +\S.*\n(\w+: |  )", paragraph):
        rows = (each.split(":", 1) for each in re.split(r"\n(?=\S)", paragraph))
        return [table(["Parameter", "Meaning"], [[f"`{name}`", prose(text)] for name, text in rows])]
    return [f"{prose(each)}\n" for each in re.split(r"\n(?=[A-Z][a-z ]+: |- |\d\. )", paragraph)]


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
