"""A machine-learning compiler that explains itself.

    import irexplorer as ix

    ix.explore(f, x)              # every pass over a NumPy function, as a graph with its diff
    ix.jit(f)(x)                  # compiles for each new shape and dtype
    program = ix.compile(text)    # StableHLO, or the MLIR of any later step
    program(x, y)

In a notebook, `%load_ext irexplorer` adds `%%mlir`, `%%opt`, `%explore`, `%irun` and `%ibench`.
"""

from __future__ import annotations

import sys
from types import ModuleType
from typing import TYPE_CHECKING

from irexplorer.api import compare, compile, explore, jit, load, open_dump, trace, transfer
from irexplorer.errors import Error

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = ["Error", "compare", "compile", "explore", "jit", "load", "open_dump", "trace", "transfer"]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """What `%load_ext irexplorer` calls."""
    from irexplorer.notebook.magics import install

    install(shell)


class _Package(ModuleType):
    """Importing the subpackage `trace` would bind it here, over the function `trace`. This stops that."""

    def __setattr__(self, name: str, value: object) -> None:
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
