"""How a function is called from Python: the names and the nesting of its arguments, and of its results.

A function in the IR takes and gives flat lists of tensors. Its attribute `irexplorer.convention` says where
each belongs, in Python's syntax, with `_0` for the first:

    v1:call(arguments={'params': {'w': _0}, 'x': _1}, keywords={'train': False}, results=(_0, _1))

The text is parsed and never evaluated. docs/files.md has its grammar.
"""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final

from irexplorer.errors import Error, did_you_mean
from irexplorer.runtime.calling.fixed_values import Fixed, FixedObject
from irexplorer.runtime.calling.nesting import Branch, Slot, Tree, collect, slots

CONVENTION: Final = "irexplorer.convention"
_VERSION: Final = "v1:"


@dataclass(frozen=True)
class Convention:
    """`arguments` may be passed by position or by name, and `keywords` only by name."""

    arguments: tuple[tuple[str, Tree], ...]
    keywords: tuple[tuple[str, Tree], ...]
    results: Tree

    @cached_property
    def inputs(self) -> list[tuple[Slot, str]]:
        """The slot and the path of each of the function's parameters."""
        found = [each for name, tree in self._trees.items() for each in slots(tree, name)]
        return sorted(found, key=lambda each: each[0].number)

    @cached_property
    def narrowed(self) -> list[tuple[Slot, str]]:
        """Those that also take a wider dtype."""
        return [(slot, path) for slot, path in self.inputs if slot.wide]

    @cached_property
    def _trees(self) -> dict[str, Tree]:
        return dict(self.arguments + self.keywords)

    def fits(self, parameter_count: int, result_count: int) -> bool:
        """Whether it speaks of each parameter once, and of each result."""
        parameters, results = (
            [slot.number for slot, _ in each] for each in (self.inputs, slots(self.results))
        )
        return parameters == list(range(parameter_count)) and set(results) == set(range(result_count))

    def flatten(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> list[Any]:
        """What a call gives for each parameter. An argument that holds no array may be left out."""
        if len(arguments) > len(self.arguments):
            wanted = len(self.arguments)
            raise self._misfit(
                f"takes {wanted} argument{'s' * (wanted != 1)} by position, but was given {len(arguments)}"
            )
        given = {name: value for (name, _), value in zip(self.arguments, arguments, strict=False)}
        for name, value in keywords.items():
            if name in given:
                raise self._misfit(f"was given '{name}' twice")
            if name not in self._trees:
                remedy = did_you_mean(name, self._trees) or f"compile it with kwargs={{{name!r}: ...}}"
                raise self._misfit(f"has no argument named '{name}'", remedy)
            given[name] = value
        arrays: list[Any] = [None] * len(self.inputs)
        for name, tree in self._trees.items():
            if name in given:
                collect(tree, given[name], name, arrays)
            elif any(slots(tree)):
                raise self._misfit(f"was not given '{name}'")
        return arrays

    def _misfit(self, complaint: str, remedy: str | None = None) -> Error:
        names = [name for name, _ in self.arguments] + [f"{name}=..." for name, _ in self.keywords]
        return Error(
            f"the program {complaint}", cause=f"it is called with ({', '.join(names)})", remedy=remedy
        )

    def __str__(self) -> str:
        arguments, keywords, results = _items(self.arguments), _items(self.keywords), _text(self.results)
        return f"{_VERSION}call(arguments={arguments}, keywords={keywords}, results={results})"

    @staticmethod
    def parse(text: object) -> Convention:
        if isinstance(text, str) and text.startswith(_VERSION):
            try:
                return _convention(ast.parse(text.removeprefix(_VERSION), mode="eval").body)
            except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
                pass
        raise Error(
            f"{CONVENTION} cannot be read",
            cause="it was edited, or comes from a newer release",
            remedy="remove the attribute, and pass the arrays one by one",
        )


def _text(tree: Tree) -> str:
    match tree:
        case Slot(number, wide):
            return f"narrowed(_{number}, {wide!r})" if wide else f"_{number}"
        case Fixed(value):
            return repr(value)
        case FixedObject(text, ordinal):
            return f"fixed({text!r}, {ordinal})"
    if tree.kind in ("tuple", "list"):
        items = ", ".join(map(_text, tree.children))
        return f"[{items}]" if tree.kind == "list" else f"({items}{',' * (len(tree.children) == 1)})"
    fields, detail = _items(list(tree.items())), f", {_text(tree.detail)}" if tree.detail else ""
    return fields if tree.kind == "dict" else f"record({tree.kind!r}, {fields}{detail})"


def _items(items: Sequence[tuple[Any, Tree]]) -> str:
    return "{" + ", ".join(f"{key!r}: {_text(child)}" for key, child in items) + "}"


def _convention(node: ast.expr) -> Convention:
    match node:
        case ast.Call(ast.Name("call"), [], [*named]):
            parts = {each.arg: _tree(each.value) for each in named}
            match parts:
                case {
                    "arguments": Branch("dict") as first,
                    "keywords": Branch("dict") as rest,
                    "results": last,
                }:
                    if all(isinstance(name, str) for name in first.keys + rest.keys):
                        return Convention(tuple(first.items()), tuple(rest.items()), last)
    raise ValueError


def _tree(node: ast.expr) -> Tree:
    match node:
        case ast.Name(name) if name.startswith("_"):
            return Slot(int(name[1:]))
        case ast.Tuple(items) | ast.List(items):
            return Branch(type(node).__name__.lower(), tuple(range(len(items))), tuple(map(_tree, items)))
        case ast.Dict(keys, values):
            literals = {ast.literal_eval(key or ""): None for key in keys}
            if len(literals) == len(values):
                return Branch("dict", tuple(literals), tuple(map(_tree, values)))
        case ast.Call(ast.Name("narrowed"), [ast.Name(name), ast.Constant(str(wide))]):
            return Slot(int(name[1:]), wide)
        case ast.Call(ast.Name("fixed"), [ast.Constant(str(text)), ast.Constant(int(ordinal))]):
            return FixedObject(text, ordinal)
        case ast.Call(ast.Name("record"), [ast.Constant(str(kind)), fields, *rest]):
            match _tree(fields), _tree(rest[0]) if rest else None:
                case Branch("dict", names, children), Fixed() | FixedObject() | None as detail:
                    return Branch(kind, names, children, detail)
        case ast.Constant() | ast.UnaryOp():
            return Fixed(ast.literal_eval(node))
    raise ValueError
