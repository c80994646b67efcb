"""Reads MLIR's textual pipelines, such as `builtin.module(inline, func.func(canonicalize, cse))`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, get_args, get_origin

from irexplorer.errors import did_you_mean
from irexplorer.ir import Op, Source
from irexplorer.ir.scanner import Scanner
from irexplorer.rewrite.passes import Pass, registered_passes
from irexplorer.rewrite.pipeline import Scope, Step, nested

_NAME = re.compile(r"-{0,2}([\w.][\w.-]*)")
_VALUE = re.compile(r"[^\s{}]+")


def parse_pipeline(source: Source | str) -> list[Step]:
    """Passes, separated by commas or spaces, each with or without leading dashes."""
    scanner = Scanner(Source(source, "<passes>") if isinstance(source, str) else source)
    steps = _steps(scanner, outermost=True)
    if not scanner.at_end:
        raise scanner.expected("the name of a pass")
    return steps


def _steps(scanner: Scanner, outermost: bool = False) -> list[Step]:
    steps = []
    while not (scanner.at_end or scanner.peek(")")):
        start, name = scanner.position, scanner.require(_NAME, "the name of a pass")[1]
        if scanner.accept("("):
            inner = scanner.nested(lambda: _steps(scanner))
            scanner.expect(")")
            steps += inner if outermost and name == "builtin.module" else nested(_children_named(name), inner)
        elif name in registered_passes:
            steps.append(Step(registered_passes[name], options=_options(scanner, registered_passes[name])))
        else:
            raise scanner.error(
                f"there is no pass named '{name}'", start, remedy=did_you_mean(name, registered_passes)
            )
        scanner.accept(",")
    return steps


def _children_named(name: str) -> Scope:
    def scope(root: Op) -> Iterable[Op]:
        return [op for op in root.children() if op.name == name or (name == "any" and op.regions)]

    return scope


def _options(scanner: Scanner, pass_: Pass) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if not scanner.accept("{"):
        return options
    known = {name.replace("_", "-"): parameter for name, parameter in pass_.options.items()}
    while not scanner.accept("}"):
        start, name = scanner.position, scanner.require(_NAME, "an option or '}'")[1]
        if name not in known:
            remedy = did_you_mean(name, known) or f"its options are: {', '.join(known) or 'none'}"
            raise scanner.error(f"{pass_.name} has no option '{name}'", start, remedy=remedy)
        text = "true"
        if scanner.accept("="):
            text = scanner.string() if scanner.peek('"') else scanner.require(_VALUE, "a value")[0]
        try:
            options[known[name].name] = _convert(text, known[name].annotation)
        except (KeyError, ValueError):
            raise scanner.error(f"'{text}' is not a valid value for '{name}'", start) from None
    return options


def _convert(text: str, kind: Any) -> Any:
    if kind is bool:
        return {"true": True, "1": True, "false": False, "0": False}[text]
    if get_origin(kind) in (tuple, list, Sequence):
        return tuple(_convert(item, get_args(kind)[0]) for item in text.split(","))
    return kind(text) if kind in (int, float) else text
