"""Reads the locations at the foot of JAX's text, which hold a name stack and a call stack for each op.

    #loc6 = loc("model.py":6:27 to :32)
    #loc21 = loc("block"(#loc6))
    #loc44 = loc(callsite(#loc21 at #loc35))
    #loc57 = loc("jit(f)/encoder/dot_general"(#loc44))

Our parser would keep only where each range starts, so they are taken out of the text and read here.
"""

from __future__ import annotations

import re
from typing import Final, NamedTuple

from irexplorer import ir
from irexplorer.frontends.origins import Frame
from irexplorer.ir.location import NamedLocation, Span

_STRING: Final = r'"((?:[^"\\]|\\.)*)"'
_DEFINITION = re.compile(r"^(#loc\d*) = loc\((.*)\)$", re.MULTILINE)
_USE = re.compile(r"loc\((#loc\d*)\)")
_RANGE = re.compile(_STRING + r":(\d+):(\d+)(?: to (\d*):(\d+))?")
_NAMED = re.compile(_STRING + r"(?:\((#loc\d*)\))?")
_CALL = re.compile(r"callsite\((#loc\d*) at (#loc\d*)\)")
_ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|.)")

_JITTED = re.compile(r"\bp?jit\([^()]*\)")
_TRANSFORMATION = re.compile(r"\w+\(|\)")
_SCOPE = re.compile(r"\w[\w. -]*")
_STRUCTURE = re.compile(r"while|body|body_pred|cond|scan|branch_\d+_fun|closed_call|checkpoint|remat\w*")


class Place(NamedTuple):
    """Where an op was made. Both stacks go from the outermost in."""

    names: str = ""
    """JAX's name stack, without the name of the op's primitive."""
    frames: tuple[Frame, ...] = ()

    def within(self, caller: Place) -> Place:
        """A function's ops know only what happened since its call."""
        is_repeated = self.frames[:1] == caller.frames[-1:]
        return Place(f"{caller.names}/{self.names}", caller.frames + self.frames[is_repeated:])

    def is_backward(self) -> bool:
        return "transpose(" in self.names

    def scopes(self) -> list[str]:
        """Those of `jax.named_scope`, and Flax's modules. A gradient's ops are in "backward"."""
        parts = _TRANSFORMATION.sub("/", _JITTED.sub("", self.names)).split("/")
        named = [part for part in parts if _SCOPE.fullmatch(part) and not _STRUCTURE.fullmatch(part)]
        return ["backward"] * self.is_backward() + named


class Places:
    """The locations of one text. In `text`, each is only its own name."""

    def __init__(self, text: str) -> None:
        self._definitions = dict(_DEFINITION.findall(text))
        self._stacks: dict[str, tuple[Frame, ...]] = {}
        self.text = _DEFINITION.sub(r'\1 = loc("\1")', text)

    def of(self, location: ir.Location) -> Place:
        """For the location of an op that was parsed from `text`."""
        declared = location.declared if isinstance(location, Span) else None
        return self._place(declared.name) if isinstance(declared, NamedLocation) else Place()

    def around(self, span: Span) -> Place:
        """That of the op that holds a span. For a type in a signature, of the first op that has it."""
        offset, line_start = span.start, self.text.rfind("\n", 0, span.start)
        if "func.func" in self.text[line_start:offset]:
            offset = max(offset, self.text.find(self.text[offset : span.end], self.text.find("\n", offset)))
        places = (self._place(use[1]) for use in _USE.finditer(self.text, offset))
        return next((place for place in places if place.frames), Place())

    def _place(self, alias: str) -> Place:
        while named := _NAMED.fullmatch(self._definitions.get(alias, "")):
            name, alias = _unescaped(named[1]), named[2] or ""
            if not name.endswith(":"):  # Such as "jit:", which says what kind of op follows.
                return Place(name.rpartition("/")[0], self._stack(alias))
        return Place("", self._stack(alias))

    def _stack(self, alias: str, function: str = "") -> tuple[Frame, ...]:
        definition = self._definitions.get(alias, "")
        if found := _RANGE.fullmatch(definition):
            file, line, column, end_line, end_column = found.groups()
            ends = (int(column), int(end_line or line), int(end_column)) if end_column else ()
            return (Frame(_unescaped(file), int(line), function.rpartition(".")[2], *ends),)
        if found := _NAMED.fullmatch(definition):
            return self._stack(found[2] or "", _unescaped(found[1]))
        if alias not in self._stacks:
            found = _CALL.fullmatch(definition)
            self._stacks[alias] = self._stack(found[2]) + self._stack(found[1]) if found else ()
        return self._stacks[alias]


def _unescaped(text: str) -> str:
    """MLIR writes a byte that is not plain ASCII as two hexadecimal digits."""
    data = _ESCAPE.sub(
        lambda found: bytes.fromhex(found[1].decode()) if found[1][1:] else found[1], text.encode()
    )
    return data.decode(errors="replace")
