"""Questions about text: the IR, the source and the final code."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal

from irexplorer.trace import CodeUnit, Trace, code_units
from irexplorer.trace.moment import moment_of
from irexplorer.views.listing import Gap, Row, diff_rows, text_rows
from irexplorer.views.provenance import Follower


class ListingAnswers:
    def __init__(self, trace: Trace, follower: Follower) -> None:
        self._trace = trace
        self._follower = follower

    def diff(self, gap: Any = None, selection: int | None = None, **at: Any) -> list[Row]:
        moment = moment_of(self._trace, **at)
        return diff_rows(moment.diff, gap and Gap(**gap), self._follower.ops_at(selection, moment.position))

    def source(self, gap: Any = None, selection: int | None = None) -> list[Row]:
        return self._follower.source.rows(gap and Gap(**gap), self._follower.ops_at(selection, 0))

    @cached_property
    def _units(self) -> list[CodeUnit]:
        return code_units(self._trace)

    def code(self, unit: int, language: Literal["llvm", "assembly"], gap: Any = None) -> list[Row]:
        code = self._units[unit]
        text = code.llvm_ir if language == "llvm" else code.assembly
        return text_rows(text.expandtabs().splitlines(), language, gap and Gap(**gap))

    def units(self) -> list[str]:
        return [unit.name for unit in self._units]
