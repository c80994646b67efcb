"""Record the README's moving picture of the explorer, in a real JupyterLab. Needs the `dev` extra."""

import io
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from support.jupyter import launch_chromium, running_lab, settled

CELL = """
import numpy as np
import irexplorer as ix

def layer(x, w, b):
    y = x @ w + b
    return np.maximum(y, 0)

explorer = ix.explore(layer, *(np.ones(shape, "f4") for shape in [(64, 128), (128, 256), (256,)]))
explorer
"""

# The page's animations get their time from us, so the film is smooth however slowly it is taken.
TAKE_THE_CLOCK = """() => {
    const request = requestAnimationFrame.bind(window);
    window.filmTime = 0;
    window.requestAnimationFrame = (draw) => request(() => draw(window.filmTime));
}"""
ADVANCE = "async (ms) => { window.filmTime += ms; await new Promise(requestAnimationFrame) }"
MOTION_MS = [0, 45, 35, 40, 60]  # How far the clock goes ahead of each frame of a step.
FRAME_MS, PAUSE_MS = 80, 1700


class Film:
    def __init__(self, explorer):
        self.explorer, self.frames, self.durations = explorer, [], []
        explorer.page.evaluate(TAKE_THE_CLOCK)

    def take(self, after_ms, shown_ms):
        page = self.explorer.page
        page.evaluate(ADVANCE, after_ms)
        self.frames.append(Image.open(io.BytesIO(page.screenshot(clip=self.explorer.bounding_box()))))
        self.durations.append(shown_ms)

    def follow(self, motion=MOTION_MS):
        """Wait for the explorer to answer an action, and film what it then does."""
        self.explorer.page.wait_for_timeout(1000)
        settled(self.explorer)
        for milliseconds in motion:
            self.take(milliseconds, FRAME_MS)
        self.explorer.page.evaluate(ADVANCE, 0)
        self.take(1000, PAUSE_MS)

    def save(self, path):
        first, *others = self.frames
        # With `kmax=1` each frame is whole. One coded as a difference keeps a ghost of the last.
        first.save(path, save_all=True, append_images=others, duration=self.durations, quality=75, kmax=1)


with (
    tempfile.TemporaryDirectory() as folder,
    running_lab(Path(folder)) as lab,
    sync_playwright() as playwright,
):
    page_options = {"viewport": {"width": 1000, "height": 900}, "device_scale_factor": 1.25}
    notebook = lab.open(launch_chromium(playwright), [CELL], **page_options)
    notebook.run_all()
    explorer = notebook.explorer()
    film = Film(explorer)
    film.follow(motion=[])
    explorer.locator(".sentence").click()
    notebook.page.mouse.move(0, 0)
    for title in "Loop nests", "Fused", "Kernels", "Scheduled", "Vector code":
        notebook.page.keyboard.press("ArrowRight")
        explorer.locator("h1", has_text=title).wait_for()
        film.follow()
    explorer.locator(".node", has_text="math.fma").first.click()
    notebook.page.mouse.move(0, 0)
    film.follow(motion=[])
    notebook.python("explorer.tab = 'assembly'")
    film.follow(motion=[])
    film.save(Path(__file__).with_name("explorer.webp"))
    notebook.close()
