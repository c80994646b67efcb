"""Install the last commit as a user would, and check that `irx lab` works in a browser.

    python tools/check_install.py                      # the wheel, and then the git URL
    python tools/check_install.py wheel --oldest       # with the lower bounds of the dependencies
    python tools/check_install.py wheel --python=python3.15

Each gets a fresh virtual environment outside the checkout. The wheel is built from the sdist, installed and
run with nothing on the path but that environment, so with neither Node.js nor a C compiler.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.jupyter import TIMEOUT_MS, Notebook, launch_chromium, running_lab  # noqa: E402

WAYS = ("wheel", "git")
MODEL = """
import numpy as np, irexplorer as ix

def model(x, w, v):
    return np.tanh(x @ w) @ v

arrays = np.random.default_rng(0).normal(size=(3, 32, 32)).astype(np.float32)
print(np.allclose(ix.compile(model, *arrays, cache=False)(*arrays), model(*arrays), atol=1e-3), ix.__file__)
"""


class Installation:
    """A fresh virtual environment, and an empty folder to work in."""

    def __init__(self, folder: Path, python: str) -> None:
        self.folder, self.work = folder, folder / "work"
        self.work.mkdir(parents=True)
        run(python, "-m", "venv", folder / "venv")
        self.scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
        self.environment = clean_environment(PATH=str(self.scripts), IRX_CACHE_DIR=str(folder / "cache"))

    def run(self, program: str, *arguments: object, **variables: str) -> str:
        return run(self.scripts / program, *arguments, cwd=self.work, env=self.environment | variables)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("way", nargs="?", choices=WAYS, help="by default, both")
    parser.add_argument("--python", default=sys.executable, help="the Python to install into")
    parser.add_argument("--oldest", action="store_true", help="hold the dependencies to tools/oldest.txt")
    parser.add_argument("--wheel", type=Path, help="check this wheel, and build none")
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of each")
    options = parser.parse_args()
    install = ["install", *(["--constraint", ROOT / "tools/oldest.txt"] if options.oldest else [])]
    with tempfile.TemporaryDirectory(prefix="irx-install-") as temporary:
        for way in [options.way] if options.way else WAYS:
            installation = Installation(Path(temporary, way).resolve(), options.python)
            if way == "wheel":
                wheel = options.wheel or build_wheel(installation.folder)
                installation.run("pip", *install, "--only-binary=:all:", wheel.resolve())
            else:
                installation.run("pip", *install, f"git+{ROOT.as_uri()}", PATH=os.environ["PATH"])
            report(f"{way}: pip installs it")
            check_commands(installation)
            check_lab(installation, options.pictures and options.pictures / f"{way}.png")


def build_wheel(folder: Path) -> Path:
    clone, built = folder / "clone", folder / "dist"
    build = [sys.executable, "-m", "build", f"--outdir={built}"]
    run("git", "clone", ROOT, clone)
    run(*build, "--sdist", clone, env=clean_environment())
    run(*build, "--wheel", next(built.glob("*.tar.gz")), env=clean_environment(PATH=""))
    report(", ".join(f"{path.name} ({path.stat().st_size / 1e6:.1f} MB)" for path in built.iterdir()))
    return next(built.glob("*-py3-none-any.whl"))


def check_commands(installation: Installation) -> None:
    print(installation.run("irx", "doctor"), end="")
    listing = installation.run("jupyter", "labextension", "list").splitlines()
    lines = [line for line in listing if line.split()[:1] == ["irexplorer"]]
    require(
        len(lines) == 1 and "enabled" in lines[0] and "OK" in lines[0], "the extension is listed", listing
    )


def check_lab(installation: Installation, picture: Path | None) -> None:
    launcher = [installation.scripts / "irx", "lab"]
    with (
        running_lab(installation.work, launcher, installation.environment) as lab,
        sync_playwright() as driver,
    ):
        lessons = sorted(installation.work.glob("irexplorer-lessons/*.ipynb"))
        expected = sorted(path.name for path in ROOT.glob("notebooks/[0-9][0-9]_*.ipynb"))
        require([path.name for path in lessons] == expected, f"{len(expected)} lessons are copied", lessons)
        page = launch_chromium(driver).new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(f"{lab.url}?token={lab.token}")
        check_lesson(Notebook(page, lessons[0]), installation, picture)
    saved = lessons[0].read_bytes()
    installation.run("irx", "lab", "--copy-only")
    require(b'"output_type"' in saved and lessons[0].read_bytes() == saved, "saved work is kept", lessons[0])


def check_lesson(notebook: Notebook, installation: Installation, picture: Path | None) -> None:
    page = notebook.page
    notebook.wait_for_kernel()
    opened = page.evaluate("jupyterapp.shell.currentWidget.title.label")
    require(opened == notebook.path.name, f"it opens on {notebook.path.name}", opened)
    is_active = page.evaluate("jupyterapp.isPluginActivated('irexplorer:highlighting')")
    require(is_active, "the extension is active", is_active)
    notebook.run_all()
    faults = page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
    require(not faults, "the lesson runs", faults)
    explorer = notebook.explorer()
    explorer.get_by_role("tab", name="Graph").click()
    expect(explorer.locator(".graph .node").first).to_be_visible(timeout=TIMEOUT_MS)
    report("the explorer draws")
    if picture:
        page.screenshot(path=picture)
    said = notebook.python(MODEL)
    require(said.startswith(f"True {installation.folder}"), "a model runs, from this installation", said)
    notebook.command("docmanager:save")
    notebook.close()


def clean_environment(**variables: str) -> dict[str, str]:
    """Without anything that would lead Python or Jupyter back to the checkout."""
    leads_back = ("PYTHON", "JUPYTER", "IRX_", "VIRTUAL_ENV")
    return {name: value for name, value in os.environ.items() if not name.startswith(leads_back)} | variables


def run(*command: object, **options: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", **options
    )
    if done.returncode:
        sys.exit(f"FAILED  {' '.join(words)}\n{done.stdout}")
    return done.stdout


def require(holds: bool, claim: str, found: object) -> None:
    if not holds:
        sys.exit(f"FAILED  {claim}: {found}")
    report(claim)


def report(claim: str) -> None:
    print(f"ok      {claim}", flush=True)


if __name__ == "__main__":
    main()
