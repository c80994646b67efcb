"""Questions about text: the IR, the source and the final code."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from irexplorer.backends.code import CodeLine
from irexplorer.trace import CodeUnit, Trace, code_units
from irexplorer.trace.machine_code import CodeLanguage
from irexplorer.trace.moment import moment_of
from irexplorer.trace.schedules import kernel_names, schedule_of
from irexplorer.views.provenance import Follower
from irexplorer.views.text.listing import Gap, Row, diff_rows, text_rows
from irexplorer.views.text.source import SourceFile


@dataclass(frozen=True)
class Unit:
    """An executable or the host program, as the picker of final code lists it."""

    name: str
    languages: list[CodeLanguage]
    lit: list[int]
    """Its ops that stand for the selection."""


@dataclass(frozen=True)
class Schedule:
    """The script of one of the kernels."""

    kernels: list[str]
    text: str
    rows: list[Row]


class ListingAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace = trace
        self._follower = follower

    def diff(self, gap: Any = None, selection: int | None = None, **at: Any) -> list[Row]:
        moment = moment_of(self._trace, **at)
        lit = moment.handled_ops if selection is None else self._follower.ops_at(selection, moment.position)
        return diff_rows(moment.diff, gap and Gap(**gap), lit, moment.within)

    def source_files(self) -> list[SourceFile]:
        return self._follower.source.files()

    def source(self, file: int = 0, gap: Any = None, line: int | None = None) -> list[Row]:
        return self._follower.source.rows(file, gap and Gap(**gap), line)

    def schedule(self, kernel: int, gap: Any = None) -> Schedule | None:
        names = kernel_names(self._trace)
        if not names:
            return None
        text = schedule_of(self._trace, names[kernel])
        lines = [CodeLine(line, None) for line in text.splitlines()]
        return Schedule(names, text, text_rows(lines, "mlir", gap and Gap(**gap)))

    def units(self, selection: int | None = None, line: int | None = None) -> list[Unit]:
        return [
            Unit(unit.name, list(unit.listings), sorted(self._lit(unit, selection, line)))
            for unit in self._units
        ]

    def code(
        self, unit: int, language: CodeLanguage, gap: Any = None, selection: int | None = None
    ) -> list[Row]:
        code = self._units[unit]
        return text_rows(code.listings[language](), language, gap and Gap(**gap), self._lit(code, selection))

    @cached_property
    def _units(self) -> list[CodeUnit]:
        return code_units(self._trace)

    def _lit(self, unit: CodeUnit, selection: int | None, line: int | None = None) -> set[int]:
        ops = self._follower.lit_at(selection, line, unit.step.position)
        return ops and ops & unit.ops
