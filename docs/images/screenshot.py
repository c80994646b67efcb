"""Take the README's picture of the explorer, in a real JupyterLab. Needs the `dev` extra."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.jupyter import launch_chromium, running_lab

CELL = """
import irexplorer as ix
from support.traces import DENSE_LAYER

explorer = ix.explore(DENSE_LAYER)
explorer.step = "iree-stablehlo-to-iree-input"
explorer
"""

with (
    tempfile.TemporaryDirectory() as folder,
    running_lab(Path(folder)) as lab,
    sync_playwright() as playwright,
):
    page_options = {"viewport": {"width": 1120, "height": 900}, "device_scale_factor": 1.5}
    notebook = lab.open(launch_chromium(playwright), [CELL], **page_options)
    notebook.run_all()
    notebook.explorer().screenshot(path=Path(__file__).with_name("explorer.png"))
    notebook.close()
