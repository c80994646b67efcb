"""Take the pictures of the Memory and Timeline tabs, in a real JupyterLab. Needs the `dev` extra."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.jupyter import launch_chromium, running_lab

CELL = """
import numpy as np
import irexplorer as ix

def transformer(x, up, down):
    for _ in range(3):
        scores = x @ x.T
        weights = np.exp(scores - scores.max(axis=1, keepdims=True))
        x = x + weights / weights.sum(axis=1, keepdims=True) @ x
        x = x + np.tanh(x @ up) @ down
    return x

arguments = [np.full(shape, 0.01, np.float32) for shape in [(192, 64), (64, 128), (128, 64)]]
explorer = ix.explore(transformer, *arguments, tab="memory")
explorer.trace.profile(*arguments)
explorer
"""

with (
    tempfile.TemporaryDirectory() as folder,
    running_lab(Path(folder)) as lab,
    sync_playwright() as playwright,
):
    notebook = lab.open(launch_chromium(playwright), [CELL], viewport={"width": 1120, "height": 900})
    notebook.run_all()
    explorer = notebook.explorer()
    for tab in "memory", "timeline":
        notebook.python(f"explorer.tab = {tab!r}")
        explorer.locator(f".{tab} .plot svg").wait_for()
        explorer.screenshot(path=Path(__file__).with_name(f"{tab}.png"))
    notebook.close()
