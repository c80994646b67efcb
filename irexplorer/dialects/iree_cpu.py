"""`iree_cpu`: the schedule of a loop nest on a CPU, as data."""

from dataclasses import dataclass

from irexplorer.dialects.iree_codegen import Schedule, Sizes
from irexplorer.ir import Dialect

iree_cpu = Dialect("iree_cpu")


@iree_cpu.attribute("lowering_config")
@dataclass(frozen=True)
class LoweringConfig(Schedule):
    """What is still to be done to a linalg op, in order.

    Tile sizes are one for each loop; 0 leaves it whole.
    """

    distribution: Sizes = None
    """The tile of one workgroup. Workgroups are what threads share out."""
    cache_parallel: Sizes = None
    """The tile that goes through all the kernel's ops before the next one starts."""
    cache_reduction: Sizes = None
    """How much of a long reduction is done at a time."""
    panel: Sizes = None
    """The width of the panels into which the `packed` inputs are copied, each along a loop that it has."""
    packed: Sizes = None
    vector_parallel: Sizes = None
    """The tile of the result that is held in registers."""
    vector_reduction: Sizes = None
    """How many iterations of each reduction loop one vector instruction does."""
