"""Draw the lines between kernels: wrap each group of loop nests in a `flow.dispatch.region`.

    %m = matmul(%x, %w)        ==>    %y = flow.dispatch.region {
    %y = relu(%m + %b)                  return relu(matmul(%x, %w) + %b) }

What stays outside is the host's work. A value that passes between two regions goes through memory, so a
region also gets its own copy of whatever is cheaper to make again: a fill to start a sum from, an empty
tensor, a view. `groups.py` decides which ops go together.
Leaves alone: executables that were written by hand, which are kernels already.
"""

from collections.abc import Sequence

from irexplorer.analysis.constant_expressions import inputs_of
from irexplorer.analysis.devices import Devices
from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import flow, linalg, stream, tensor
from irexplorer.dialects.slices import dynamic_part
from irexplorer.ir import Block, Builder, Location, Module, Op, TensorType, Value, is_dead
from irexplorer.ir.origin import layers_of
from irexplorer.passes.common import dce
from irexplorer.passes.dispatch_creation.arrivals import Arrivals
from irexplorer.passes.dispatch_creation.groups import group_ending_in
from irexplorer.passes.dispatch_creation.scalar_loops import is_scalar_loop
from irexplorer.rewrite import Declined, Reason, active_journal, module_pass, rewriting

_CHEAP = Reason("it costs less to make again inside the kernel than to pass through memory")


@module_pass("iree-dispatch-creation-form-dispatch-regions")
def form_dispatch_regions(module: Module) -> None:
    on_cpu = Devices(module).sole_target("llvm-cpu") is not None
    for function in host_code(module):
        _form_inside(function, on_cpu)
    dce(module)


def _form_inside(parent: Op, on_cpu: bool) -> None:
    # Last op first: by the time we reach a fill or a view, its users have taken their copies, and it may be
    # dead.
    for block in (block for region in parent.regions for block in reversed(region.blocks)):
        taken: set[Op] = set()
        groups, arrivals = [], Arrivals(block)
        for op in reversed(block.ops):
            if op not in taken and (group := _group_for(op, arrivals, on_cpu)):
                taken.update(group)
                groups.append(group)
        for group in groups:
            if not is_dead(group[-1]):
                with rewriting(form_region, group[-1]):
                    form_region(group)


def _group_for(op: Op, arrivals: Arrivals, on_cpu: bool) -> list[Op]:
    if isinstance(op, tensor.InsertSlice):
        assert isinstance(op.source.owner, linalg.Structured)
        if op.dest.producer:
            reason = Declined("{} overwrites part of its result, which must be whole in memory first", op)
            reason.answer("fused", _group_for, op.dest.producer, op)
        return [*group_ending_in(op.source.owner, arrivals, on_cpu), op]
    if isinstance(op, linalg.Structured):
        return [*group_ending_in(op, arrivals, on_cpu)]
    if is_scalar_loop(op):
        if active_journal():
            _explain_scalar_loop(op)
        return [op]
    if not isinstance(op, flow.DispatchRegion | flow.Executable):
        if active_journal():
            _explain_other_user(op)
        _form_inside(op, on_cpu)
    return []


def _explain_other_user(op: Op) -> None:
    reason = Declined("{} is not a loop nest, and takes its result from memory", op)
    for value in op.operands:
        if value.producer and isinstance(value.type, TensorType):
            reason.answer("fused", _group_for, value.producer, op)


def _explain_scalar_loop(loop: Op) -> None:
    reason = Declined("{} goes over single elements, and becomes a kernel just as it stands", loop)
    reason.answer("vectorised", is_scalar_loop, loop)
    for value in inputs_of(loop):
        if value.producer and isinstance(value.type, TensorType):
            reason.answer("fused", is_scalar_loop, value.producer, loop)


def _place_of(group: Sequence[Op]) -> Location:
    """Its last op's. But in a model, a convolution's kernel belongs to its layer and not to the ReLU's."""
    reductions = (op for op in group if isinstance(op, linalg.Structured) and op.reduction_loops)
    return next((op for op in reductions if layers_of(op.location)), group[-1]).location


def form_region(group: Sequence[Op]) -> None:
    """These ops become one kernel. Only the last one's results leave it."""
    sink, body = group[-1], Block()
    outside, after = Builder.before(sink), Builder.after(sink)
    results = [result for result in sink.results if result.users or isinstance(sink, linalg.Structured)]
    tensors = [result for result in results if isinstance(result.type, TensorType)]
    dims = [size for result in tensors for size in dynamic_part(tensor.sizes_of(outside, result))]
    types = [result.type if result in tensors else TensorType((), result.type) for result in results]
    region = outside.add(flow.DispatchRegion(types, dims, body, location=_place_of(group)))
    for old, new in zip(results, region.results, strict=True):
        old.replace_uses(new if old in tensors else after(tensor.Extract(new)))
    for op in group:
        op.place(body)
        if affinity := op.attributes.get(stream.AFFINITY):
            # The kernel is compiled by itself, where devices have no names.
            op.set_attribute(stream.AFFINITY, None)
            region.set_attribute(stream.AFFINITY, affinity)
        _copy_cheap_producers(op, region)
    region.derives_from(*group)
    inside = outside.inside(body)
    inside.add(flow.Return([result if result in tensors else _box(inside, result) for result in results]))


def _box(build: Builder, scalar: Value) -> Value:
    """A kernel can only give its results in tensors."""
    return build(tensor.Insert(scalar, tensor.empty(build, [], scalar.type)))


def _is_view(value: Value) -> bool:
    owner = value.owner
    return isinstance(owner, tensor.ExtractSlice) or (
        isinstance(owner, tensor.ExpandShape) and _is_view(owner.source)
    )


def _copy_cheap_producers(op: Op, region: Op) -> None:
    for position, operand in enumerate(op.operands):
        producer = operand.producer
        if producer is None or region.contains(producer):
            continue
        starts_sum = (
            isinstance(producer, linalg.Fill)
            and isinstance(op, linalg.Structured)
            and position >= len(op.inputs)
        )
        if starts_sum or isinstance(producer, tensor.Empty) or _is_view(operand):
            _CHEAP.answer("fused", _copy_cheap_producers, producer, op)
            copy = Builder.before(op).clone(producer)
            if stream.AFFINITY in copy.attributes:
                copy.set_attribute(stream.AFFINITY, None)
            op.set_operand(position, copy.result)
            _copy_cheap_producers(copy, region)
