"""Rewrite each StableHLO op as a loop nest, or as a slice or a reshape of a tensor.

    %y = stablehlo.dot_general %a, %b    ==>    %zero = linalg.fill 0.0
                                                %y = linalg.generic ins(%a, %b) outs(%zero) { out + a * b }

StableHLO has some hundred ops, and a pass that knew them all would be enormous. A `linalg.generic` says
what any of them does with three things: loops, indexing maps and a body on scalars. Every later pass
works from those alone. Each op is lowered by itself, however wasteful that looks; fusion comes later.

Sizes that are known only at run time are checked then, with `cf.assert`, so no loop leaves its operands.
Integers lose their signs here: `ui32` division becomes `arith.divui` on `i32`.
Runs after: `legalize-control-flow`, so each StableHLO region that is left is a function on elements.
"""

from irexplorer.ir import Module
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.passes.input.lowering import LOWERINGS
from irexplorer.passes.input.signless import drop_signs
from irexplorer.rewrite import apply_rules, module_pass, rewriting


@module_pass("iree-stablehlo-to-iree-input")
def to_linalg(module: Module) -> None:
    with carrying_attributes():
        apply_rules(module, list(LOWERINGS.values()))
    # Last, because until its op is lowered, only a value's type says whether it is unsigned.
    with rewriting(drop_signs, module):
        drop_signs(module)
