from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]


def test_the_notebook_runs_without_vulkan(monkeypatch, tmp_path):
    notebook = nbformat.read(ROOT / "notebooks" / "devices.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in "VK_DRIVER_FILES", "VK_ICD_FILENAMES":
        monkeypatch.setenv(name, str(tmp_path / "none.json"))
    NotebookClient(notebook, timeout=300).execute()
    printed = "".join(output.get("text", "") for cell in notebook.cells for output in cell.get("outputs", ()))
    for words in [
        "placed: 2 kernels",
        "either kind: 4 kernels",
        "before, per call: 8 queries",
        "after, per call: 0 queries, 0 places",
        "recomputed: ",
        "\ncpu: switches left: 0, binaries: 1",
        "vulkan,cpu: switches left: 1, binaries: 4",
        "vulkan: skipped",
        "vulkan,cpu: [-1. -2. -3. -4.]",
    ]:
        assert words in printed
