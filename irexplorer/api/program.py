"""Compiling a module for a target, and the program that results."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any, Final

from irexplorer.backends.llvm.host import compile_host
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.interpreter import InterpretedModule, choose_function
from irexplorer.ir import Module
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import Step, run_pipeline
from irexplorer.rewrite.pipeline import POSITION
from irexplorer.runtime import LoadedModule, ProgramImage

TARGETS: Final = ("cpu", "vulkan", "interpreter")
_DEVICE = r" *(cpu|vulkan)(:[0-9]{1,6})? *"
_DEVICES = re.compile(f"{_DEVICE}([,|]{_DEVICE})*")  # such as "vulkan:1", or "vulkan,cpu" to fall back
_LONGEST_SIGNATURE = 400


@dataclass(frozen=True)
class Options:
    """What to compile for."""

    target: str = "cpu"
    devices: Mapping[str, str] | None = None
    cpu: str = "host"

    def __post_init__(self) -> None:
        if self.target != "interpreter" and not (
            isinstance(self.target, str) and _DEVICES.fullmatch(self.target)
        ):
            remedy = did_you_mean(str(self.target).lower(), TARGETS) or f"choose from {', '.join(TARGETS)}"
            raise Error(f"there is no target named {self.target!r}", remedy=remedy)
        if self.devices is not None and not _maps_names(self.devices):
            raise Error(
                f"devices cannot be {self.devices!r}", remedy='write devices={"a": "cpu", "b": "cpu"}'
            )
        if not isinstance(self.cpu, str):
            raise Error(f"cpu cannot be {self.cpu!r}", remedy='give a name, such as "host" or "x86-64-v3"')

    def steps(self, module: Module, after: str | None = None, through: str | None = None) -> list[Step]:
        """The passes that the module still needs. The interpreter needs none."""
        if self.target == "interpreter":
            return []
        if after in ("abi", "preprocessing", "global-optimization") and POSITION not in module.attributes:
            # Another compiler's phases of these names leave ops in forms that our later ones do not expect.
            after = "input"
        return default_pipeline(self.target, self.devices, self.cpu).remaining(module, after, through)


def _maps_names(devices: object) -> bool:
    return isinstance(devices, Mapping) and all(isinstance(x, str) for x in [*devices, *devices.values()])


def build(module: Module, options: Options) -> Program:
    """Take a module, in place, through the rest of the pipeline, and load it."""
    run_pipeline(module, options.steps(module))
    with own_faults_reported("loading the program"):
        if options.target == "interpreter":
            return Program(InterpretedModule(module), options.target)
        return Program(load_image(compile_host(module), options.cpu), options.target)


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

    def __init__(self, loaded: LoadedModule | InterpretedModule, target: str) -> None:
        self._loaded, self._target = loaded, target
        self._functions: Mapping[str, Any] = loaded.functions
        # As plain attributes, functions cost nothing to look up, and complete on Tab.
        free = self._functions.keys() - dir(self)
        vars(self).update({name: self._functions[name] for name in free})

    def __call__(self, *arguments: object) -> Any:
        return choose_function(self._functions, None)(*arguments)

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
        """A copy of an array on the device, which calls can then take with no further work."""
        return self._loaded.to_device(value)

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
