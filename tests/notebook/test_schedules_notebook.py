from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]


def test_the_notebook_runs_on_a_small_matmul(monkeypatch):
    notebook = nbformat.read(ROOT / "notebooks" / "schedules.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells[1].source = notebook.cells[1].source.replace("512, 0.5", "128, 0.01")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    NotebookClient(notebook, timeout=300).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    assert printed.count("GFLOP/s") == 7
    assert "@main_dispatch_0_matmul_128x128x128_f32" in printed
    assert "%matmul can no longer be used" in printed
