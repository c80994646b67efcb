"""Packing: copy an input into the order in which the innermost loops will read it.

    B : 784x64, read as B[k, n]    ==>    P : 4x784x16, read as P[n floordiv 16, k, n mod 16]

A register tile reads a narrow column of B from top to bottom, touching one cache line in each row, and rows
that are a power of two apart even compete for the same few places in the cache. As a panel of P, the same
numbers are contiguous. The copy is made once for a workgroup, and read again by every row of its result.
"""

from irexplorer.dialects import affine, linalg, tensor
from irexplorer.ir import AffineMap, Builder, Op
from irexplorer.ir.affine import dim
from irexplorer.passes.codegen.tiles.primitives import primitive


@primitive
def pack_input(
    op: linalg.Generic, position: int, loop: int, width: int, *, origin: Op | None = None
) -> linalg.Generic:
    """Make `op` read one input from panels that are `width` iterations of `loop` wide. Gives the copy.

    In a trace the copy stands for `origin`, or else for `op`.
    """
    loops = op.maps[position].selected if position < len(op.inputs) else None
    if loops is None or loop not in loops:
        raise op.error(f"operand {position} cannot be packed along loop d{loop}: that is not one of its axes")
    build, source, axis = Builder(op.block, op, origin or op), op.inputs[position], loops.index(loop)
    # The other axes go in the order of their loops, which is the order in which they are read.
    others = sorted(
        set(range(len(loops))) - {axis}, key=lambda other: (loops[other] in op.reduction_loops, loops[other])
    )
    layout = AffineMap.of(len(loops), [dim(axis) // width, *map(dim, others), dim(axis) % width])
    sizes = tensor.sizes_of(build, source)
    panel_count = affine.apply(build, dim(axis).ceildiv(width), sizes)
    panels = tensor.empty(
        build, [panel_count, *(sizes[other] for other in others), width], source.type.element
    )
    copy = linalg.generic(
        build, [source], [panels], [AffineMap.identity(len(loops)), layout], lambda _, element, __: element
    )
    op.set_operand(position, copy.result)
    op.indexing_maps = (*op.maps[:position], layout.compose(op.maps[position]), *op.maps[position + 1 :])
    return copy
