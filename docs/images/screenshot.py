"""Take the README's picture of the explorer, in a real JupyterLab. Needs the `dev` extra."""

import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.jupyter import launch_chromium, running_lab

CELL = """
import numpy as np
import irexplorer as ix

def layer(x, w, b):
    y = x @ w + b
    return np.maximum(y, 0)

explorer = ix.explore(layer, *(np.ones(shape, "f4") for shape in [(64, 128), (128, 256), (256,)]))
explorer.selection = next(op.id for op in explorer.trace[0].module.walk() if op.name == "stablehlo.add")
explorer.step = "iree-dispatch-creation-elementwise-op-fusion"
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
