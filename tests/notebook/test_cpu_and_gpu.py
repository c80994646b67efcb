from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]


@pytest.mark.vulkan
def test_the_notebook_runs_on_both(monkeypatch):
    notebook = nbformat.read(ROOT / "notebooks" / "cpu_and_gpu.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    NotebookClient(notebook, timeout=300).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    for words in "packed = ", "promote_operands = ", "CPU: right", "GPU: right":
        assert words in printed
