"""Put a barrier wherever one thread could overtake another that it shares memory with.

    forall thread: copy into %tile    ==>    gpu.barrier    (nobody is still reading the last block)
    … read %tile                             forall thread: copy into %tile
                                             gpu.barrier    (everybody has finished writing)
                                             … read %tile

The kernel is walked in order, with the accesses made since the last barrier. A new one is needed when the
next op writes what those touched, or reads what they wrote. A loop is walked twice, for its next trip.
"""

from irexplorer.analysis.memory_accesses import Accesses, accesses
from irexplorer.dialects import func, gpu, scf
from irexplorer.ir import Block, Builder, Op
from irexplorer.passes.codegen.gpu.shared_memory import is_private
from irexplorer.passes.codegen.gpu.teamwork import has_teamwork, is_done_alone
from irexplorer.rewrite import op_pass, rewriting


@op_pass("iree-codegen-gpu-insert-barriers", func.Func)
def insert_barriers(function: func.Func) -> None:
    if has_teamwork(function):
        for block in function.body.blocks:
            _walk(block, Accesses())


def _walk(block: Block, pending: Accesses) -> Accesses:
    for op in block.ops:
        if isinstance(op, gpu.Barrier):
            pending = Accesses()
        elif op.regions and not _is_one_piece(op):
            for _ in range(2 if _repeats(op) else 1):
                entering = pending
                # The region may not run at all, so what was pending before it still is.
                for inner in (inner for region in op.regions for inner in region.blocks):
                    pending |= _walk(inner, pending if isinstance(op, scf.While) else entering)
        else:
            made = accesses(op)
            if not all(map(is_private, pending.conflicts(made))):
                with rewriting(wait_for_other_threads, op):
                    wait_for_other_threads(op)
                pending = Accesses()
            pending |= made
    return pending


def _repeats(op: Op) -> bool:
    """A parallel loop that was not handed out runs trip by trip, like any other."""
    return isinstance(op, scf.For | scf.While) or (isinstance(op, scf.Forall) and not gpu.is_over_threads(op))


def _is_one_piece(op: Op) -> bool:
    """Whether it needs no barrier inside: its threads keep out of each other's way, or one does it all."""
    if has_teamwork(op):
        return False
    return gpu.is_over_threads(op) or is_done_alone(op) or all(map(is_private, accesses(op).writes))


def wait_for_other_threads(op: Op) -> None:
    """This op touches memory that another thread may still be working on."""
    Builder.before(op).add(gpu.Barrier())
