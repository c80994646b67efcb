"""Spell every tensor computation with a few ops: `linalg.generic`, `linalg.fill` and slices.

    %p = tensor.pad %x ... 0.0    ==>    %zeros = linalg.fill 0.0
                                         %p = tensor.insert_slice %x into %zeros

Named ops are pleasant to write, but every later pass would need a case for each. A generic says the
same with indexing maps, which is all that fusion and tiling look at.
"""

from collections.abc import Callable, Sequence

from irexplorer.dialects import affine, arith, cf, linalg, math, scf, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.scalar_ops import ElementOp, splat_value
from irexplorer.dialects.slices import Slice
from irexplorer.ir import (
    DYNAMIC,
    AffineMap,
    Builder,
    Module,
    Op,
    TensorType,
    Value,
    clone,
    element_type,
    f32,
    index,
)
from irexplorer.passes.common.carried_attributes import carrying_attributes
from irexplorer.passes.global_optimization import decompose_moves, decompose_numbers
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, require_none, rule


@module_pass("iree-global-opt-generalize-linalg-named-ops")
def decompose(module: Module) -> None:
    rules = [
        named_to_generic,
        softmax_to_generics,
        arithmetic_to_generic,
        splat_to_fill,
        generate_to_generic,
        pad_to_insert,
        concat_to_inserts,
        reshape_to_regrouping,
    ]
    with carrying_attributes():
        apply_rules(module, [*rules, *decompose_moves.RULES, *decompose_numbers.RULES, forall_to_for])
    require_none(
        module,
        lambda op: (
            op.dialect in ("memref", "vector") or (isinstance(op, linalg.Structured) and not op.results)
        ),
        cause="a program starts out on tensors; memrefs and vectors exist only inside its kernels",
        remedy="write it with tensors",
    )


@rule
def named_to_generic(op: linalg.Named | linalg.Map | linalg.Reduce, build: Builder) -> Outcome:
    """Write out the indexing maps and the body that a named op stands for."""
    if not op.results or (isinstance(op, linalg.Fill) and op.inputs[0].type is op.result.type.element):
        return Declined("it is as simple as it gets")
    generic = linalg.generic(
        build, op.inputs, op.outputs, op.maps, lambda b, *args: b.clone_body(op.scalar_body, args)
    )
    for inner in generic.children():
        inner.derives_from(op)
    return generic


@rule
def softmax_to_generics(op: linalg.Softmax, build: Builder) -> Outcome:
    """Subtract each row's largest element, so that no exponential overflows; then divide by their sum."""
    type_, sizes = op.input.type, tensor.sizes_of(build, op.input)
    across = [axis for axis in range(type_.rank) if axis != op.dimension]
    each, row = AffineMap.identity(type_.rank), AffineMap.selecting(type_.rank, across)
    wide = f32 if type_.element.bytes < f32.bytes else type_.element

    def reduce(source: Value, start: float, combiner: type[Op]) -> Value:
        empty = tensor.empty(build, [sizes[axis] for axis in across], wide)
        starts = linalg.fill(build, arith.constant(build, start, wide), empty)
        return linalg.generic(
            build, [source], [starts], [each, row], lambda b, x, y: b(combiner(y, linalg.convert(b, x, wide)))
        ).result

    def combine(source: Value, rows: Value, dest: Value, function: Callable[..., Value]) -> Value:
        def body(b: Builder, x: Value, y: Value, out: Value) -> Value:
            return linalg.convert(b, function(b, linalg.convert(b, x, wide), y), out.type)

        return linalg.generic(build, [source, rows], [dest], [each, row, each], body).result

    largest, empty = reduce(op.input, float("-inf"), arith.MaximumF), tensor.empty(build, sizes, wide)
    powers = combine(op.input, largest, empty, lambda b, x, y: b(math.Exp(b(arith.SubF(x, y)))))
    return combine(powers, reduce(powers, 0.0, arith.AddF), op.output, lambda b, x, y: b(arith.DivF(x, y)))


@rule
def arithmetic_to_generic(op: ElementOp, build: Builder) -> Outcome:
    """Arithmetic on tensors is a loop nest around the same arithmetic on scalars."""
    type_ = op.result.type
    if not isinstance(type_, TensorType) or not isinstance(op.operands[0].type, TensorType):
        return Declined("it does not work element by element on tensors")

    def body(inside: Builder, *elements: Value) -> Value:
        return inside(clone(op, dict(zip(op.operands, elements, strict=False)), [element_type(type_)]))

    dest = tensor.empty(build, tensor.sizes_of(build, op.operands[0]), type_.element)
    return linalg.generic(
        build, op.operands, [dest], [AffineMap.identity(type_.rank)] * (len(op.operands) + 1), body
    )


