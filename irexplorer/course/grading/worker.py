"""Run the cells of one hand-in, and report on a file, a line at a time, so that a crash loses nothing.

Neither saved outputs nor what the cells print count. After each cell, the worker itself checks whatever
is bound to an exercise's name, so it does not matter what has become of the lesson's own calls to `check`.
"""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import psutil
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from irexplorer.course.checking import check, listeners
from irexplorer.course.verdict import Verdict


class _Shell(InteractiveShell):
    """Runs what a learner wrote on another machine, which may have had packages that this one lacks."""

    errors: list[BaseException]

    async def run_code(self, code_obj: Any, result: Any = None, *, async_: bool = False) -> bool:
        """One statement. The next runs whatever happens, so that a stray import costs no answer."""
        if await super().run_code(code_obj, result, async_=async_) and result is not None:  # type: ignore[no-untyped-call]
            self.errors.append(result.error_in_exec)
        return False

    def system(self, cmd: str) -> None:
        """No exercise needs a command, and a learner's `%pip install` would change the teacher's packages."""


class _Worker:
    def __init__(self, exercises: list[str], log: TextIO) -> None:
        self._unsolved: dict[str, object] = dict.fromkeys(exercises)
        """The answer to each that was last checked."""
        self._log = log
        settings = {
            "HistoryManager": {"enabled": False},
            "InteractiveShell": {"ast_node_interactivity": "none"},
        }
        self._shell: Any = _Shell.instance(config=Config(settings))
        listeners.append(self._note)

    def run(self, cells: list[str]) -> None:
        waiting = [number for number, code in enumerate(cells, start=1) if code.strip()]
        # Learners run cells in any order, so one may need what a cell below it defines.
        while waiting:
            tried, waiting = waiting, [each for each in waiting if self._lacks_a_name(each, cells[each - 1])]
            if tried == waiting:
                break
        # An answer may call a function that a later cell defines.
        self._report(cell=None)
        self._check_answers(again=True)
        self._report(finished=True)

    def _lacks_a_name(self, number: int, code: str) -> bool:
        """Run a cell, and say whether it stopped at a variable or a magic that does not exist yet."""
        self._report(cell=number)
        errors = self._shell.errors = []
        if error := self._shell.run_cell(code, store_history=True).error_before_exec:
            errors.append(error)
        self._report(raised=type(errors[0]).__name__ if errors else None)
        self._check_answers(again=False)
        return bool(errors) and isinstance(errors[0], NameError | UsageError)

    def _check_answers(self, again: bool) -> None:
        for name, checked in list(self._unsolved.items()):
            answer = self._shell.user_ns.get(name)
            if again or answer is not checked:
                self._unsolved[name] = answer
                check(name, answer)

    def _note(self, verdict: Verdict) -> None:
        self._report(exercise=verdict.exercise, outcome=verdict.outcome.name)
        if verdict:
            self._unsolved.pop(verdict.exercise, None)

    def _report(self, **event: object) -> None:
        print(json.dumps(event), file=self._log, flush=True)


def main(task_file: str, log_file: str) -> None:
    task = json.loads(Path(task_file).read_text("utf-8"))
    threading.Thread(target=_leave_with, args=(psutil.Process().parent(),), daemon=True).start()
    with Path(log_file).open("w", encoding="utf-8") as log:
        _Worker(task["exercises"], log).run(task["cells"])
    _leave()


def _leave_with(grader: psutil.Process | None) -> None:
    """A grader that is killed can no longer end a cell that hangs."""
    while grader is not None and grader.is_running():
        time.sleep(1)
    _leave()


def _leave() -> None:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(0)  # A plain exit would wait for the threads that the cells have started.


if __name__ == "__main__":
    main(*sys.argv[1:])
