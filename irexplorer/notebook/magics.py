"""The magics that `%load_ext irexplorer` adds. Their docstrings are what `%irun?` and the like show."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import Magics, cell_magic, line_cell_magic, line_magic, magics_class, no_var_expand

from irexplorer import api
from irexplorer.api.exploring.displays import register_displays
from irexplorer.api.exploring.tracing import ProgramTrace
from irexplorer.api.inputs.sources import IR
from irexplorer.api.measuring.benchmarking import benchmark
from irexplorer.api.measuring.timing import USUAL_SECONDS, read_budget
from irexplorer.api.program import Program
from irexplorer.errors import Error, did_you_mean
from irexplorer.frontends.importing.recognition import is_model
from irexplorer.ir import Source
from irexplorer.notebook.completion import complete_pass_names
from irexplorer.notebook.explorer import Explorer
from irexplorer.trace import Diff, Step
from irexplorer.views.reports.benchmark import Benchmark

_KEYWORD = re.compile(r"(?P<name>\w+)=(?P<value>[^=].*)")
_MODEL_FILE = re.compile(r"[^\s'\"(]+\.(onnx|pt2)(?!\S)")
_FLAG = re.compile(
    r"--(?:(?P<switch>brief)|(?P<name>[\w-]+)(?:[=\s]\s*(?P<value>\S*))?)(?!\S)\s*(?P<rest>.*)"
)


def install(shell: InteractiveShell) -> None:
    """Add the magics, their completions and the displays to a shell."""
    magics = IrMagics(shell)
    shell.register_magics(magics)
    shell.events.register("pre_run_cell", magics.note_cell)
    complete_pass_names(shell)
    register_displays()


@magics_class
class IrMagics(Magics):
    shell: InteractiveShell
    _first_line = 2

    def note_cell(self, info: ExecutionInfo) -> None:
        """IPython drops the blank lines above a magic, but errors must count them."""
        cell = info.raw_cell or ""
        self._first_line = 2 + cell[: len(cell) - len(cell.lstrip())].count("\n")

    @no_var_expand
    @cell_magic
    def mlir(self, line: str, cell: str) -> IR | None:
        """Read the cell as MLIR, check it, and bind it to a Python name.

            %%mlir m
            func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> { ... }

        `m` can then go to ix.compile, ix.trace and the other magics. Without a name, the IR is shown.
        """
        name = _without_comment(line)
        if name and (not name.isidentifier() or keyword.iskeyword(name)):
            raise Error(f"{name!r} is not a Python name", remedy="write %%mlir m, and the IR below that line")
        program = IR(Source(cell, f"<cell {name}>" if name else "<cell>", self._first_line))
        if not name:
            return program
        self.shell.user_ns[name] = program
        return None

    @no_var_expand
    @line_cell_magic
    def opt(self, line: str, cell: str | None = None) -> Diff:
        """Run passes on some IR, and show what they changed. The IR itself stays as it was.

            %%opt canonicalize cse          %%opt inline, func.func(cse)          %opt inline cse m
            func.func @f() { ... }          m

        The cell holds MLIR, or the name of a variable that does. On one line, that name comes last.
        Options go in braces, as in `some-pass{limit=4}`. Tab completes the names of passes.
        """
        line = _without_comment(line)
        if cell is None:
            line, _, cell = line.rpartition(" ")
            source = self._value(cell) if line else None
        elif cell.strip().isidentifier():
            source = self._value(cell.strip())
        else:
            source = IR(Source(cell, "<cell>", self._first_line))
        if not line:
            raise Error("%opt needs passes, and IR to run them on", remedy="write %opt canonicalize cse m")
        return api.trace(source, passes=line).diff()

    @no_var_expand
    @line_magic
    def explore(self, line: str) -> Explorer:
        """Step through the compilation of a program, each pass as a graph with its diff.

            %explore m          %explore --target=vulkan m          %explore model x mask=y

        `m` is anything that ix.explore takes: IR, text, a Path, a trace or a step; a function or a model,
        followed by examples; or the name of a .onnx or .pt2 file. If a pass fails, it opens on the steps
        before it, with the error.
        """
        options, line = self._flags(line, "%explore")
        if not line:
            raise Error("%explore needs a program", remedy="write %explore m, where %%mlir m bound the name")
        if _is_expression(line) and not _MODEL_FILE.match(line):
            return api.explore(self._value(line), **options)
        callee, *words = line.split()
        examples, keywords = self._arguments(words)
        options |= {"kwargs": keywords} if keywords else {}
        return api.explore(self._source(callee), *examples, **options)

    @no_var_expand
    @line_magic
    def irun(self, line: str) -> Any:
        """Compile a program and call it.

            %irun m x y          %irun m.f x 2.5          result = %irun program x y

        `m` is IR, text, a Path, a function, a model, a trace or a program; `m.f` picks its function @f.
        It is compiled for the CPU, unless the line starts as in `%irun --target=vulkan m x y`.
        `--schedule=s` compiles it with the transform script in the variable `s`.
        A step of a trace is interpreted as it stands.
        Each argument is a Python variable, or an expression without spaces; `mask=m` goes by keyword.
        """
        options, line = self._flags(line, "%irun")
        subject, name, arguments, keywords = self._call("%irun", line, options, api.compile)
        return (subject if isinstance(subject, Program) else subject.program)[name](*arguments, **keywords)

    @no_var_expand
    @line_magic
    def ibench(self, line: str) -> Benchmark:
        """Time calls to a program: the median and the spread, a table of its kernels, and a roofline.

            %ibench m x y          %ibench --brief --seconds=2 m x y          result = %ibench m x y

        The line is read as by %irun. Compiling, and copying the arguments to the device, are not timed.
        `--brief` leaves out the table and the roofline. Calls go on for half a second, or `--seconds`.
        """
        flags, line = self._flags(line, "%ibench", "seconds", "brief")
        is_brief = flags.pop("brief", None) is not None
        budget = read_budget(flags.pop("seconds")) if "seconds" in flags else USUAL_SECONDS
        subject, name, arguments, keywords = self._call("%ibench", line, flags, api.trace)
        program = subject if isinstance(subject, Program) else subject.program
        arrays = program[name].signature.flatten(arguments, keywords)
        return replace(benchmark(subject, name, arrays, budget), is_brief=is_brief)

    def _flags(self, line: str, magic: str, *own: str) -> tuple[dict[str, Any], str]:
        """The options of a compilation, and the magic's own flags; and the rest of the line."""
        flags, line = _split_flags(_without_comment(line), magic, ["target", "schedule", "dynamic", *own])
        if "target" in flags:
            flags["target"] = flags["target"].strip("'\"")
        flags |= {name: self._value(flags[name]) for name in ("schedule", "dynamic") if name in flags}
        return flags, line

    def _call(
        self, magic: str, line: str, options: dict[str, Any], make: Callable[..., Program | ProgramTrace]
    ) -> tuple[Program | ProgramTrace, str | None, list[Any], dict[str, Any]]:
        """The program, the function's name and the arguments that a line names. `make` compiles a source."""
        if not line:
            raise Error(
                f"{magic} needs a program", remedy=f"write {magic} m x y, where %%mlir m bound the name"
            )
        callee, *words = line.split()
        source, name = self._callee(callee)
        arguments, keywords = self._arguments(words)
        if not isinstance(source, Program | ProgramTrace):
            examples = arguments if is_model(source) else []
            options = {**options, "kwargs": keywords if is_model(source) else None}
            usual = "interpreter" if isinstance(source, Step) and "schedule" not in options else "cpu"
            source = make(source, *examples, **{"target": usual, **options})
        elif options:
            remedy = f"drop --{next(iter(options))}, or give the program's source"
            raise Error(f"{callee} is compiled already", remedy=remedy)
        return source, name, arguments, keywords

    def _arguments(self, words: Sequence[str]) -> tuple[list[Any], dict[str, Any]]:
        named = {word: found for word in words if (found := _KEYWORD.fullmatch(word))}
        keywords = {found["name"]: self._value(found["value"]) for found in named.values()}
        return [self._value(word) for word in words if word not in named], keywords

    def _source(self, word: str) -> Any:
        """`model.onnx` is a file, unless `model` is a variable with such an attribute."""
        owner, _, suffix = word.rpartition(".")
        if _MODEL_FILE.fullmatch(word) and not hasattr(self.shell.user_ns.get(owner), suffix):
            return Path(word)
        return self._value(word)

    def _callee(self, word: str) -> tuple[Any, str | None]:
        if _MODEL_FILE.fullmatch(word):
            return self._source(word), None
        owner, _, name = word.rpartition(".")
        source = self._value(owner) if owner.isidentifier() else None
        names_function = isinstance(source, ProgramTrace) and not hasattr(type(source), name)
        if names_function or isinstance(source, IR | Program | Step | str):
            return source, name
        return self._value(word), None

    def _value(self, expression: str) -> Any:
        try:
            return self.shell.ev(expression)  # type: ignore[no-untyped-call]
        except NameError as error:
            name = error.name or expression
            remedy = did_you_mean(name, self.shell.user_ns) or "run the cell that defines it first"
            raise Error(f"there is no variable named '{name}'", remedy=remedy) from None
        except SyntaxError:
            remedy = "give a variable, or an expression without spaces"
            raise Error(f"{expression!r} is not a Python expression", remedy=remedy) from None
        except Error:
            raise
        except Exception as error:
            raise Error(
                f"cannot evaluate {expression!r}", cause=f"{type(error).__name__}: {error}"
            ) from error


def _split_flags(line: str, magic: str, known: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The leading flags, such as `--target=vulkan`, by name; and the rest of the line."""
    flags = {}
    while found := _FLAG.fullmatch(line):
        name = found["switch"] or found["name"]
        if name not in known:
            usual = f"it takes {', '.join(f'--{each}' for each in known)}"
            raise Error(f"{magic} does not take --{name}", remedy=did_you_mean(name, known) or usual)
        flags[name], line = (found["value"] or ""), found["rest"]
    return flags, line


def _is_expression(line: str) -> bool:
    with suppress(SyntaxError):
        return bool(ast.parse(line, mode="eval"))
    return len(line.split()) == 1


def _without_comment(line: str) -> str:
    return re.sub(r"(^|\s)#(\s.*)?$", "", line).strip()
