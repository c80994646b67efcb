"""Run a hand-in in a process and a folder of its own, under limits on time and memory.

If a cell hangs, takes too much memory or ends the process, the notebook starts again without it, while there
is time. So a learner keeps the credit for what came before it, and can earn it for what comes after.
"""

import json
import math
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
    notebook: float
    """In seconds by the clock, as is the next."""
    cell: float
    memory: float
    """In bytes, with that of the processes that the notebook starts."""


@dataclass
class Grade:
    hand_in: HandIn
    outcomes: dict[str, Outcome]
    """The best that each exercise ever had."""
    remarks: dict[int | None, str] = field(default_factory=dict)
    """What went wrong when a cell last ran, by its number; and under None, with the notebook as a whole."""

    def having(self, outcome: Outcome) -> list[str]:
        return [name for name, each in self.outcomes.items() if each is outcome]

    @property
    def notes(self) -> list[str]:
        remarks = sorted(self.remarks.items(), key=lambda entry: entry[0] or math.inf)
        return [f"cell {cell} {words}" if cell else words for cell, words in remarks]


def grade(hand_in: HandIn, limits: Limits, cancelled: Event) -> Grade:
    result = Grade(hand_in, dict.fromkeys(hand_in.exercises, Outcome.BLANK))
    if hand_in.fault:
        result.remarks[None] = hand_in.fault
        return result
    cells, deadline = list(hand_in.cells), time.monotonic() + limits.notebook
    while not cancelled.is_set():
        with tempfile.TemporaryDirectory(prefix="irx-grade-", ignore_cleanup_errors=True) as folder:
            attempt = _Attempt(result, Path(folder))
            fate = attempt.run(cells, deadline, limits, cancelled)
        if fate is None:
            break
        result.remarks[attempt.cell] = fate if attempt.cell else f"the checks {fate}"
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

    def run(self, cells: list[str], deadline: float, limits: Limits, cancelled: Event) -> str | None:
        """What went wrong, as in "did not finish"; or None, if all the cells have run."""
        task, log = self._folder / "task.json", self._folder / "log"
        task.write_text(json.dumps({"exercises": list(self._grade.outcomes), "cells": cells}), "utf-8")
        log.touch()
        with log.open(encoding="utf-8") as events, _worker(self._folder, task, log) as memory:
            while not cancelled.wait(_POLL_SECONDS):
                taken = next(memory)
                self._take(events.read())
                now = time.monotonic()
                if taken is None:
                    return None if self._has_finished else "ended the process"
                if taken > limits.memory:
                    return "took too much memory"
                if now > deadline:
                    return "ran past the notebook's time limit"
                if self._cell_started and now > self._cell_started + limits.cell:
                    return "did not finish"
        return None

    def _take(self, text: str) -> None:
        *lines, self._unread = (self._unread + text).split("\n")
        outcomes = self._grade.outcomes
        for line in lines:
            match json.loads(line):
                case {"cell": cell}:
                    self.cell, self._cell_started = cell, time.monotonic()
                case {"raised": None}:
                    self._grade.remarks.pop(self.cell, None)
                case {"raised": error}:
                    self._grade.remarks[self.cell] = f"raised {error}"
                case {"exercise": name, "outcome": outcome} if name in outcomes:
                    outcomes[name] = min(outcomes[name], Outcome[outcome], key=_BEST_FIRST.index)
                case {"finished": True}:
                    self._has_finished = True


def _memory_of(process: psutil.Process) -> int:
    try:
        return int(process.memory_info().rss)
    except psutil.Error:
        return 0


@contextmanager
def _worker(folder: Path, task: Path, log: Path) -> Iterator[Iterator[int | None]]:
    """Gives readings of its memory, or None once it has stopped. It is ended with all that it has started."""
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

    def watch() -> Iterator[int | None]:
        while True:
            with suppress(psutil.Error):
                family.update(process.children(recursive=True))
            yield sum(map(_memory_of, family)) if process.poll() is None else None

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
