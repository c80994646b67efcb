"""Fill only the border of a large padded tensor.

    %zeros = fill(0) : 114x114x96         ==>    %edges = four thin fills, inserted into an empty tensor
    %padded = insert_slice %x into %zeros        %padded = insert_slice %x into %edges

Filling it all costs a whole pass over memory, and nearly every element is then written again.
Why it is correct: the strips and the inserted slice cover the tensor between them.
Leaves alone: small tensors and thick borders, as each strip is a kernel to compile and to launch.
"""

import math

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import flow, linalg, tensor
from irexplorer.dialects.slices import Slice
from irexplorer.ir import DYNAMIC, Builder, Module
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule

# A smaller tensor stays in the cache from its fill to its use.
_FEWEST_BYTES = 3 << 20
_LARGEST_SHARE_OF_BORDER = 1 / 4
# A strip made of shorter runs than a cache line would touch most of the tensor's lines anyway.
_SHORTEST_RUN_BYTES = 64


@module_pass("irexplorer-fill-borders")
def fill_borders(module: Module) -> None:
    for function in host_code(module):
        if any(isinstance(op.dest.owner, linalg.Fill) for op in function.walk(tensor.InsertSlice)):
            with carrying_attributes():
                apply_rules(function, [fill_border])


@rule
def fill_border(op: tensor.InsertSlice, build: Builder) -> Outcome:
    """What is about to be overwritten need not be filled first."""
    fill, whole = op.dest.owner, op.dest.type
    if not isinstance(fill, linalg.Fill) or op.enclosing(flow.DispatchRegion) is not None:
        return Declined("it does not write into a filled tensor")
    offsets, sizes = op.static_offsets, op.static_sizes
    if DYNAMIC in (*whole.shape, *offsets, *sizes) or set(op.static_strides) != {1}:
        return Declined("the slice has gaps, or is not known until run time")
    border = whole.size - math.prod(sizes)
    if (
        whole.size * whole.element.bytes < _FEWEST_BYTES
        or not 0 < border <= whole.size * _LARGEST_SHARE_OF_BORDER
    ):
        return Declined("one fill of it all is about as quick")
    last_padded = max(axis for axis, size in enumerate(sizes) if size != whole.shape[axis])
    if math.prod(whole.shape[last_padded + 1 :]) * whole.element.bytes < _SHORTEST_RUN_BYTES:
        return Declined("its border is in pieces too small to write quickly")
    edges = tensor.empty(build, whole.shape, whole.element)
    for axis, length in enumerate(whole.shape):
        for start, end in ((0, offsets[axis]), (offsets[axis] + sizes[axis], length)):
            if start < end:
                # The strips of earlier axes have taken the corners.
                shape = [*sizes[:axis], end - start, *whole.shape[axis + 1 :]]
                corner = [*offsets[:axis], start, *[0] * (whole.rank - axis - 1)]
                strip = linalg.fill(build, fill.inputs[0], tensor.empty(build, shape, whole.element))
                edges = tensor.insert_slice(build, strip, edges, Slice.of(corner, shape))
    op.dest = edges
    return op
