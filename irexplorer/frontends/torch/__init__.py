"""Imports a PyTorch model as StableHLO.

`exporting.py` has `torch.export` trace the model to a graph of ATen ops, `walking.py` goes through it,
and `programs.py` makes a module of it. `graphs.py` does the same for the graphs of `torch.compile`.
`questions.py` and `small_sizes.py` keep a program from taking sizes for which the model does something else.
`attributes.py` sees to what a model keeps between calls.
The translations of the ops are registered in `table.py` by the files that are imported for it below.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import torch

from irexplorer import ir
from irexplorer.frontends.importing import Request
from irexplorer.frontends.torch import (  # noqa: F401
    control,
    creation,
    elementwise,
    files,
    fourier,
    gradients,
    indexing,
    normalizing,
    products,
    programs,
    randomness,
    recurrent,
    reductions,
    shapes,
    small_sizes,
    strides,
    windows,
)

__all__ = ["import_model"]


def import_model(model: Any, request: Request) -> ir.Module:
    """The model is a module, a function, an `ExportedProgram`, or the path of one."""
    if isinstance(model, Path):
        model = files.load(model)
    if isinstance(model, torch.export.ExportedProgram):
        return programs.import_program(files.described(model, request))
    return programs.import_program(small_sizes.export(model, request))
