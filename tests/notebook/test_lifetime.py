"""An explorer lives while a cell shows it or the user holds it, and no longer."""

import subprocess
import sys
import weakref

import ipywidgets
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from irexplorer.notebook.explorer import Explorer
from support.traces import REDUNDANT, trace_of


class Notebook:
    def __init__(self, shell):
        self.shell, self._made = shell, []
        shell.user_ns |= {"explore": self._explore, "ipywidgets": ipywidgets}

    def _explore(self):
        explorer = Explorer(trace_of(REDUNDANT, "cse"))
        self._made.append(weakref.ref(explorer))
        return explorer

    def run(self, cell_id, code):
        self.shell.run_cell(code, store_history=True, cell_id=cell_id).raise_error()

    def alive(self):
        return [index for index, made in enumerate(self._made) if made() and made().comm]

    def send(self, index, content):
        self._made[index]().comm._msg_callback({"content": {"data": content}, "buffers": []})


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setattr("irexplorer.notebook.lifetime._shown_by_cell", {})
    InteractiveShell.clear_instance()
    yield Notebook(InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}})))
    InteractiveShell.clear_instance()


@pytest.mark.parametrize("cell_id", ["a", None])
@pytest.mark.parametrize("code", ["explore()", "shown = explore(); shown", "unshown = explore()"])
def test_running_a_cell_again_releases_what_it_made(notebook, cell_id, code):
    for _ in range(4):
        notebook.run(cell_id, code)
    assert notebook.alive() in ([3], [2, 3])


def test_one_that_is_named_or_shown_elsewhere_keeps_working(notebook):
    for keep in "named = _", "box = ipywidgets.VBox([_]); del box", "display(_)", "pass":
        notebook.run("a", "explore()")
        notebook.run(keep, keep)
    notebook.run("a", "pass")
    assert notebook.alive() == [0, 1, 2]
    notebook.send(0, {"method": "update", "state": {"step": 1}})
    assert notebook.shell.user_ns["named"].step == 1


def test_one_whose_output_is_gone_is_released(notebook):
    notebook.run("a", "explore()")
    notebook.run("b", "explore()")
    notebook.send(0, {"method": "custom", "content": {"name": "unshown"}})
    notebook.run("c", "pass")
    assert notebook.alive() == [1]


def test_python_exits_quietly_with_an_explorer_alive():
    script = f"import irexplorer as ix; explorer = ix.explore({REDUNDANT!r}, passes='cse')"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""
