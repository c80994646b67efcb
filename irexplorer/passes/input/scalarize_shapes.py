"""Compute shapes with scalars on the host, and not with tiny tensors on the device.

    %n = get_dimension_size %x, dim = 0          ==>    %n = tensor.dim %x, 0
    %shape = concatenate (reshape %n), [4]              %shape = tensor.from_elements %n, 4
    dynamic_broadcast_in_dim %bias, %shape              dynamic_broadcast_in_dim %bias, %shape

StableHLO computes a shape as it does any other tensor. Lowered like one, each size would cost a
dispatch and a wait, and nothing could see that two sizes are the same. So each entry of a shape is
traced back to the sizes and constants that it comes from. Where the trail ends, the entry is read
from its tensor, which is slow but right.
"""

from irexplorer.dialects import arith, cf, stablehlo, tensor
from irexplorer.ir import Builder, Module, Op, Value, i32
from irexplorer.passes.input.lowering.elements import compute_element
from irexplorer.passes.input.lowering.indices import read
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule

# Real shape arithmetic is a few ops deep. The limit keeps a long chain from costing much.
_DEEPEST = 32


@module_pass("iree-stablehlo-scalarize-shapes")
def scalarize_shapes(module: Module) -> None:
    apply_rules(module, [scalarize_shape_operands, assert_on_host])


@rule
def scalarize_shape_operands(op: stablehlo.DynamicallyShaped, build: Builder) -> Outcome:
    """Build an operand that holds a shape from scalars, so that the lowering sees each size by itself."""
    computed = [shape for shape in op.shape_operands if isinstance(shape.owner, stablehlo.TensorOp)]
    computed = [shape for shape in computed if shape.type.size and not shape.constant]
    if not computed:
        return Declined("no StableHLO op computes its shape")
    tracer = _Tracer(build)
    for shape in dict.fromkeys(computed):
        entries = [tracer.entry(shape, position) for position in range(shape.type.size)]
        shape.replace_uses(build(tensor.FromElements(entries, shape.type)), lambda user: user is op)
    return op


@rule
def assert_on_host(op: stablehlo.CustomCall, build: Builder) -> Op:
    """JAX checks its arguments' sizes with a custom call. That is an assertion on scalars."""
    condition, message = op.shape_assertion()
    return build.add(cf.Assert(_Tracer(build).entry(condition, 0), message))


class _Tracer:
    """Gives single elements of tensors of rank 0 or 1 as scalars."""

    def __init__(self, build: Builder) -> None:
        self.build = build
        self._found: dict[tuple[Value, int], Value] = {}

    def entry(self, source: Value, position: int, depth: int = 0) -> Value:
        if (source, position) not in self._found:
            op = source.producer
            traced = self._trace(op, position, depth + 1) if op and depth < _DEEPEST else None
            self._found[source, position] = traced or read(self.build, source, [position] * source.type.rank)
        return self._found[source, position]

    def _trace(self, op: Op, position: int, depth: int) -> Value | None:
        if isinstance(op, stablehlo.GetDimensionSize):
            size = arith.as_value(self.build, tensor.size_of(self.build, op.operand, op.dimension))
            return self.build(arith.IndexCast(size, i32))
        if not isinstance(op, stablehlo.TensorOp) or not all(map(_is_traceable, op.operands + op.results)):
            return None
        if isinstance(op, stablehlo.Concatenate):
            for part in op.inputs:
                if position < part.type.size:
                    return self.entry(part, position, depth)
                position -= part.type.size
        if isinstance(op, stablehlo.Slice) and op.ranges:
            return self.entry(op.operand, op.ranges[0][position], depth)
        if isinstance(op, stablehlo.BitcastConvert):
            return None
        if isinstance(op, stablehlo.Reshape | stablehlo.BroadcastInDim | stablehlo.Pointwise):
            entries = [self.entry(each, position % each.type.size, depth) for each in op.operands]
            return (
                compute_element(self.build, op, *entries)
                if isinstance(op, stablehlo.Pointwise)
                else entries[0]
            )
        return None


def _is_traceable(value: Value) -> bool:
    """`arith` takes no integer whose type has a sign, and those lose it only in the lowering."""
    type_ = value.type
    return bool(type_.is_static and type_.rank <= 1 and not getattr(type_.element, "sign", ""))
