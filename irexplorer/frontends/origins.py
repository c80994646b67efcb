"""Locations for the ops of an imported model: the layer that each was made in, and the line that made it."""

from __future__ import annotations

import dis
import itertools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from irexplorer.frontends.locations import PythonFile
from irexplorer.ir.location import FileLocation, Location, Source, Span
from irexplorer.ir.origin import Call, Layer, Path, located

__all__ = ["Frame", "Layer", "Listing", "Origins", "frames_in", "scopes"]

# Code that runs a model, as opposed to code that says what the model is.
_MACHINERY = (
    *("torch", "jax", "jaxlib", "flax", "equinox", "haiku", "numpy", "einops"),
    *("transformers/utils", "transformers/modeling_layers.py"),
    *("IPython", "ipykernel", "ipykernel_launcher.py", "traitlets", "tornado", "_pytest", "pytest", "pluggy"),
)
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_TRACEBACK_ENTRY = re.compile(r'^\s*File "(.*)", line (\d+)(?:, in (.*))?$', re.MULTILINE)
# Each entry nests the location's text one level deeper, and the parser limits that.
_DEEPEST_STACK = 16


class Frame(NamedTuple):
    """A place in Python. As in `code.co_positions`, columns count bytes from 0; none means the whole line."""

    file: str
    line: int
    function: str = ""
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None


class Origins:
    """Makes the locations of one model. It reads each file or notebook cell once."""

    def __init__(self) -> None:
        self._files: dict[str, PythonFile] = {}
        self._calls: dict[Frame, Call | None] = {}
        self._is_machinery: dict[str, bool] = {}
        self._locations: dict[tuple[Path, tuple[Frame, ...]], Location] = {}

    def locate(self, layers: Iterable[Layer] = (), frames: Iterable[Frame] = ()) -> Location:
        """Both go from the outermost in. The model itself, a layer without a name, is left out."""
        key = path, stack = _named(layers), tuple(frames)
        if key not in self._locations:
            calls = [call for frame in reversed(self._telling(stack)) if (call := self._call(frame))]
            if len(calls) > _DEEPEST_STACK:
                calls = calls[: _DEEPEST_STACK // 2] + calls[-_DEEPEST_STACK // 2 :]
            self._locations[key] = located(path, calls)
        return self._locations[key]

    def _telling(self, frames: Sequence[Frame]) -> list[Frame]:
        """The model's frames. One built from a framework's layers alone has only their `forward` to show."""
        ours = _folder_of("irexplorer")
        inside = list(itertools.takewhile(lambda frame: not frame.file.startswith(ours), reversed(frames)))[
            ::-1
        ]
        for frame in inside:
            if frame.file not in self._is_machinery:
                self._is_machinery[frame.file] = _is_machinery(frame.file)
        own = [frame for frame in inside if not self._is_machinery[frame.file]]
        return own or [frame for frame in inside if frame.function == "forward" and frame.file[:1] != "<"]

    def _call(self, frame: Frame) -> Call | None:
        if frame not in self._calls:
            if frame.file not in self._files:
                self._files[frame.file] = PythonFile(frame.file)
            at = dis.Positions(
                frame.line, max(frame.line, frame.end_line or 0), frame.column, frame.end_column
            )
            place = self._files[frame.file].span(at)
            self._calls[frame] = (
                Call(place, frame.function) if isinstance(place, Span | FileLocation) else None
            )
        return self._calls[frame]


class Listing:
    """A text that stands in for the source of a model that has none, such as a line for each ONNX node."""

    def __init__(self, name: str, lines: Iterable[str]) -> None:
        self._lines = [" ".join(line.splitlines()) for line in lines]
        self._starts = [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]
        self._source = Source("".join(f"{line}\n" for line in self._lines), name)

    def locate(self, index: int, layers: Iterable[Layer] = (), callers: Sequence[int] = ()) -> Location:
        """Of the line with this index. `callers` are the lines that it is inside, from the outermost in."""
        stack = [Call(self._span(at)) for at in (index, *reversed(callers))]
        return located(_named(layers), stack[:_DEEPEST_STACK])

    def _span(self, index: int) -> Span:
        line, start = self._lines[index], self._starts[index]
        return Span(self._source, start + len(line) - len(line.lstrip()), start + len(line))


def scopes(names: Iterable[str]) -> list[Layer]:
    """Layers for names that are each given within the one before, as in "encoder/layer.0/attention"."""
    return [Layer(name) for name in itertools.accumulate(filter(None, names), "{}.{}".format)]


def frames_in(traceback: str) -> list[Frame]:
    """The frames of a stack as Python prints it."""
    return [Frame(file, int(line), function) for file, line, function in _TRACEBACK_ENTRY.findall(traceback)]


def _named(layers: Iterable[Layer]) -> Path:
    return tuple(layer for layer in layers if layer.name)


def _is_machinery(file: str) -> bool:
    file = file.replace(os.sep, "/")
    if installed := _INSTALLED.match(file):
        return any(f"{file[installed.end() :]}/".startswith(f"{name}/") for name in _MACHINERY)
    folders = [
        sysconfig.get_path("stdlib") + os.sep,
        *(_folder_of(name) for name in _MACHINERY if name in sys.modules),
    ]
    generated = ("<frozen ", "<eval_with_key>")
    return file.startswith((*generated, *(folder.replace(os.sep, "/") for folder in folders)))


def _folder_of(package: str) -> str:
    """Where a package that is loaded lies, even if it was installed from a checkout."""
    return str(next(iter(getattr(sys.modules[package], "__path__", ())), package)) + os.sep
