"""What the sdist and the wheel hold. tools/check_install.py goes further, and installs them."""

import os
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTENSION = "data/share/jupyter/labextensions/irexplorer"


def build(target, source, folder, **variables):
    """With nothing on the path, so neither Node.js nor a compiler."""
    environment = {name: value for name, value in os.environ.items() if name != "IRX_SKIP_FRONT_END"}
    command = [sys.executable, "-m", "hatchling", "build", f"--target={target}", f"--directory={folder}"]
    environment |= {"PATH": "", **variables}
    return subprocess.run(command, cwd=source, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from the sdist, so that it shows that to be whole too."""
    if not ((ROOT / "extension/lab/dist").exists() or os.environ.get("CI")):
        pytest.skip("the JupyterLab extension has not been built; `make test` builds it")
    folder = tmp_path_factory.mktemp("dist")
    made = build("sdist", ROOT, folder, IRX_SKIP_FRONT_END="1")
    assert made.returncode == 0, made.stderr
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        assert not [name for name in sdist.getnames() if re.search(r"node_modules|\.venv|__pycache__", name)]
        sdist.extractall(folder / "source", filter="data")
    made = build("wheel", next((folder / "source").iterdir()), folder)
    assert made.returncode == 0, made.stderr
    with zipfile.ZipFile(next(folder.glob("*-py3-none-any.whl"))) as opened:
        yield opened


def test_the_wheel_has_the_package_and_the_lessons_and_nothing_stray(wheel):
    files = (path for path in (ROOT / "irexplorer").rglob("*") if path.is_file())
    kinds = {".py", ".typed", ".ll", ".css", ".html", ".mlir", ".js", ".txt", ".json"}
    package = {path.relative_to(ROOT).as_posix() for path in files if path.suffix in kinds}
    lessons = {f"irexplorer/course/lessons/{path.name}" for path in ROOT.glob("notebooks/[0-9]*.ipynb")}
    packed = {name for name in wheel.namelist() if not re.match(r"irexplorer-[^/]+\.(data|dist-info)/", name)}
    assert packed == package | lessons
    assert {"irexplorer/py.typed", "irexplorer/notebook/static/explorer.js"} < packed


def test_the_wheel_has_the_extension_once(wheel):
    (entry,) = (name for name in wheel.namelist() if "remoteEntry" in name and name.endswith(".js"))
    assert f"{EXTENSION}/static/" in entry
    for name in "package.json", "install.json", "static/third-party-licenses.json":
        assert any(each.endswith(f"{EXTENSION}/{name}") for each in wheel.namelist())


def test_the_wheel_has_the_licences_of_what_is_bundled(wheel):
    licences = wheel.read("irexplorer/notebook/static/third-party-licenses.txt").decode()
    assert all(name in licences for name in ("preact ", "d3-zoom ", "d3-color ", "wasm-graphviz ", "Eclipse"))
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in wheel.namelist())


@pytest.mark.skipif((ROOT / "PKG-INFO").exists(), reason="this is an sdist")
def test_building_the_repository_without_node_says_what_to_do(tmp_path):
    made = build("wheel", ROOT, tmp_path)
    assert made.returncode == 1
    assert "needs Node.js" in made.stderr
    assert "Traceback" not in made.stderr


def test_the_oldest_releases_tested_are_the_lower_bounds():
    def releases(pattern, text):
        return {name: re.sub(r"(\.0)+$", "", each) for name, each in re.findall(pattern, text, re.MULTILINE)}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    bounds = releases(r"^([\w-]+)>=([\d.]+)", "\n".join(project["dependencies"]))
    tested = releases(r"^([\w-]+)==([\d.]+)", (ROOT / "tools/oldest.txt").read_text("utf-8"))
    assert bounds == {name: tested.get(name) for name in bounds}
