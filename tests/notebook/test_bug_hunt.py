from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]


def test_the_planted_bug_is_found_and_fixed(monkeypatch):
    notebook = nbformat.read(ROOT / "notebooks" / "bug_hunt.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "\n".join(each.get("text") or each.get("data", {}).get("text/plain", "") for each in outputs)
    assert printed.startswith("True")
    assert "Step 2, merge_transposes, changes the results." in printed
    assert "by_channel = by_time.transpose(0, 2, 1)" in printed
    assert printed.count("= stablehlo.") == 2
    assert "Bisection finds: None\nAgrees with NumPy: True" in printed
    assert "Not fused. They are not neighbours" in printed
