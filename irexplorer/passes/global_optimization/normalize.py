"""Put every loop nest into the one form that fusion and tiling expect.

Afterwards the parallel loops come first, in the order of the result's axes; an element-wise op reads only
its inputs and writes a fresh tensor; and each index into an input is a sum of loops that only grows.
"""

from irexplorer.analysis.loop_nests import is_elementwise
from irexplorer.dialects import affine, arith, linalg, tensor
from irexplorer.ir import AffineMap, Builder, Module, element_type
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("irexplorer-normalize-loop-nests")
def normalize_loop_nests(module: Module) -> None:
    apply_rules(module, [order_loops, write_fresh_tensor, irregular_input_to_gather])


@rule
def order_loops(op: linalg.Generic, build: Builder) -> Outcome:
    """Order the loops like the result's axes, so that it is written front to back. Reductions go last."""
    written = op.output_maps[0].selected
    if written is None or any(
        sorted(map_.selected or [-1] * len(map_.results)) != sorted(written) for map_ in op.output_maps
    ):
        raise op.error(
            "this loop nest cannot be compiled",
            cause="each output must be indexed by the same loops, with one loop to an axis",
            remedy="split it into several ops, or write it with scf.for and tensor.insert",
        )
    order = AffineMap.selecting(
        len(op.iterators), [*written, *(d for d in range(len(op.iterators)) if d not in written)]
    )
    kinds = [linalg.Iterator.PARALLEL] * len(written) + [linalg.Iterator.REDUCTION] * (
        order.dim_count - len(written)
    )
    if order.is_identity and list(op.iterators) == kinds:
        return Declined("the loops are in order")
    renumbering = order.inverse()
    op.indexing_maps = tuple(map_.compose(renumbering) for map_ in op.maps)
    op.iterator_types = tuple(kinds)
    for index_op in op.index_ops:
        index_op.dim = renumbering.evaluate(range(order.dim_count))[index_op.dim]
    return op


@rule
def write_fresh_tensor(op: linalg.Generic | linalg.Fill, build: Builder) -> Outcome:
    """An op that sets every element does not depend on its destination, except to read it like any input."""
    stale = [at for at in op.destination_positions if not isinstance(op.operands[at].owner, tensor.Empty)]
    if not stale or not is_elementwise(op):
        return Declined("it accumulates into its destination, or that is fresh already")
    output = op.operands[stale[0]]
    op.set_operand(stale[0], tensor.empty(build, tensor.sizes_of(build, output), output.type.element))
    if isinstance(op, linalg.Generic) and (argument := op.body.arguments[stale[0]]).users:
        argument.replace_uses(linalg.add_input(op, output, op.maps[stale[0]]))
    return op


def _is_regular(map_: AffineMap) -> bool:
    loops = [loop for result in map_.results for loop in result.dims]
    growing = all(result.strides is not None and result.constant >= 0 for result in map_.results)
    return growing and len(set(loops)) == len(loops)


@rule
def irregular_input_to_gather(op: linalg.Generic, build: Builder) -> Outcome:
    """A tile of a reversed, wrapped or diagonal read is no slice, so the body fetches each element."""
    position = next((at for at, map_ in enumerate(op.input_maps) if not _is_regular(map_)), None)
    if position is None:
        return Declined("a tile of each input is a slice")
    source, map_, inside = op.inputs[position], op.maps[position], Builder.at_start(op.scalar_body, op)
    counters = [inside(linalg.LoopIndex(loop)) for loop in range(map_.dim_count)]
    indices = [arith.as_value(inside, affine.apply(inside, result, counters)) for result in map_.results]
    op.body.arguments[position].replace_uses(inside(tensor.Extract(source, indices)))
    # An empty tensor takes the input's place, since a loop may have had no other operand to take its length
    # from.
    loops = sorted({result.as_dim for result in map_.results if result.as_dim is not None})
    sizes = op.loop_sizes(build)
    shape = tensor.empty(build, [sizes[loop] for loop in loops], element_type(source.type))
    linalg.add_input(op, shape, AffineMap.selecting(map_.dim_count, loops))
    linalg.remove_input(op, position)
    return op