@rule
def splat_to_fill(op: arith.ConstantOp | tensor.Splat, build: Builder) -> Outcome:
    """A tensor of one repeated number need not be stored: a fill makes it wherever it is wanted."""
    type_ = op.result.type
    if not isinstance(type_, TensorType) or (not op.operands and splat_value(op.result) is None):
        return Declined("it is not one number repeated")
    scalar = op.operands[0] if op.operands else arith.constant(build, splat_value(op.result), type_.element)
    return linalg.fill(build, scalar, tensor.empty(build, tensor.sizes_of(build, op.result), type_.element))


def _from_indices(op: tensor.Generate | tensor.Pad, build: Builder) -> Value:
    """A tensor like the op's result, whose elements the op's body computes from their indices."""
    type_ = op.result.type

    def body(inside: Builder, _: Value) -> list[Value]:
        return inside.clone_body(
            op.body.entry, [inside(linalg.LoopIndex(axis)) for axis in range(type_.rank)]
        )

    dest = tensor.empty(build, tensor.sizes_of(build, op.result), type_.element)
    return linalg.generic(build, [], [dest], [AffineMap.identity(type_.rank)], body).result


@rule
def generate_to_generic(op: tensor.Generate, build: Builder) -> Outcome:
    """Generating a tensor is a loop nest with no inputs, whose body asks for its indices."""
    return _from_indices(op, build)


@rule
def pad_to_insert(op: tensor.Pad, build: Builder) -> Outcome:
    """Make the whole larger tensor out of the padding, and write the source into its middle."""
    middle = Slice.of([low for low, _ in op.edges], tensor.sizes_of(build, op.source))
    return tensor.insert_slice(build, op.source, _from_indices(op, build), middle)


@rule
def concat_to_inserts(op: tensor.Concat, build: Builder) -> Outcome:
    """Concatenating is writing each part into its own slice of the result."""
    result = tensor.empty(build, tensor.sizes_of(build, op.result), op.result.type.element)
    algebra, offsets = affine.Algebra(), list[Index]([0] * op.result.type.rank)
    for part in op.inputs:
        sizes = tensor.sizes_of(build, part)
        result = tensor.insert_slice(build, part, result, Slice.of(offsets, sizes))
        offsets[op.dim] = algebra.build(build, algebra[offsets[op.dim]] + algebra[sizes[op.dim]])
    return result


@rule
def reshape_to_regrouping(op: tensor.ReshapeTo, build: Builder) -> Outcome:
    """Read the new sizes; then any reshape is merging all the axes, and splitting them anew."""
    sizes: list[Index] = []
    for axis, stated in enumerate(op.result.type.shape):
        given = linalg.convert(build, build(tensor.Extract(op.shape, [arith.constant(build, axis)])), index)
        if stated == DYNAMIC:
            fits = arith.CmpI(arith.IntegerPredicate.SGE, given, arith.constant(build, 0))
        else:
            fits = arith.CmpI(arith.IntegerPredicate.EQ, given, arith.constant(build, stated))
        build.add(cf.Assert(build(fits), f"the shape's size for axis {axis} does not fit the result's type"))
        sizes.append(given if stated == DYNAMIC else stated)
    if len(sizes) == 1 and isinstance(sizes[0], Value):
        # A vector needs no splitting, so nothing else would compare its length with the one asked for.
        return tensor.collapse(build, tensor.reshape(build, op.source, [1, *sizes]), ((0, 1),))
    return tensor.reshape(build, op.source, sizes)


@rule
def forall_to_for(op: scf.Forall, build: Builder) -> Outcome:
    """Iterations that may run in any order may run in order. Threads share the work inside them."""

    def nest(build: Builder, counters: list[Value], carried: Sequence[Value]) -> Sequence[Value]:
        if len(counters) < len(op.ranges):
            bounds = op.ranges[len(counters)]
            return scf.for_loop(
                build, *bounds, carried, lambda b, i, *rest: nest(b, [*counters, i], rest)
            ).results
        return scf.run_iteration(build, op, counters, carried)

    return nest(build, [], op.inits)
