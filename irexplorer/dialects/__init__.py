"""The dialects, a module or package for each.

Importing this package lets the parser load them on first use.
"""

import importlib
import importlib.util

from irexplorer.ir.dialect import loaders


def _load(dialect: str) -> None:
    if dialect.isidentifier() and importlib.util.find_spec(f"{__name__}.{dialect}"):
        importlib.import_module(f"{__name__}.{dialect}")


loaders.append(_load)
