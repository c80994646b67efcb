"""Run a hand-in in a process and a folder of its own, under a time limit.

If a cell hangs or ends the process, the notebook starts again without that cell, for as long as there is
time. So a learner keeps the credit for what came before it, and can earn it for what comes after.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event
from typing import Final

import psutil

from irexplorer.course.grading.hand_ins import HandIn
from irexplorer.course.verdict import Outcome

_POLL_SECONDS: Final = 0.2
_BEST_FIRST: Final = (Outcome.CORRECT, Outcome.WRONG, Outcome.BLANK)


@dataclass(frozen=True)
class Limits:
    """In seconds by the clock."""

    notebook: float
    cell: float


@dataclass
class Grade:
    hand_in: HandIn
    outcomes: dict[str, Outcome]
    """The best that each exercise ever had."""
    notes: list[str] = field(default_factory=list)

    def having(self, outcome: Outcome) -> list[str]:
        return [name for name, each in self.outcomes.items() if each is outcome]

    def note(self, words: str) -> None:
        if words not in self.notes:
            self.notes.append(words)


def grade(hand_in: HandIn, limits: Limits, cancelled: Event) -> Grade:
    result = Grade(hand_in, dict.fromkeys(hand_in.exercises, Outcome.BLANK))
    if hand_in.fault:
        result.note(hand_in.fault)
        return result
    cells, deadline = list(hand_in.cells), time.monotonic() + limits.notebook
    while not cancelled.is_set():
        with tempfile.TemporaryDirectory(prefix="irx-grade-", ignore_cleanup_errors=True) as folder:
            attempt = _Attempt(result, Path(folder))
            fate = attempt.run(cells, deadline, limits.cell, cancelled)
        if fate is None:
            break
        result.note(f"cell {attempt.cell} {fate}" if attempt.cell else f"the checks {fate}")
        if attempt.cell is None or time.monotonic() > deadline:
            break
        cells[attempt.cell - 1] = ""
    return result


class _Attempt:
    """One run of the cells from the top."""

    def __init__(self, grade: Grade, folder: Path) -> None:
        self.cell: int | None = None
        """The one that is running, counted from 1."""
        self._grade, self._folder = grade, folder
        self._cell_started: float | None = None
        self._has_finished = False
        self._unread = ""

    def run(self, cells: list[str], deadline: float, cell_seconds: float, cancelled: Event) -> str | None:
        """What went wrong, as in "did not finish"; or None, if all the cells have run."""
        task, log = self._folder / "task.json", self._folder / "log"
        task.write_text(json.dumps({"exercises": list(self._grade.outcomes), "cells": cells}), "utf-8")
        log.touch()
        with log.open(encoding="utf-8") as events, _worker(self._folder, task, log) as is_running:
            while not cancelled.wait(_POLL_SECONDS):
                was_running = next(is_running)
                self._take(events.read())
                now = time.monotonic()
                if not was_running:
                    return None if self._has_finished else "ended the process"
                if now > deadline:
                    return "ran past the notebook's time limit"
                if self._cell_started and now > self._cell_started + cell_seconds:
                    return "did not finish"
        return None

    def _take(self, text: str) -> None:
        *lines, self._unread = (self._unread + text).split("\n")
        outcomes = self._grade.outcomes
        for line in lines:
            match json.loads(line):
                case {"cell": cell}:
                    self.cell, self._cell_started = cell, time.monotonic()
                case {"raised": error}:
                    self._grade.note(f"cell {self.cell} raised {error}")
                case {"exercise": name, "outcome": outcome} if name in outcomes:
                    outcomes[name] = min(outcomes[name], Outcome[outcome], key=_BEST_FIRST.index)
                case {"finished": True}:
                    self._has_finished = True


@contextmanager
def _worker(folder: Path, task: Path, log: Path) -> Iterator[Iterator[bool]]:
    """Gives the answers to "is it still running?". Afterwards it is ended, with all that it has started."""
    (desk := folder / "work").mkdir()
    private = {
        "IRX_CACHE_DIR": str(folder / "cache"),
        "IPYTHONDIR": str(folder / "ipython"),
        "MPLBACKEND": "agg",
    }
    process = psutil.Popen(
        [sys.executable, "-m", f"{__package__}.worker", str(task), str(log)],
        cwd=desk,
        env={**os.environ, **private},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    # Remembered as they appear, since a child whose parent has died can no longer be found from here.
    family = {process}

    def watch() -> Iterator[bool]:
        while True:
            with suppress(psutil.Error):
                family.update(process.children(recursive=True))
            yield process.poll() is None

    try:
        yield watch()
    finally:
        next(watch())
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.wait()
