"""What a location says of the model that an op came from: its layers, and the call stack that made it.

Both are spelled with MLIR's own locations, so they print, parse and are stored like any other:

    "/block:Block/block.norm:LayerNorm/"(callsite("forward"("net.py":9:13) at "forward"("net.py":21:16)))

A name between slashes lists the layers from the outermost in. A further call of a layer is `block@1:Block`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from irexplorer.ir.location import (
    UNKNOWN,
    CallSiteLocation,
    FileLocation,
    FusedLocation,
    Location,
    NamedLocation,
    Span,
)

_LAYER = re.compile(r"([^/:@]+)(?:@([0-9]{1,9}))?(?::([^/:@]*))?")


class Layer(NamedTuple):
    """One call of a module, or a named scope."""

    name: str
    """In full, as the model knows it: "layer1.0.conv1"."""
    kind: str = ""
    """Its class: "Conv2d"."""
    call: int = 0
    """Tells the calls of one module apart."""

    def __str__(self) -> str:
        return f"{self.name} ({self.kind})" if self.kind else self.name


Path = tuple[Layer, ...]
"""Layers that hold one another, from the outermost in. The model itself is not among them."""


class Call(NamedTuple):
    """An entry of a call stack."""

    place: Span | FileLocation
    function: str = ""


def located(path: Sequence[Layer], stack: Sequence[Call]) -> Location:
    """The location that `layers_of` and `stack_of` read these from."""
    location: Location = UNKNOWN
    for place, function in reversed(stack):
        entry = NamedLocation(function, place) if function else place
        location = entry if location is UNKNOWN else CallSiteLocation(entry, location)
    return NamedLocation(f"/{'/'.join(map(_spelled, path))}/", location) if path else location


def layers_of(location: Location) -> Path:
    """The layers that an op was made in. Ops of most programs have none."""
    match location:
        case NamedLocation(name, inner):
            return _path(name) or layers_of(inner)
        case Span(declared=Location() as inner) | CallSiteLocation(inner, _) | FusedLocation((inner, *_)):
            return layers_of(inner)
    return ()


def outside_layers(location: Location) -> Location:
    """The outermost call of a model's location, for what belongs to the model as a whole."""
    return located((), stack_of(location)[-1:]) if layers_of(location) else location


def layer_name(location: Location) -> str | None:
    """The innermost layer, such as "layer1.0.conv1"."""
    return path[-1].name if (path := layers_of(location)) else None


def stack_of(location: Location) -> list[Call]:
    """The places in files that a location holds, the innermost first."""
    return list(_calls(location, ""))


def _calls(location: Location, function: str) -> Iterator[Call]:
    match location:
        case Span() | FileLocation():
            yield Call(location, function)
        case NamedLocation(name, inner):
            yield from _calls(inner, "" if _path(name) else name)
        case CallSiteLocation(callee, caller):
            yield from _calls(callee, "")
            yield from _calls(caller, "")
        case FusedLocation((first, *_)):
            yield from _calls(first, function)


def _spelled(layer: Layer) -> str:
    call = f"@{layer.call}" if layer.call else ""
    return _escaped(layer.name) + call + (f":{_escaped(layer.kind)}" if layer.kind else "")


def _escaped(text: str) -> str:
    return re.sub("[%/:@]", lambda found: f"%{ord(found[0]):02X}", text)


@lru_cache(maxsize=4096)
def _path(name: str) -> Path:
    if not (name.startswith("/") and name.endswith("/")):
        return ()
    matches = [_LAYER.fullmatch(part) for part in name[1:-1].split("/")]
    path = tuple(
        Layer(unquote(each[1]), unquote(each[3] or ""), int(each[2] or 0)) for each in matches if each
    )
    return path if len(path) == len(matches) else ()
