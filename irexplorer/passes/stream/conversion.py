"""Turn tensors into resources, which are runs of bytes, and flow ops into work for a device.

    %y = flow.dispatch @k(%x)    ==>    %size = %n * 16
       : tensor<?x4xf32>{%n}            %y = stream.async.dispatch on(@cpu) @k(%x) : resource{%size}

Shapes have done their job on the host: from here on only kernels and the program's caller know them. A
reshape therefore vanishes. Resources are still values: an op with a tied result is understood to leave its
operand as it was, and `iree-stream-materialize-copy-on-write` will see to that.

Ops are converted last to first, so that each still finds tensor types on its operands.
"""

import math
from collections.abc import Sequence

from irexplorer.analysis.devices import affinity_of
from irexplorer.analysis.junctions import Junction, host_code, in_order, junctions, update_signature
from irexplorer.dialects import arith, cf, flow, hal, stream, util
from irexplorer.dialects.interfaces import FunctionLike, Index
from irexplorer.dialects.sized import split_sizes
from irexplorer.dialects.slices import mix
from irexplorer.dialects.stream import RESOURCE
from irexplorer.ir import (
    DYNAMIC,
    Block,
    Builder,
    DenseElements,
    Module,
    Op,
    Parameter,
    TensorType,
    Type,
    Value,
)
from irexplorer.passes.stream.bits import to_bits
from irexplorer.passes.stream.convert_executables import convert_executable
from irexplorer.rewrite import module_pass, rewriting, rule


@module_pass("iree-stream-conversion")
def convert_to_stream(module: Module) -> None:
    crossings = junctions(module, _is_tensor)
    carriers = {use.op for each in crossings for use in each.sources}
    carriers |= {target.producer for each in crossings for target in each.targets if target.producer}
    for junction in crossings:
        _check_defined(junction)
        if isinstance(variable := junction.owner, util.Global):
            with rewriting(convert_global, variable):
                convert_global(variable, junction)
    for function in host_code(module):
        for op in reversed(list(in_order(function))):
            if op not in carriers and any(_is_tensor(value.type) for value in (*op.operands, *op.results)):
                _convert(op)
    with rewriting(carry_resources, module):
        carry_resources(module, crossings)
    for executable in module.children():
        if isinstance(executable, flow.Executable):
            with rewriting(convert_executable, executable):
                convert_executable(executable)


def _is_tensor(type_: Type) -> bool:
    return isinstance(type_, TensorType)


def _check_defined(junction: Junction) -> None:
    function = junction.owner
    if isinstance(function, FunctionLike) and not function.body.blocks:
        raise function.error(
            f"{function.reference} is called, but has no body", remedy="define it in this module"
        )


def _convert(op: Op) -> None:
    if isinstance(op, util.GlobalStore):
        return
    lowering = next((each for each in _LOWERINGS if isinstance(op, each.matches)), None)
    if lowering is None:
        raise op.error(
            f"{op.name} cannot be compiled here",
            cause="it works on tensors, but is not part of a dispatch, and the host cannot do it by itself",
            remedy="express it with linalg ops",
        )
    with rewriting(lowering.function, op):
        made = lowering(op, Builder.before(op))
        assert isinstance(made, Op | Value)
        op.replace_with(made.results if isinstance(made, Op) else [made])


def convert_global(variable: util.Global, junction: Junction) -> None:
    """A global holds a resource, which an initializer makes from its initial value or fills with zeros."""
    type_, initial = variable.type, variable.initial_value
    assert isinstance(type_, TensorType)
    if initial is None and not (junction.sources and not variable.mutable):
        initial = DenseElements(type_.with_shape(0 if size == DYNAMIC else size for size in type_.shape), 0)
    variable.type, variable.initial_value = RESOURCE, None
    if initial is not None:
        build = Builder(Block(), origin=variable)
        constant = flow.TensorConstant if isinstance(initial, Parameter) else arith.ConstantOp
        build.add(util.GlobalStore(build(constant(initial)), variable.reference))
        build.add(util.Return())
        placement = {key: value for key, value in variable.attributes.items() if key == stream.AFFINITY}
        Builder.after(variable).add(util.Initializer(build.block, attributes=placement))


def carry_resources(module: Module, crossings: Sequence[Junction]) -> None:
    """Loops, branches, calls and globals pass on resources where they passed on tensors."""
    for junction in crossings:
        for target in junction.targets:
            target.set_type(RESOURCE)
    for function in host_code(module):
        update_signature(function)


def _product(build: Builder, factors: Sequence[Index]) -> Value:
    product = arith.constant(build, math.prod(factor for factor in factors if isinstance(factor, int)))
    for factor in factors:
        if isinstance(factor, Value):
            product = build(arith.MulI(factor, product))
    return product


def _bytes(build: Builder, tensor: Value, dims: Sequence[Value]) -> Value:
    return _product(build, [*mix(tensor.type.shape, dims), tensor.type.element.bytes])


def _bytes_of_each(build: Builder, values: Sequence[Value], dims: Sequence[Value]) -> list[Value]:
    shares = zip(values, split_sizes(values, dims), strict=True)
    return [_bytes(build, value, share) for value, share in shares if _is_tensor(value.type)]


