"""Say what an op computes, in something close to NumPy: `max(%0 + %bias, 0)` for a whole `linalg.generic`.

Values keep the names that they have in the text, and constants are written out where they are used.
An op with no spelling of its own here reads as a call, so a new op needs no entry.
"""

from __future__ import annotations

from collections.abc import Mapping

from irexplorer.ir import Op, Value
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.dumps.ops import TextOp
from irexplorer.views.formulas import arrays, control, loop_nests, scalars, texts  # noqa: F401  (registering)
from irexplorer.views.formulas.commands import command
from irexplorer.views.formulas.phrases import phrase
from irexplorer.views.formulas.spelling import has_scalar_body, is_inlined, name_of, sayer
from irexplorer.views.formulas.spelling import spell as _spell
from irexplorer.views.notation import Formula

__all__ = ["formula", "has_scalar_body", "is_inlined", "name_of"]


def formula(op: Op, names: Mapping[Value, str], kernels: Kernels | None = None) -> Formula:
    """The right-hand side of `%result = …`."""
    say = sayer(names)
    if isinstance(op, TextOp):
        return _spell(op, say)
    return command(op, say, kernels or Kernels()) or phrase(op, say) or _spell(op, say)
