"""Take the picture of `%ibench`, in a real JupyterLab. Needs the `dev` extra, and a quiet machine."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.jupyter import launch_chromium, running_lab

CELL = """
import time
import numpy as np
%load_ext irexplorer

def layer(x, w):
    hidden = np.maximum(x @ w, 0)
    return hidden, hidden * hidden

x, w = np.ones((8192, 256), np.float32), np.ones((256, 512), np.float32)
time.sleep(8)  # The browser and the server are still starting.
%ibench --seconds=2 layer x w
"""

with (
    tempfile.TemporaryDirectory() as folder,
    running_lab(Path(folder)) as lab,
    sync_playwright() as playwright,
):
    notebook = lab.open(launch_chromium(playwright), [CELL], viewport={"width": 1000, "height": 1100})
    notebook.run_all()
    report = notebook.page.locator(".jp-OutputArea-output", has_text="Of the roof")
    is_quiet = not any(words in report.inner_text() for words in ("busy", "Measure again"))
    if is_quiet:
        report.screenshot(path=Path(__file__).with_name("bench.png"))
    notebook.close()

sys.exit(0 if is_quiet else "The machine was busy, so the picture stays as it was.")
