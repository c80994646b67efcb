"""Print, as JSON, the LLVM IR of the runtime's native functions on another system, and what they borrow.

    python runtime_source.py win32 x86_64-pc-windows-msvc

The runtime chooses its functions as it is imported, so this takes a process of its own.
"""

import ctypes
import importlib
import json
import pkgutil
import platform
import sys
from typing import ClassVar

_THIS_PROCESS = ctypes.CDLL(None)


class Library:
    """Stands for any of the other system's libraries, and notes what is asked of it."""

    asked: ClassVar[set[str]] = set()

    def __init__(self, *_, **__):
        pass

    def __getitem__(self, name):
        self.asked.add(name)
        # Importing allocates a few structs, so what this machine has too must work. The rest is never called.
        return getattr(_THIS_PROCESS, name, _THIS_PROCESS.abort)

    __getattr__ = __getitem__


def import_runtime():
    runtime = importlib.import_module("irexplorer.runtime")
    for found in pkgutil.walk_packages(runtime.__path__, "irexplorer.runtime."):
        importlib.import_module(found.name)
    return importlib.import_module("irexplorer.runtime.native.jit")


def main(system, triple):
    import_runtime()  # so that the libraries it uses are loaded for the real system
    for name in [name for name in sys.modules if name.startswith("irexplorer")]:
        del sys.modules[name]
    sys.platform, platform.machine, ctypes.CDLL = system, lambda: triple.split("-")[0], Library
    jit = import_runtime()
    jit._place_structs()
    found = {"source": jit._translate(jit._pending), "placed": [*jit._placed], "from_c": [*Library.asked]}
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