def _byte_offset(build: Builder, tensor: Value, dims: Sequence[Value], indices: Sequence[Value]) -> Value:
    shape, offset = mix(tensor.type.shape, dims), arith.constant(build, 0)
    for axis, position in enumerate(indices):
        _check_index(build, position, shape[axis])
        distance = _product(build, [position, *shape[axis + 1 :], tensor.type.element.bytes])
        offset = build(arith.AddI(offset, distance))
    return offset


def _check_index(build: Builder, position: Value, size: Index) -> None:
    """This is the last chance: once it is part of an offset, a wrong index may land on another element."""
    known = arith.constant_int(position)
    if known is None or not isinstance(size, int) or not 0 <= known < size:
        fits = build(arith.CmpI(arith.IntegerPredicate("ult"), position, arith.as_value(build, size)))
        build.add(cf.Assert(fits, "an index is out of bounds"))


@rule
def convert_dispatch(op: flow.Dispatch, build: Builder) -> Op:
    """A dispatch takes all the bytes of each tensor."""
    sizes, zero = _bytes_of_each(build, op.inputs, op.input_sizes), arith.constant(build, 0)
    dispatch = stream.AsyncDispatch(
        op.inputs,
        sizes,
        [RESOURCE] * len(op.results),
        _bytes_of_each(build, op.results, op.output_sizes),
        op.tied_operands,
        entry_point=op.entry_point,
        workload=op.workload,
        ranges=[bound for size in sizes for bound in (zero, size, size)],
        affinity=affinity_of(op),
    )
    return build.add(dispatch)


@rule
def convert_import(op: hal.TensorImport, build: Builder) -> Value:
    """An argument is used where it lies."""
    size = _bytes(build, op.result, op.dims)
    return build(stream.TensorImport(op.source, op.result.type, op.dims, size, RESOURCE, affinity_of(op)))


@rule
def convert_export(op: hal.TensorExport, build: Builder) -> Value:
    """A result gets its shape back as it leaves."""
    size = _bytes(build, op.source, op.dims)
    return build(stream.TensorExport(op.source, op.source.type, op.dims, size, affinity=affinity_of(op)))


@rule
def drop_shape(op: flow.TensorReshape | flow.TensorTieShape, build: Builder) -> Value:
    """The bytes are the same, whatever shape they are given."""
    return op.source


@rule
def convert_constant(op: arith.ConstantOp, build: Builder) -> Value:
    """A constant is bytes that come with the program, unless a fill can make them."""
    value, size = op.value, _bytes(build, op.result, [])
    assert isinstance(value, DenseElements)
    if value.splat is None:
        return build(stream.AsyncConstant(value, size, RESOURCE, affinity_of(op)))
    pattern = to_bits(build, arith.constant(build, value.splat, value.type.element))
    return build(stream.AsyncSplat(pattern, size, RESOURCE, affinity_of(op)))


@rule
def convert_parameter(op: flow.TensorConstant, build: Builder) -> Value:
    """A weight is bytes that the program is given when it loads."""
    return build(stream.AsyncConstant(op.value, _bytes(build, op.result, []), RESOURCE, affinity_of(op)))


@rule
def convert_empty(op: flow.TensorEmpty, build: Builder) -> Value:
    """An empty tensor needs memory and no work."""
    return build(stream.AsyncAlloca(_bytes(build, op.result, op.dims), RESOURCE, affinity_of(op)))


@rule
def convert_splat(op: flow.TensorSplat, build: Builder) -> Value:
    """A splat repeats the bits of its value."""
    size = _bytes(build, op.result, op.dims)
    return build(stream.AsyncSplat(to_bits(build, op.value), size, RESOURCE, affinity_of(op)))


@rule
def convert_clone(op: flow.TensorClone, build: Builder) -> Value:
    """A clone copies all the bytes."""
    size = _bytes(build, op.result, op.dims)
    return build(stream.AsyncClone(op.source, size, size, RESOURCE, affinity_of(op)))


@rule
def convert_transfer(op: flow.TensorTransfer, build: Builder) -> Value:
    """The device that wants a tensor copies it into its own memory."""
    size = _bytes(build, op.result, op.dims)
    return build(stream.AsyncTransfer(op.source, size, size, RESOURCE, op.target))


@rule
def convert_load(op: flow.TensorLoad, build: Builder) -> Value:
    """The host reads an element at its distance in bytes from the start."""
    size, offset = _bytes(build, op.source, op.dims), _byte_offset(build, op.source, op.dims, op.indices)
    return build(stream.ResourceLoad(op.source, size, offset, op.result.type))


@rule
def convert_store(op: flow.TensorStore, build: Builder) -> Value:
    """Writing an element is a short fill. The device does it in its turn, so the host need not wait."""
    size, offset = _bytes(build, op.target, op.dims), _byte_offset(build, op.target, op.dims, op.indices)
    length = arith.constant(build, op.value.type.bytes)
    end, pattern = build(arith.AddI(offset, length)), to_bits(build, op.value)
    return build(stream.AsyncFill(op.target, size, offset, end, length, pattern, RESOURCE, affinity_of(op)))


_LOWERINGS = [
    convert_dispatch,
    convert_import,
    convert_export,
    drop_shape,
    convert_constant,
    convert_parameter,
    convert_empty,
    convert_splat,
    convert_clone,
    convert_transfer,
    convert_load,
    convert_store,
]
