"""What kind of work a structured op does, read from its indexing maps and its body."""

import math
from collections.abc import Collection
from functools import cache

from irexplorer.dialects import arith, flow, linalg, tensor, vector
from irexplorer.dialects import math as math_dialect
from irexplorer.dialects.scalar_ops import Binary, ScalarOp
from irexplorer.ir import DYNAMIC, AffineMap, Constant, FloatType, IntegerType, Op, Value
from irexplorer.ir.affine import Compound
from irexplorer.rewrite import Declined

# What a dynamic size counts as wherever only its order of magnitude matters.
TYPICAL_DYNAMIC_SIZE = 512

_SLOW_ARITHMETIC = (arith.DivF, arith.DivSI, arith.DivUI, arith.RemF, arith.RemSI, arith.RemUI)


def estimated_extents(op: linalg.Structured) -> list[int]:
    """The rows of a result are typical all together, so a batch of long sequences is taken to be small."""
    known = op.extents
    if DYNAMIC not in known:
        return list(known)
    extents, rows = [TYPICAL_DYNAMIC_SIZE if extent == DYNAMIC else extent for extent in known], 1
    for loop in reversed(op.parallel_loops[:-1]):
        if known[loop] == DYNAMIC:
            extents[loop] = max(1, TYPICAL_DYNAMIC_SIZE // max(1, rows))
        rows *= extents[loop]
    return extents


_COMPLEX_COSTS = {"create": 0, "re": 0, "im": 0, "conj": 1, "neg": 2, "add": 2, "sub": 2, "mul": 4}


def body_cost(op: linalg.Structured) -> int:
    """Roughly how many instructions one run of the body takes."""
    *body, _ = op.scalar_body.ops
    nested = [inner for outer in body if outer.regions for inner in outer.walk()[1:]]
    return sum(map(_cost, map(type, body + nested)))


@cache
def _cost(kind: type[Op]) -> int:
    dialect, _, name = kind.name.partition(".")
    if Constant in kind.traits:
        return 0
    if dialect == "complex":
        return _COMPLEX_COSTS.get(name, 64)
    is_slow = dialect == "math" and not issubclass(kind, math_dialect.AbsF | math_dialect.Fma)
    return 16 if is_slow or issubclass(kind, _SLOW_ARITHMETIC) else 1


def widest_element(op: linalg.Structured) -> int:
    """The bytes of the widest number that the body handles, which limits how many fit in a register."""
    body = op.scalar_body
    types = {
        value.type for value in (*body.arguments, *(result for inner in body.ops for result in inner.results))
    }
    return max((each.bytes for each in types if isinstance(each, FloatType | IntegerType)), default=8)


def panel_widths(op: linalg.Structured) -> dict[int, int]:
    """The loops along which an operand is packed, as in `(n floordiv 16, k, n mod 16)`, with the widths."""
    return {
        atom.lhs.as_dim: atom.rhs.constant
        for map_ in op.maps
        if map_.selected is None
        for result in map_.results
        for atom, _ in result.terms
        if isinstance(atom, Compound) and atom.operator == "mod" and atom.lhs.as_dim is not None
    }


def slides_window(op: linalg.Structured) -> bool:
    """Whether an input is indexed by a sum or multiple of loops, as in a convolution or pooling."""
    indices = (result for map_ in op.input_maps for result in map_.results)
    return any(each.as_dim is None and each.strides is not None for each in indices)


def is_product(op: linalg.Structured) -> bool:
    """Whether it is a matmul, batched or not: it reuses its inputs, and no index mixes two loops.

    A convolution of width 1 with a stride is one too, although it `slides_window`.
    """
    return reuses_inputs(op) and all(len(each.dims) <= 1 for map_ in op.maps for each in map_.results)


def is_elementwise(op: linalg.Structured) -> bool:
    """Whether each run of the body writes an element of its own."""
    return not op.reduction_loops and all(map_.is_permutation for map_ in op.output_maps)


def is_laid_out_by_hand(op: linalg.Structured) -> bool:
    """Ahead of dispatch creation: whether the user has drawn its kernel, or chosen tiles for its loops."""
    return "lowering_config" in op.attributes or op.enclosing(flow.DispatchRegion) is not None


def is_gather(op: linalg.Structured) -> bool:
    """Whether the body reads tensors at indices that it computes."""
    return bool(op.walk(tensor.Extract))


def reuses_inputs(op: linalg.Structured) -> bool:
    """Whether it is a reduction that reads each input element many times, like a matmul or convolution.

    Such an op is limited by arithmetic, not by memory, if its tiles are shaped to keep those elements near.
    """
    loops = len(op.iterators)
    windowed = any(len(result.dims) > 1 for map_ in op.input_maps for result in map_.results)
    return bool(op.reduction_loops and op.inputs) and (
        windowed or all(len(map_.dims) < loops for map_ in op.input_maps)
    )


def innermost_loops(map_: AffineMap) -> frozenset[int]:
    """The loops that move along an operand's last, contiguous axis."""
    return map_.results[-1].dims if map_.results else frozenset()


def largest_input_map(op: linalg.Structured) -> AffineMap:
    """The map of the input that has the most elements, or the output's if there are no inputs."""
    extents = estimated_extents(op)
    return max(op.input_maps or op.maps, key=lambda map_: math.prod(extents[loop] for loop in map_.dims))


def combiner(op: linalg.Structured) -> Binary | None:
    """The op that folds each new value into a reduction's one output, if their order does not matter."""
    accumulator, last = op.scalar_body.arguments[-1], op.scalar_body.terminator.operands[0].owner
    if len(op.outputs) != 1 or not isinstance(last, Binary) or type(last) not in vector.COMBINERS:
        return None
    is_plain = list(accumulator.users) == [last] and last.lhs is not last.rhs and len(last.result.users) == 1
    return last if is_plain else None


def can_vectorize(op: linalg.Structured, loops: Collection[int]) -> bool:
    """Whether several iterations of these loops can run at once, as the lanes and rows of vectors."""
    return why_not_vectors(op, loops) is None


def why_not_vectors(op: linalg.Structured, loops: Collection[int]) -> Declined | None:
    if any(len(result.dims.intersection(loops)) > 1 for map_ in op.maps for result in map_.results):
        return Declined("two of its loops move along the same axis of an operand")
    if set(loops) & set(op.reduction_loops) and combiner(op) is None:
        return Declined("its reduction is not one sum, product, minimum or the like, so its order matters")
    varying = varying_values(op, loops)
    for inner in op.scalar_body.ops[:-1]:
        if isinstance(inner, tensor.Extract) and varying.intersection(inner.indices):
            if len(loops) > 1 or consecutive_axis(inner, varying) is None:
                return Declined("{} in its body reads elements that need not lie side by side", inner)
        elif inner.regions or (not isinstance(inner, ScalarOp) and varying.intersection(inner.operands)):
            return Declined("{} in its body has no form that works on vectors", inner)
    return None


def varying_values(op: linalg.Structured, loops: Collection[int]) -> set[Value]:
    """The values of the body that may differ from one iteration of these loops to the next."""
    body = op.scalar_body
    varying = {
        argument
        for argument, map_ in zip(body.arguments, op.maps, strict=True)
        if map_.dims.intersection(loops)
    }
    for inner in body.ops:
        if varying.intersection(inner.operands) or (
            isinstance(inner, linalg.LoopIndex) and inner.dim in loops
        ):
            varying.update(inner.results)
    return varying


def consecutive_axis(read: tensor.Extract, varying: Collection[Value]) -> int | None:
    """The one axis along which a read in a body moves, if it moves by one element for each iteration."""
    axes = [axis for axis, index in enumerate(read.indices) if index in varying]
    if len(axes) != 1:
        return None
    step = read.indices[axes[0]].owner
    while isinstance(step, arith.AddI) and (step.lhs in varying) != (step.rhs in varying):
        step = (step.lhs if step.lhs in varying else step.rhs).owner
    return axes[0] if isinstance(step, linalg.LoopIndex) else None
