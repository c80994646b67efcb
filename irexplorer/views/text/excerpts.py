"""The parts of a long Python file that are worth showing."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Collection, Iterator
from typing import Final

_CONTEXT: Final = 2
_LONGEST_DOCSTRING: Final = 3

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def excerpts(text: str, marked: Collection[int]) -> list[range]:
    """The functions around the `marked` lines, each under its class's first line. Lines count from 0."""
    kept = {at for line in marked for at in range(line - _CONTEXT, line + _CONTEXT + 1)}
    for definition in _definitions(text):
        lines = _lines_of(definition)
        if any(line in lines for line in marked):
            kept.update(lines[:1] if isinstance(definition, ast.ClassDef) else _without_docstring(definition))
    kept &= set(range(text.count("\n") + 1))
    starts, stops = (sorted(at for at in kept if at + step not in kept) for step in (-1, 1))
    return [range(start, stop + 1) for start, stop in zip(starts, stops, strict=True)]


def _definitions(text: str) -> Iterator[_Definition]:
    """None, if the text is not Python after all."""
    try:
        with warnings.catch_warnings(action="ignore"):
            waiting: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    while waiting:
        statements = [each for each in ast.iter_child_nodes(waiting.pop()) if isinstance(each, ast.stmt)]
        yield from (each for each in statements if isinstance(each, _Definition))
        waiting += statements


def _without_docstring(function: _Definition) -> set[int]:
    docstring = _lines_of(function.body[0]) if ast.get_docstring(function) else range(0)
    return set(_lines_of(function)).difference(docstring if len(docstring) > _LONGEST_DOCSTRING else ())


def _lines_of(statement: ast.stmt) -> range:
    return range(statement.lineno - 1, statement.end_lineno or statement.lineno)
