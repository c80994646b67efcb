"""Turn the tensor ops that are left on the host into flow ops, which name every size that they need.

    %y = tensor.collapse_shape %x [[0, 1]]    ==>    %y = flow.tensor.reshape %x : {%n} -> {%n * 4}

None of them needs a kernel: each will become a fill, a read by the host, or nothing at all.
Runs after: `iree-flow-outline-dispatch-regions`, which takes away the tensor ops that belong to kernels.
"""

import itertools

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import arith, cf, flow, tensor
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import DYNAMIC, Builder, Module, TensorType, Value
from irexplorer.passes.flow.sizes import dynamic_sizes
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule

_EQUAL = arith.IntegerPredicate("eq")


@module_pass("iree-flow-convert-tensor-to-flow")
def convert_tensor_to_flow(module: Module) -> None:
    rules = [empty, splat, splat_constant, reshape, cast, load, store, store_each_element, select_size]
    for function in host_code(module):
        apply_rules(function, rules)


@rule
def empty(op: tensor.Empty, build: Builder) -> Value:
    """An empty tensor will be memory that nothing has written to."""
    return build(flow.TensorEmpty(op.sizes, op.result.type))


@rule
def splat(op: tensor.Splat, build: Builder) -> Value:
    """A device can fill memory with one value without a kernel."""
    return build(flow.TensorSplat(op.scalar, op.sizes, op.result.type))


@rule
def splat_constant(op: arith.ConstantOp, build: Builder) -> Outcome:
    """A constant with the same value everywhere is cheaper to fill in than to store."""
    type_, value = op.result.type, splat_value(op.result)
    if isinstance(type_, TensorType) and type_.size == 0:
        return build(flow.TensorEmpty([], type_))
    if not isinstance(type_, TensorType) or value is None:
        return Declined("it is not a tensor of one repeated value")
    return build(flow.TensorSplat(arith.constant(build, value, type_.element), [], type_))


@rule
def reshape(op: tensor.Reshape, build: Builder) -> Value:
    """Tensors lie row by row, so merging or splitting axes moves nothing."""
    sizes = dynamic_sizes(build, op.source), dynamic_sizes(build, op.result)
    return build(flow.TensorReshape(op.source, *sizes, op.result.type))


@rule
def cast(op: tensor.Cast, build: Builder) -> Value:
    """A cast changes only what is known of a shape. Kernels rely on its claim, so that is checked."""
    source, result = op.source.type, op.result.type
    sizes = dynamic_sizes(build, op.source)
    for axis, size in zip(source.dynamic_axes, sizes, strict=True):
        if result.shape[axis] != DYNAMIC:
            holds = build(arith.CmpI(_EQUAL, size, arith.constant(build, result.shape[axis])))
            build.add(cf.Assert(holds, f"a {source} is used as a {result}, but axis {axis} has another size"))
    return build(flow.TensorReshape(op.source, sizes, dynamic_sizes(build, op.result), result))


@rule
def load(op: tensor.Extract, build: Builder) -> Value:
    """The host reads one element of a tensor that a device holds."""
    return build(flow.TensorLoad(op.source, dynamic_sizes(build, op.source), op.indices))


@rule
def store(op: tensor.Insert, build: Builder) -> Value:
    """The host has a device write one element."""
    return build(flow.TensorStore(op.scalar, op.dest, dynamic_sizes(build, op.dest), op.indices))


@rule
def store_each_element(op: tensor.FromElements, build: Builder) -> Value:
    """Fill the tensor with its first element, then write the others."""
    type_ = op.result.type
    if not op.elements:
        return build(flow.TensorEmpty([], type_))
    result = build(flow.TensorSplat(op.elements[0], [], type_))
    for position, element in zip(itertools.product(*map(range, type_.shape)), op.elements, strict=True):
        if element is not op.elements[0]:
            result = build(
                flow.TensorStore(element, result, [], [arith.constant(build, i) for i in position])
            )
    return result


@rule
def select_size(op: tensor.Dim, build: Builder) -> Outcome:
    """When the axis is chosen at run time, pick among the sizes of all the axes."""
    if arith.constant_int(op.axis) is not None:
        return Declined("the axis is known")
    chosen = arith.constant(build, 0)
    for axis, size in enumerate(tensor.sizes_of(build, op.source)):
        is_chosen = build(arith.CmpI(_EQUAL, op.axis, arith.constant(build, axis)))
        chosen = build(arith.Select(is_chosen, arith.as_value(build, size), chosen))
    return chosen
