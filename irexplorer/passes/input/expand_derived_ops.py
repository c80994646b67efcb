"""Write the ops that have no lowering of their own with ops that have one.

    %l = stablehlo.cholesky %a    ==>    %l = stablehlo.while ... { one column: dot_general, sqrt, divide }

What comes out is plain StableHLO, so it is fused, placed and scheduled like the user's own, on every target.
Runs before: `legalize-control-flow`, because some expansions are loops.
"""

from irexplorer.dialects import stablehlo
from irexplorer.ir import Module
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import apply_rules, module_pass


@module_pass("irexplorer-expand-derived-ops")
def expand_derived_ops(module: Module) -> None:
    if all(map(_is_assertion, module.walk(stablehlo.Derived))):
        return
    # Few programs need the rules, and importing them would slow every first compilation.
    from irexplorer.passes.input.expansions import EXPANSIONS

    with carrying_attributes():
        apply_rules(module, EXPANSIONS)


def _is_assertion(op: stablehlo.Derived) -> bool:
    return isinstance(op, stablehlo.CustomCall) and op.routine() is stablehlo.Routine.ASSERTION
