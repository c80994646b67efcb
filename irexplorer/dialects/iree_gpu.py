"""`iree_gpu`: the schedule of a loop nest on a GPU, as data."""

from dataclasses import dataclass

from irexplorer.dialects.iree_codegen import Schedule, Sizes
from irexplorer.ir import Dialect

iree_gpu = Dialect("iree_gpu")


@iree_gpu.attribute("lowering_config")
@dataclass(frozen=True)
class LoweringConfig(Schedule):
    """What is still to be done to a linalg op, in order.

    Tile sizes are one for each loop; 0 leaves it whole.
    """

    workgroup: Sizes = None
    """The tile of one workgroup."""
    overlapping: Sizes = None
    """The loops whose last workgroup moves back to be a whole tile, instead of being cut short."""
    thread: Sizes = None
    """The tile of the result that one thread holds in its registers."""
    reduction: Sizes = None
    """How much of a reduction is done from one copy in shared memory."""
    promote_operands: Sizes = None
    """The inputs that the threads copy into shared memory."""
    partial_reduction: Sizes = None
    """A thread's step in a reduction that all threads work on together."""
    serial: Sizes = None
    """The step of a reduction that each thread does by itself."""
