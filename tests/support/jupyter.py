"""A real JupyterLab on this machine's loopback, and a Chromium to drive it with."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from playwright.sync_api import Error as PlaywrightError
from playwright.sync_api import Locator, Page, expect

ROOT = Path(__file__).parents[2]
TIMEOUT_MS = 120_000
BROWSER_FLAGS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]

# Nothing may pop up over the page, and nothing may call the internet.
SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}


class NoBrowser(Exception):
    pass


def launch_chromium(playwright):
    """The system's Chromium, or else Playwright's own, fetched if need be."""
    system = next(filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None)
    try:
        if not (system or Path(playwright.chromium.executable_path).exists()):
            fetch = [sys.executable, "-m", "playwright", "install", "chromium"]
            subprocess.run(fetch, check=True, capture_output=True, timeout=300)
        return playwright.chromium.launch(executable_path=system, args=BROWSER_FLAGS)
    except (subprocess.SubprocessError, PlaywrightError) as error:
        raise NoBrowser(
            f"no Chromium could be found or fetched; install one to test the widget ({error})"
        ) from None


@dataclass
class Lab:
    url: str
    token: str
    folder: Path

    def open(self, browser, notebook, **page_options):
        """Open a notebook, given as a path or as the sources of its code cells, and wait for its kernel."""
        name = f"test-{secrets.token_hex(4)}"
        if isinstance(notebook, Path):
            shutil.copy(notebook, self.folder / f"{name}.ipynb")
        else:
            cells = [nbformat.v4.new_code_cell(source) for source in notebook]
            kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            nbformat.write(
                nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / f"{name}.ipynb"
            )
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **page_options})
        page.set_default_timeout(TIMEOUT_MS)
        opened = Notebook(page, self.folder / f"{name}.ipynb")
        page.on("pageerror", lambda error: opened.errors.append(str(error)))
        page.on("console", lambda line: _is_fault(line) and opened.errors.append(line.text))
        page.goto(f"{self.url}lab/workspaces/{name}/tree/{name}.ipynb?token={self.token}")
        opened.wait_for_kernel()
        page.evaluate("jupyterapp.shell.collapseLeft()")
        return opened


def _is_fault(line) -> bool:
    """ipywidgets 7 asks today's front end for an old `Layout`, for any widget. The explorer needs none."""
    return line.type == "error" and "@jupyter-widgets/base, version ^1.2.0 is not registered" not in line.text


@dataclass
class Notebook:
    page: Page
    path: Path
    errors: list[str] = field(default_factory=list)
    """All that the page has logged as an error."""

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def command(self, name, **arguments):
        self.page.evaluate("async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=f"JupyterLab {name.title()}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name.title()}"
        )
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def python(self, code):
        """Run code in the notebook's kernel, and give what it prints."""
        script = """async (code) => {
            const { kernel } = jupyterapp.shell.currentWidget.sessionContext.session;
            const future = kernel.requestExecute({ code });
            let printed = "";
            future.onIOPub = ({ content }) => (printed += content.text ?? content.evalue ?? "");
            await future.done;
            return printed.trim();
        }"""
        return self.page.evaluate(script, code)

    def explorer(self, index=0) -> Locator:
        explorer = self.page.locator(".irexplorer").nth(index)
        explorer.scroll_into_view_if_needed()
        return settled(explorer)

    def workers(self):
        """How many the page has, once it has any."""
        if not self.page.workers:
            self.page.wait_for_event("worker")
        return len(self.page.workers)

    def close(self):
        self.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        self.page.close()


def settled(explorer: Locator) -> Locator:
    """Wait until an explorer has drawn all that it was asked to."""
    explorer.locator(".view[aria-busy=false]").wait_for()
    expect(explorer.locator("[aria-busy=true]")).to_have_count(0, timeout=TIMEOUT_MS)
    return explorer


@contextmanager
def running_lab(folder: Path, launcher=None, environment=None):
    """A JupyterLab that serves `folder` and reads none of the user's own settings.

    It runs this checkout, unless `launcher` and `environment` start another installation.
    """
    home = folder / ".jupyter"
    for plugin, settings in SETTINGS.items():
        path = home / "lab/user-settings" / f"{plugin.replace(':', '/')}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    checkout = {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")])}
    environment = {**(environment or checkout), **dict.fromkeys(places, str(home))}
    command = list(launcher or [sys.executable, "-m", "jupyterlab", str(folder)])
    command += ["--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
    # Test files run side by side, and two servers that start together would both pick the default port.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        command.append(f"--port={probe.getsockname()[1]}")
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            command, cwd=folder if launcher else None, env=environment, stdout=log, stderr=log
        )
    try:
        yield Lab(*_address(server, home), folder)
    finally:
        server.terminate()
        server.wait()


def _address(server, home):
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while server.poll() is None and time.monotonic() < deadline:
        if "is running at" in (home / "log").read_text():
            with suppress(StopIteration, json.JSONDecodeError):  # the file is written a moment later
                about = json.loads(next(home.glob("jpserver-*.json")).read_text())
                return about["url"], about["token"]
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
