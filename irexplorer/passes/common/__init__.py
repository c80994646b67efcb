"""Passes that clean up at any level, and run in several phases."""

from irexplorer.passes.common.canonicalize import canonicalize, fold
from irexplorer.passes.common.cse import cse, dce
from irexplorer.passes.common.inline import inline
from irexplorer.passes.common.licm import licm
from irexplorer.passes.common.symbol_dce import symbol_dce

__all__ = ["canonicalize", "cse", "dce", "fold", "inline", "licm", "symbol_dce"]
