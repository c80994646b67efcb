"""Traces that know their target, and pipelines that the user names."""

from __future__ import annotations

import importlib
import os
import pkgutil
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from irexplorer import passes as pass_library
from irexplorer.api import profiling
from irexplorer.api.displays import register_displays
from irexplorer.api.program import Options, Program, build
from irexplorer.errors import Error
from irexplorer.ir import Module
from irexplorer.rewrite import Pass, Step, parse_pipeline, registered_passes
from irexplorer.trace import Trace
from irexplorer.trace.profile import Profile


class ProgramTrace(Trace):
    """Every step of one compilation, by index or by pass name, and the program that it leads to."""

    def __init__(self, module: Module, steps: Sequence[Step], options: Options) -> None:
        super().__init__(module, steps)
        self._options = options
        self.example_arguments: Sequence[object] = ()

    @cached_property
    def program(self) -> Program:
        """The last step, taken through whatever is left of the pipeline, and loaded."""
        return build(self[-1].module, self._options)

    def profile(self, *arguments: object, function: str | None = None) -> Profile:
        """Warm up, then time a call command by command. An open explorer shows it in its Timeline tab."""
        return profiling.profile(self, self._options, arguments, function)

    def profile_examples(self) -> Profile:
        """The same on the arguments that the program was traced with, or else on made-up ones."""
        return profiling.profile_examples(self, self._options, self.example_arguments)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the explorer of this trace as one `.html` file, which needs no kernel and no network."""
        from irexplorer.views.page import page_html

        file = html_path(path)
        page = page_html(self, file.stem)
        try:
            file.write_text(page, "utf-8", errors="replace")
        except (OSError, ValueError) as error:
            raise Error(
                f"cannot write {file}", cause=getattr(error, "strerror", None) or str(error)
            ) from None


def html_path(path: object) -> Path:
    """The place for a saved explorer, checked before the work of making one."""
    if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() not in (".html", ".htm"):
        raise Error(f"cannot save a trace as {str(path)!r}", remedy="give a file name that ends in .html")
    if not Path(path).parent.is_dir():
        raise Error(f"cannot write {path}", cause=f"there is no folder {Path(path).parent}")
    return Path(path)


class PassFailed(Error):
    """The error that stopped a trace, with the steps that came before it."""

    def __init__(self, error: Error, trace: ProgramTrace) -> None:
        super().__init__(error.message, cause=error.cause, remedy=error.remedy)
        self._headline = error.headline()
        self.trace = trace

    def headline(self) -> list[str]:
        return list(self._headline)


def record(module: Module, options: Options, passes: str | Sequence[str] | None) -> ProgramTrace:
    """Trace the named passes, or else the rest of the pipeline."""
    register_displays()
    trace = ProgramTrace(module, options.steps(module) if passes is None else named_steps(passes), options)
    if trace.error:
        raise PassFailed(trace.error, trace) from trace.error.__cause__
    return trace


def named_steps(passes: object) -> list[Step]:
    """The steps of a textual pipeline, or of a list of them."""
    texts = passes if isinstance(passes, list | tuple) else [passes]
    if not all(isinstance(text, str) for text in texts):
        raise Error(f"passes cannot be {passes!r}", remedy='name them, as in passes="inline, canonicalize"')
    known_passes()
    return [step for text in texts for step in parse_pipeline(str(text))]


def known_passes() -> Mapping[str, Pass]:
    """Every pass by name: ours, whether or not the pipeline uses them, and any that the user has declared."""
    _import_passes()
    return registered_passes


@cache
def _import_passes() -> None:
    for found in pkgutil.walk_packages(pass_library.__path__, f"{pass_library.__name__}."):
        importlib.import_module(found.name)
