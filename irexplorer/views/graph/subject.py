"""What a picture is about, when the reader has selected nothing."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Final

from irexplorer.dialects import linalg
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Op, VectorType
from irexplorer.ir.origin import layers_of
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.milestones import Subject

_ARITHMETIC: Final = ("arith.", "math.")


def subject_ops(subject: Subject | None, module: Op, kernels: Kernels) -> list[Op]:
    """A box, and then the op in it that matters most. Nothing, if the module has no such subject."""
    if subject == "main":
        entries = (op for op in module.children() if isinstance(op, FunctionLike) and op.is_public)
        return [main, *_most_fused(main, kernels)] if (main := next(entries, None)) else []
    executables = [op for op in module.children() if kernels.held_by(op)] if subject else []
    return _hot_loop(max(executables, key=lambda op: work_of(op, kernels))) if executables else []


def work_of(executable: Op, kernels: Kernels) -> int:
    """How many times the bodies of its loop nests run. A dynamic size counts as 1."""
    kernel = kernels.held_by(executable)
    return _iterations(kernel.ops if kernel else ())


def _iterations(ops: Iterable[Op]) -> int:
    nests = (op for op in ops if isinstance(op, linalg.Structured))
    return sum(math.prod(max(extent, 1) for extent in nest.extents) for nest in nests)


def _most_fused(function: Op, kernels: Kernels) -> list[Op]:
    """The loop nest or dispatch that does the most arithmetic in one go, if there is any."""

    def size(op: Op) -> int:
        kernel = kernels.launched_by(op)
        nests = kernel.ops if kernel else [op]
        return sum(len(nest.children()) for nest in nests if isinstance(nest, linalg.Structured))

    def weight(op: Op) -> int:
        """In a whole model, the longest formula is more often a mask than the work that matters."""
        kernel = kernels.launched_by(op)
        nests = (kernel.ops if kernel else [op]) if layers_of(op.location) else ()
        return size(op) * max(1, _iterations(nests))

    largest = max(function.walk(), key=weight)
    return [largest] if size(largest) else []


def _hot_loop(executable: Op) -> list[Op]:
    """The innermost loop that computes on vectors, and its multiply-add or else its widest op."""

    def rank(op: Op) -> tuple[int, bool, int]:
        return len(list(op.ancestors())), op.name == "math.fma", math.prod(op.result_types[0].shape)

    hottest = max(filter(_is_vector_arithmetic, executable.walk()), key=rank, default=None)
    return [hottest.parent, hottest] if hottest and hottest.parent else [executable]


def _is_vector_arithmetic(op: Op) -> bool:
    return (
        op.name.startswith(_ARITHMETIC) and bool(op.operands) and isinstance(op.result_types[0], VectorType)
    )
