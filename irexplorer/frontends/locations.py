"""Finds the stretch of the user's Python that is running, to serve as the location of the ops that it makes.

Python keeps the lines and columns of every bytecode instruction, so in `np.tanh(x @ w)` the product and the
`tanh` each get their own. The text comes from `linecache`, where IPython also keeps a notebook's cells.
"""

from __future__ import annotations

import dis
import inspect
import itertools
import linecache
import sys
from bisect import bisect_right
from collections.abc import Iterable
from types import CodeType, FrameType, TracebackType

from irexplorer.ir.location import UNKNOWN, FileLocation, Location, Source, Span

_STORES = ("STORE_FAST", "STORE_DEREF")


class Locator:
    """Locates the innermost code that belongs neither to irexplorer nor to one of `libraries`."""

    def __init__(self, libraries: Iterable[str]) -> None:
        self._skipped = {"irexplorer", "contextlib", *libraries}
        self._files: dict[str, PythonFile] = {}
        self._instructions: dict[int, tuple[CodeType, list[dis.Instruction]]] = {}

    def running(self) -> tuple[Location, str | None]:
        """The expression that is being evaluated, and the variable that it is about to be assigned to."""
        frame = self._frame()
        return self._locate(frame.f_code, frame.f_lasti) if frame else (UNKNOWN, None)

    def raising(self, error: BaseException) -> Location | None:
        """The expression that raised an error, if the user's code lies between there and the handler."""
        found: TracebackType | None = None
        entry = error.__traceback__
        while entry:
            found = entry if self._is_users(entry.tb_frame) else found
            entry = entry.tb_next
        return self._locate(found.tb_frame.f_code, found.tb_lasti)[0] if found else None

    def definition(self, function: object) -> Location:
        """The first line of a function, or else the expression that is being evaluated."""
        code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
        if not isinstance(code, CodeType):
            return self.running()[0]
        return self._file(code).span(dis.Positions(code.co_firstlineno, code.co_firstlineno, None, None))

    def variable_holding(self, value: object) -> str | None:
        """A name by which the running code knows an object."""
        if (frame := self._frame()) is None:
            return None
        mentioned = [(name, frame.f_globals.get(name)) for name in frame.f_code.co_names]
        variables = [*frame.f_locals.items(), *mentioned]
        return next((name for name, held in variables if held is value and name.isidentifier()), None)

    def _is_users(self, frame: FrameType) -> bool:
        return str(frame.f_globals.get("__name__")).partition(".")[0] not in self._skipped

    def _frame(self) -> FrameType | None:
        frame = inspect.currentframe()
        while frame and not self._is_users(frame):
            frame = frame.f_back
        return frame

    def _locate(self, code: CodeType, offset: int) -> tuple[Location, str | None]:
        # By identity, as equal code may come from two files. Holding the code keeps its id taken.
        if id(code) not in self._instructions:
            self._instructions[id(code)] = code, list(dis.get_instructions(code))
        _, instructions = self._instructions[id(code)]
        after = bisect_right(instructions, offset, key=lambda instruction: instruction.offset)
        positions = instructions[after - 1].positions or dis.Positions()
        stored = (each.argval for each in instructions[after : after + 1] if each.opname in _STORES)
        return self._file(code).span(positions), next(stored, None)

    def _file(self, code: CodeType) -> PythonFile:
        if code.co_filename not in self._files:
            self._files[code.co_filename] = PythonFile(code.co_filename)
        return self._files[code.co_filename]


class PythonFile:
    """The text of a module or a cell. It is empty for code from `exec`, whose text Python does not keep."""

    def __init__(self, filename: str) -> None:
        linecache.checkcache(filename)
        self._lines = linecache.getlines(filename)
        self._starts = [0, *itertools.accumulate(map(len, self._lines))]
        self._source = Source("".join(self._lines), display_name(filename))

    def span(self, at: dis.Positions) -> Location:
        if not at.lineno or not at.end_lineno:
            return UNKNOWN
        if at.end_lineno > len(self._lines):
            return FileLocation(self._source.name, at.lineno, (at.col_offset or 0) + 1)
        first = self._lines[at.lineno - 1]
        column = len(first) - len(first.lstrip()) if at.col_offset is None else at.col_offset
        return Span(
            self._source, self._offset(at.lineno, column), self._offset(at.end_lineno, at.end_col_offset)
        )

    def _offset(self, line: int, column: int | None) -> int:
        """Python counts columns in bytes, and a span counts characters. No column means the line's end."""
        before = self._lines[line - 1].rstrip("\n").encode()[:column]
        return self._starts[line - 1] + len(before.decode(errors="ignore"))


def display_name(filename: str) -> str:
    """`In[3]` for a cell, whose file name is a temporary one."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None:
        return filename
    if hasattr(shell.compile, "format_code_name"):
        label = shell.compile.format_code_name(filename)
        return str(label[1]) if label else filename
    # IPython 7 does not remember which cell a file was, but it has the text of each.
    numbers = {cell.strip(): number for number, cell in enumerate(shell.history_manager.input_hist_parsed)}
    number = numbers.get("".join(linecache.getlines(filename)).strip())
    return f"In[{number}]" if number else filename
