"""The reference of the magics, from what `%irun?` and the like show."""

import inspect

from irexplorer.notebook.magics import IrMagics
from tools.manual.writing import docstring


def page():
    signs = {"cell": "%%", "line": "%"}
    names = dict.fromkeys(name for kind in signs for name in IrMagics.magics[kind])
    parts = []
    for name in names:
        forms = [f"`{sign}{name}`" for kind, sign in signs.items() if name in IrMagics.magics[kind]]
        parts += [f"## {' and '.join(forms)}\n", docstring(inspect.getdoc(getattr(IrMagics, name)))]
    return "\n".join(parts)
