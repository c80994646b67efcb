"""A build hook that byte-compiles an editable install, as pip does for a wheel.

Otherwise a Python that may not write bytecode compiles our sources again in every process, which takes
longer than compiling a small model.
"""

import compileall
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ByteCompile(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            compileall.compile_dir(Path(self.root, "irexplorer"), quiet=2)
