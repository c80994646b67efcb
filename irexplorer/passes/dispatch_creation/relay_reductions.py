"""On a GPU, run a very long reduction whose order matters as one dispatch after another.

    %r = argmax(%x) : 131072    ==>    for k step 16384: %r = argmax(%x[k:k+16384]), starting from %r

One thread must take all its steps, and drivers do not let a thread run for ever: a desktop's watchdog resets
the device, and lavapipe cuts loops short after 65,535 trips.
Why it is correct: only the outermost reduction loop is cut, so the steps keep their order.
"""

import math

from irexplorer.analysis.devices import Devices
from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.loop_nests import combiner, is_laid_out_by_hand
from irexplorer.dialects import linalg
from irexplorer.ir import Module
from irexplorer.passes.codegen.tiles.reduction_tiling import tile_reduction
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import module_pass, rewriting

_STEPS_OF_A_DISPATCH = 1 << 14


@module_pass("irexplorer-relay-long-reductions")
def relay_reductions(module: Module) -> None:
    long = [op for function in host_code(module) for op in function.walk(linalg.Generic) if _is_too_long(op)]
    if long and Devices(module).sole_target("llvm-cpu") is None:
        for op in long:
            with carrying_attributes(), rewriting(relay_reduction, op):
                relay_reduction(op)


def _is_too_long(op: linalg.Generic) -> bool:
    extents = [op.extents[loop] for loop in op.reduction_loops]
    if min(extents, default=0) <= 0 or math.prod(extents) <= 2 * _STEPS_OF_A_DISPATCH:
        return False
    return combiner(op) is None and not is_laid_out_by_hand(op)


def relay_reduction(op: linalg.Generic) -> None:
    """Let the host loop over stretches of the reduction. Each dispatch carries on from the last."""
    outer, *inner = op.reduction_loops
    stretch = max(1, _STEPS_OF_A_DISPATCH // math.prod(op.extents[loop] for loop in inner))
    tile_reduction(op, [stretch * (loop == outer) for loop in range(len(op.iterators))], peel=True)
