"""Move out of a loop whatever is the same on every trip.

Why it is correct: an op moves only if it is pure and uses nothing that the loop defines. It then runs even
if the loop does not, so an op that may read out of bounds stays.
"""

from irexplorer.dialects import scf, tensor
from irexplorer.ir import MayTrap, Op, Pinned, Terminator, is_pure
from irexplorer.rewrite import module_pass, rewriting


@module_pass("loop-invariant-code-motion")
def licm(root: Op) -> None:
    for loop in reversed(root.walk()):
        if isinstance(loop, scf.Loop | scf.While):
            for op in loop.children():
                if _is_invariant(op, loop):
                    with rewriting(hoist_out_of_loop, op):
                        hoist_out_of_loop(op, loop)


def hoist_out_of_loop(op: Op, loop: Op) -> None:
    """This op gives the same result on every trip, so it runs once, ahead of the loop."""
    op.move_before(loop)


def _is_invariant(op: Op, loop: Op) -> bool:
    # An empty tensor is a place to write, and each trip needs its own.
    if Terminator in op.traits or Pinned in op.traits or isinstance(op, tensor.Empty):
        return False
    if any(map(loop.contains, op.operands)) or (op.regions and any(map(loop.contains, op.captures()))):
        return False
    return is_pure(op) and not any(MayTrap in inner.traits for inner in op.walk())
