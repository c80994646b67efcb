"""Promotion: stage the part of an input that a whole workgroup reads, for its threads to read from there.

    forall thread:                             forall thread:
      for k:                                     for k:
        matmul(A[thread's rows, k], …)    ==>      %staged = copy(A[workgroup's rows, k])
                                                   matmul(%staged[thread's rows], …)

As written, every thread makes the same copy, so the program means what it did. Handing out threads later
turns that into one copy, in shared memory, which they make together.
"""

from irexplorer.analysis.index_ranges import remainders
from irexplorer.dialects import affine, gpu, linalg, scf, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.ir import AffineMap, Builder, TensorType, Value
from irexplorer.passes.codegen.gpu.limits import LOAD_WIDTH
from irexplorer.passes.codegen.tiles.primitives import primitive
from irexplorer.rewrite import Declined


@primitive
def promote_input(op: linalg.Structured, position: int) -> tuple[linalg.Generic, tuple[int, ...]] | None:
    """Make `op` read one input from a copy. Gives the copy, and the tile of it that suits one thread."""
    is_tensor = position < len(op.inputs) and isinstance(op.inputs[position].type, TensorType)
    if not isinstance(op, linalg.Generic) or not is_tensor:
        raise op.error(
            f"operand {position} cannot be promoted: that takes a tensor input of a linalg.generic"
        )
    threads = next(
        (each for each in op.ancestors() if isinstance(each, scf.Forall) and gpu.is_over_threads(each)), None
    )
    if threads is None or threads.lowers or threads.uppers:
        Declined("there is no fixed team of threads to share a copy").report(promote_input, op)
        return None
    build, operand, map_ = Builder.before(op), op.inputs[position], op.maps[position]
    whole, own, step = _slices_behind(build, operand, threads)
    algebra = affine.Algebra()
    # Along each axis, the block is as much longer than one thread's part of it as the workgroup's tile is.
    sizes = [
        algebra.build(build, algebra[all_] - algebra[mine] + algebra[now])
        for all_, mine, now in zip(tensor.sizes_of(build, whole), own.sizes, step.sizes, strict=True)
    ]
    block = tensor.extract_slice(build, whole, Slice.of(step.offsets, sizes))
    # The axis along which a thread's tile runs goes last, so that the thread can load it as a vector.
    tiled = {loop for loop in op.parallel_loops if op.extents[loop] > 1}
    order = sorted(range(len(sizes)), key=lambda axis: bool(map_.results[axis].dims & tiled))
    layout = AffineMap.selecting(len(order), order)
    staged = tensor.empty(build, [sizes[axis] for axis in order], operand.type.element)
    maps = [AffineMap.identity(len(order)), layout]
    copy = linalg.generic(build, [block], [staged], maps, lambda _, element, __: element)
    part = Slice.of([own.offsets[axis] for axis in order], [step.sizes[axis] for axis in order])
    op.set_operand(position, tensor.extract_slice(build, copy.result, part))
    op.indexing_maps = (*op.maps[:position], layout.compose(map_), *op.maps[position + 1 :])
    return copy, tuple(_width(size) if axis == len(sizes) - 1 else 1 for axis, size in enumerate(sizes))


def _slices_behind(build: Builder, operand: Value, threads: scf.Forall) -> tuple[Value, Slice, Slice]:
    """The workgroup's tensor, the thread's slice of that, and this step's slice of the thread's."""
    step = Slice.whole(tensor.sizes_of(build, operand))
    if (
        isinstance(cut := operand.owner, tensor.ExtractSlice)
        and threads.contains(cut)
        and cut.parent is not threads
    ):
        step, operand = cut.slice, cut.source
    own = Slice.whole(tensor.sizes_of(build, operand))
    if isinstance(cut := operand.owner, tensor.ExtractSlice) and cut.parent is threads:
        own, operand = cut.slice, cut.source
    if threads.contains(operand):
        raise threads.error("an input that each thread computes for itself cannot be promoted")
    return operand, own, step


def _width(size: Index) -> int:
    return next(width for width in (LOAD_WIDTH, 2, 1) if remainders(size, width) == {0})
