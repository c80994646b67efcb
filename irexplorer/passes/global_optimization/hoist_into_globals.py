"""Compute once, at load time, whatever does not depend on a function's arguments.

    %t = exp(@weights)        ==>    initializer { @t = exp(@weights) }
    %y = dot(%x, %t)                 %y = dot(%x, @t)

Why it is correct: an op moves only if it is pure and reads nothing but constants, immutable globals and ops
that move with it, so every call would get the same value. One that may fail moves only if every call runs it.
Attributes that implement `HoistableAttribute`, such as an affinity, follow to the global and its initializer.
Leaves alone: views, fills and broadcasts, and results that outgrow their constants by more than
`max-size-increase-threshold` bytes. With `leave-fusible`, also what fusion will make all but free.
With `attach=global` the attributes go on the global only, and placement chooses where it is computed.
"""

from collections.abc import Sequence

from irexplorer.analysis.constant_expressions import ConstantExpressions
from irexplorer.errors import Error
from irexplorer.ir import Module, Op
from irexplorer.passes.global_optimization.hoisting_policy import Policy
from irexplorer.passes.global_optimization.initializers import Initializers, hoistable_attributes
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.rewrite.driver import erase_unused


@module_pass("iree-util-hoist-into-globals")
def hoist_into_globals(
    module: Module,
    *,
    max_size_increase_threshold: int = 1 << 20,
    attach: str = "both",
    leave_fusible: bool = False,
) -> None:
    if attach not in ("both", "global"):
        raise Error(f"attach cannot be '{attach}'", remedy="write attach=both or attach=global")
    if not isinstance(module, Module):
        raise module.error("globals belong to a module", remedy="run this pass on the whole module")
    initializers = Initializers(module)
    for function in initializers.functions():
        constants = ConstantExpressions(function, initializers.variables)
        chosen = Policy(constants, max_size_increase_threshold, leave_fusible).chosen()
        # Found before any edit, so that each expression names the values that earlier ones will store.
        stored = {result: op for op in chosen for result in op.results}
        expressions = [constants.expression(op, stored) for op in chosen]
        for expression in expressions:
            with rewriting(compute_at_load, expression[-1]):
                compute_at_load(expression, initializers, attach)
        for op in chosen:
            with rewriting(load_from_global, op):
                load_from_global(op, initializers)
        if chosen:
            _erase_leftovers(constants)


module_pass("iree-global-optimization-hoist-constant-expressions")(hoist_into_globals.function)


def compute_at_load(expression: Sequence[Op], initializers: Initializers, attach: str) -> None:
    """This value is the same at every call, so an initializer computes it once and keeps it in a global."""
    attributes = hoistable_attributes(expression[-1])
    initializers.add(expression, attributes, attributes if attach == "both" else {})


def load_from_global(op: Op, initializers: Initializers) -> None:
    """Read the value that was computed at load time."""
    initializers.replace_by_loads(op)


def _erase_leftovers(constants: ConstantExpressions) -> None:
    for op in reversed(constants.roots_of):
        if op.is_placed and not any(result.users for result in op.results):
            with rewriting(erase_unused, op):
                op.erase()
