"""One line on the terminal that tells which pass is running."""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from irexplorer.rewrite import Progress, reporting_progress

_PATIENCE_SECONDS: Final = 0.7


@contextmanager
def shown() -> Iterator[None]:
    """The line appears once the wait is noticeable, and goes at the end. A pipe or a file gets nothing."""
    due, width = time.monotonic() + _PATIENCE_SECONDS, 0

    def write(text: str) -> None:
        nonlocal width
        text = text[: shutil.get_terminal_size().columns - 1]
        print(f"\r{text:{width}}\r", end="", file=sys.stderr, flush=True)
        width = len(text)

    def show(progress: Progress) -> None:
        if time.monotonic() >= due:
            write(progress.words or f"pass {progress.done + 1} of {progress.total}: {progress.name}")

    try:
        with reporting_progress(show if sys.stderr.isatty() else None):
            yield
    finally:
        if width:
            write("")
