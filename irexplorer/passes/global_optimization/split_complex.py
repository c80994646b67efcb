"""Replace each complex value by a real and an imaginary one, so that no later pass meets any.

    %z = generic(%x, %y) { complex.mul }    ==>    %z.re, %z.im = generic(%x.re, %x.im, %y.re, %y.im) {
                                                     a * c - b * d, a * d + b * c }

Kept apart, the parts fill whole vectors, and need no shuffles. Only the caller's arrays have them in pairs,
which the program sees as a last axis of 2.
Runs after: fusion, which sees a complex tensor as one result and so can merge whole chains of such ops.
"""

from collections.abc import Sequence

from irexplorer.dialects import util
from irexplorer.ir import Module, Op
from irexplorer.ir.types import is_complex
from irexplorer.passes.common.canonicalize import canonicalize
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.passes.common.cse import cse
from irexplorer.passes.global_optimization.fuse_elementwise import fuse_elementwise
from irexplorer.passes.global_optimization.normalize import normalize_loop_nests
from irexplorer.passes.global_optimization.unit_dims import fold_unit_dims
from irexplorer.rewrite import apply_rules, module_pass, require_none


@module_pass("irexplorer-split-complex")
def split_complex(module: Module) -> None:
    if not _defines_complex(module.walk()):
        return
    from irexplorer.passes.complex_numbers import separating, splitting

    with carrying_attributes():
        apply_rules(module, splitting.RULES)
        require_none(
            module,
            lambda op: _defines_complex([op]) and op.dialect != "complex",
            cause="it cannot work on complex numbers",
            remedy="apply it to the real and the imaginary part",
        )
        cse(module)
        apply_rules(module, [separating.separate_parts])
    for tidy in (fold_unit_dims, canonicalize, normalize_loop_nests, fuse_elementwise):
        tidy(module)


def _defines_complex(ops: Sequence[Op]) -> bool:
    types = {value.type for op in ops for value in op.results}
    blocks = (block for op in ops for region in op.regions for block in region.blocks)
    types.update(value.type for block in blocks for value in block.arguments)
    types.update(op.type for op in ops if isinstance(op, util.Global))
    return any(map(is_complex, types))
