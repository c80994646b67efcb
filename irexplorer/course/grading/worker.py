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
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from irexplorer.course.checking import check, listeners
from irexplorer.course.verdict import Verdict


class _Worker:
    def __init__(self, exercises: list[str], log: TextIO) -> None:
        self._unsolved: dict[str, object] = dict.fromkeys(exercises)
        """The answer to each that was last checked."""
        self._log = log
        settings = {
            "HistoryManager": {"enabled": False},
            "InteractiveShell": {"ast_node_interactivity": "none"},
        }
        self._shell: Any = InteractiveShell.instance(config=Config(settings))
        listeners.append(self._note)

    def run(self, cells: list[str]) -> None:
        for number, code in enumerate(cells, start=1):
            if code.strip():
                self._report(cell=number)
                result = self._shell.run_cell(code, store_history=True)
                if error := result.error_before_exec or result.error_in_exec:
                    self._report(raised=type(error).__name__)
                self._check_answers(again=False)
        # An answer may call a function that a later cell defines.
        self._report(cell=None)
        self._check_answers(again=True)
        self._report(finished=True)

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
