"""Lets go of explorers that nobody can reach, and so of their traces.

ipywidgets keeps every widget for ever, and IPython every value of a cell. Here an explorer is kept only by
the cells that show it and by the user's own references. Once it has neither, it is collected and closes.
"""

from __future__ import annotations

import gc
import weakref
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.core.interactiveshell import ExecutionInfo
from ipywidgets import Widget
from ipywidgets.widgets import widget as widget_module

# Every open widget, by id. ipywidgets 8 moved the table out of the class.
_instances = widget_module._instances if hasattr(widget_module, "_instances") else Widget.widgets
# Each cell that has made or shown an explorer, with those that it shows. `None` stands for a callback.
_shown_by_cell: dict[str | None, list[Widget]] = {}
# Those let go of since the last collection.
_released: weakref.WeakSet[Widget] = weakref.WeakSet()


def hold_weakly(widget: Widget) -> None:
    """Leave a new widget working, but stop ipywidgets and its comm from keeping it alive."""
    handler = weakref.WeakMethod(widget._handle_msg)
    widget.comm.on_msg(lambda message: (handle := handler()) and handle(message))
    _instances[widget.model_id] = weakref.proxy(widget)
    _shown_here()


def keep_while_shown(widget: Widget) -> None:
    """Keep a widget until the running cell runs again."""
    _shown_here().append(widget)


def release(widget: Widget) -> None:
    """The page has no view of this widget left."""
    for shown in _shown_by_cell.values():
        shown[:] = [each for each in shown if each is not widget]
    _released.add(widget)
    _drop_from_history(widget)


def _shown_here() -> list[Widget]:
    shell: Any = get_ipython()
    if shell is None:
        return []
    if _before_cell not in shell.events.callbacks["pre_run_cell"]:
        shell.events.register("pre_run_cell", _before_cell)
    running = shell.displayhook.exec_result
    return _shown_by_cell.setdefault(_identity(running.info) if running else None, [])


def _identity(cell: ExecutionInfo) -> str | None:
    """Not every front end gives its cells ids."""
    return cell.cell_id or cell.raw_cell


def _before_cell(cell: ExecutionInfo) -> None:
    if _identity(cell) in _shown_by_cell or _released:
        _forget_cell(_identity(cell))
        _released.clear()
        # A trace is full of cycles, and Python looks through old objects too seldom to keep memory flat.
        gc.collect()


def _forget_cell(cell: str | None) -> None:
    for widget in _shown_by_cell.pop(cell, []):
        if not any(widget in shown for shown in _shown_by_cell.values()):
            _drop_from_history(widget)


def _drop_from_history(widget: Widget) -> None:
    """Take a widget out of `Out`, `_7`, `_`, `__` and `___`."""
    shell: Any = get_ipython()
    if shell is None:
        return
    values = shell.user_ns.get("_oh", {})
    for number in [number for number, value in values.items() if value is widget]:
        del values[number]
        for names in shell.user_ns, shell.user_ns_hidden:
            if names.get(f"_{number}") is widget:
                del names[f"_{number}"]
    for name in "_", "__", "___":
        for names in shell.user_ns, shell.user_ns_hidden, vars(shell.displayhook):
            if names.get(name) is widget:
                names[name] = ""
