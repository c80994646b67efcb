"""What a build does beyond copying Python: it builds the front end, and packs the lessons.

An sdist carries the front end ready built, so only a build from the repository needs Node.js.
"""

import compileall
import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUILT = ("irexplorer/notebook/static/explorer.js", "extension/lab/dist/package.json")
NEEDS_NODE = """\
error: building irexplorer from its repository needs Node.js 20.19+ or 22.12+, with npm
  cause:  the explorer and the JupyterLab extension are written in TypeScript
  remedy: get Node.js from https://nodejs.org, or install a built wheel or sdist, which needs none"""


class Build(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        is_sdist = (root / "PKG-INFO").exists()
        if not (is_sdist or os.environ.get("IRX_SKIP_FRONT_END")):
            build_front_end(root / "extension")
        if version == "editable":
            # As pip does for a wheel. Otherwise a Python that may not write bytecode compiles our sources
            # again in every process, which takes longer than compiling a small model.
            compileall.compile_dir(root / "irexplorer", quiet=2)
        elif missing := [name for name in BUILT if not (root / name).exists()]:
            raise SystemExit(f"error: {missing[0]} has not been built, so the package would not work")
        elif self.target_name == "wheel":
            for lesson in sorted(root.glob("notebooks/[0-9][0-9]_*.ipynb")):
                build_data["force_include"][str(lesson)] = f"irexplorer/course/lessons/{lesson.name}"


def build_front_end(extension: Path) -> None:
    npm = shutil.which("npm")
    if npm is None:
        raise SystemExit(NEEDS_NODE)
    installed, wanted = extension / "node_modules/.package-lock.json", extension / "package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < wanted.stat().st_mtime:
        subprocess.run([npm, "ci", "--no-audit", "--no-fund"], cwd=extension, check=True)
    subprocess.run([npm, "run", "build:all"], cwd=extension, check=True)
