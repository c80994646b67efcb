"""A loaded program. Loading, calling and saving one imports no part of the compiler."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from irexplorer.api.storage import saved_programs
from irexplorer.api.storage.saved_programs import Compiled
from irexplorer.errors import Error, own_faults_reported
from irexplorer.runtime import LoadedModule, ProgramImage
from irexplorer.runtime.calling.nested_calls import as_written
from irexplorer.runtime.calling.nesting import map_arrays
from irexplorer.runtime.calling.signature import choose_function

if TYPE_CHECKING:
    from irexplorer.interpreter import InterpretedModule

_LONGEST_SIGNATURE = 400


def load_program(compiled: Compiled) -> Program:
    """Link a compiled program, and run its initializers."""
    with own_faults_reported("loading the program"):
        return Program(load_image(compiled.image, compiled.options.cpu), compiled)


def load_image(image: ProgramImage, cpu: str) -> LoadedModule:
    """Load a compiled program, which was compiled for the processor `cpu`."""
    try:
        return LoadedModule(image)
    except Error as error:
        if cpu != "host" and error.remedy is None:
            error.remedy = f'if this machine cannot run code for {cpu}, compile with cpu="host"'
        raise


class NoSuchFunction(Error, AttributeError):
    """A program was asked for an attribute that is not one of its functions."""


class Program:
    """A loaded program. `program.f(x)` and `program["f"](x)` call its public function `@f`.

    `program(x)` calls its only function, or else `@main`. A call returns when the results are ready:
    one result bare, several as a tuple. Mutable globals keep their values from call to call.
    """

    __iter__ = None  # Python would otherwise iterate by asking `__getitem__` for 0, 1, 2, ...

    def __init__(self, loaded: LoadedModule | InterpretedModule, compiled: Compiled | None = None) -> None:
        """`compiled` is what was loaded. The interpreter has none."""
        self._loaded, self._compiled = loaded, compiled
        self._target = compiled.options.target if compiled else "interpreter"
        self._functions: Mapping[str, Any] = {
            name: as_written(each) for name, each in loaded.functions.items()
        }
        # As plain attributes, functions cost nothing to look up, and complete on Tab.
        free = self._functions.keys() - dir(self)
        vars(self).update({name: self._functions[name] for name in free})

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        if keywords:  # Passing on even none would slow a small call.
            return self._usual_function(*arguments, **keywords)
        return self._usual_function(*arguments)

    @cached_property
    def _usual_function(self) -> Any:
        return choose_function(self._functions, None)

    def __getitem__(self, name: str | None) -> Any:
        return choose_function(self._functions, name if name is None else str(name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        try:
            return self[name]
        except Error as error:
            raise NoSuchFunction(error.message, remedy=error.remedy) from None

    def to_device(self, value: object) -> Any:
        """A copy of an array on the device, which calls can then take with no further work.

        Given a dictionary or another nest of arrays, it copies each.
        """
        return map_arrays(self._loaded.to_device, value)

    def save(self, *arguments: Any, path: str | os.PathLike[str] | None = None) -> Any:
        """`save(path)` writes an `.irx` file, which `ix.load` opens without the compiler.

        Given anything but a path, it calls the program's own function named `save`, if there is one.
        """
        arguments += () if path is None else (path,)
        is_path = len(arguments) == 1 and isinstance(arguments[0], str | os.PathLike)
        if "save" in self._functions and not is_path:
            return self["save"](*arguments)
        if len(arguments) != 1:
            raise Error("program.save takes the name of one file", remedy='write program.save("model.irx")')
        return self._write(arguments[0])

    def _write(self, path: str | os.PathLike[str]) -> None:
        if self._compiled is None:
            raise Error("an interpreted program has no code to save", remedy='compile it with target="cpu"')
        file = saved_programs.program_path(path)
        with own_faults_reported(f"saving {file}"):
            saved_programs.write(self._compiled, file)

    def __repr__(self) -> str:
        return "\n  ".join([self._heading(), *self._signatures()])

    def _repr_html_(self) -> str:
        items = "".join(f"<li><code>{escape(each)}</code></li>" for each in self._signatures())
        return f"<p>{escape(self._heading())}</p><ul>{items}</ul>"

    def _heading(self) -> str:
        names = {"cpu": "the CPU", "vulkan": "Vulkan", "interpreter": "the interpreter", ",": " or "}
        return "Program for " + re.sub("|".join(names), lambda found: names[found[0]], self._target)

    def _signatures(self) -> list[str]:
        half = _LONGEST_SIGNATURE // 2
        texts = [str(function.signature) for function in self._functions.values()]
        return [text if len(text) <= 2 * half else f"{text[:half]} … {text[-half:]}" for text in texts]
