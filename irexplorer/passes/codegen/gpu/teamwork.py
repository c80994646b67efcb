"""Which parts of a kernel its threads do together, which alike, and which are left to one of them.

Outside the loops that are marked for threads, every thread runs the same ops on the same values. That does no
harm, except where it writes to memory that they share.
"""

from irexplorer.analysis.memory_accesses import accesses
from irexplorer.dialects import gpu
from irexplorer.ir import Op
from irexplorer.passes.codegen.gpu.shared_memory import is_private


def has_teamwork(op: Op) -> bool:
    """Whether something inside the op needs all the threads."""
    return any(gpu.is_over_threads(each) or isinstance(each, gpu.Collective) for each in op.walk()[1:])


def is_done_alone(op: Op) -> bool:
    """Whether the op is left to the first thread: it writes common memory, and gives the others nothing."""
    if op.results or has_teamwork(op) or any(map(gpu.is_over_threads, op.ancestors())):
        return False
    written = [buffer for buffer in accesses(op).writes if not op.contains(buffer)]
    return bool(written) and not any(map(is_private, written))
