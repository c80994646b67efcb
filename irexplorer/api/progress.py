"""A progress bar under the cell, while a long compilation runs."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from typing import Any, Final

from irexplorer.rewrite import Progress, reporting_progress

_PATIENCE_SECONDS: Final = 0.7
_SECONDS_BETWEEN_UPDATES: Final = 0.1


@contextmanager
def shown() -> Iterator[None]:
    """Show the progress of the passes that run inside. Outside a Jupyter kernel, this does nothing."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        yield
        return
    bar = _Bar()
    try:
        with reporting_progress(bar.show):
            yield
    finally:
        bar.remove()


class _Bar:
    """It appears only once the wait is noticeable, so a quick compilation adds no output."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE_SECONDS
        self._output: Any = None

    def show(self, progress: Progress) -> None:
        from IPython.display import DisplayHandle

        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
        if self._output:
            self._output.update(_bundle(progress), raw=True)
        else:
            self._output = DisplayHandle()  # type: ignore[no-untyped-call]
            self._output.display(_bundle(progress), raw=True)

    def remove(self) -> None:
        # Jupyter cannot delete one output, and `clear_output` would take what the user printed as well.
        if self._output:
            self._output.update({"text/plain": ""}, raw=True)


def _bundle(progress: Progress) -> dict[str, str]:
    words = progress.words or f"Compiling: pass {progress.done + 1} of {progress.total}, {progress.name}"
    bar = f'<progress value="{progress.done}" max="{progress.total}" aria-label="Compiling"></progress>'
    return {"text/plain": words, "text/html": f"{bar}&ensp;{escape(words)}"}
