"""Move each dispatch region into an executable of its own, and leave a dispatch of it behind.

    %y = dispatch.region {    ==>    executable { func @k(%in, %out) { store(exp(load %in), %out) } }
      exp(%x) }                      %y = dispatch @k(%x)

A kernel runs on a device and sees nothing of the host, so all that the region used becomes an argument. Only
scalar and splat constants are copied in, where code generation can fold them.

A result that updates a tensor from outside is *tied* to it: the kernel gets that tensor to read and write,
and touches only what changes. If anything still needs the old contents, the stream phase will make the copy.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from irexplorer.analysis.junctions import Use, host_code
from irexplorer.dialects import arith, cf, flow, func, scf, tensor
from irexplorer.dialects import iree_tensor_ext as extension
from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.dialects.iree_tensor_ext import Access, DispatchTensorType
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.dialects.sized import UNTIED
from irexplorer.ir import (
    Block,
    Builder,
    FunctionType,
    Module,
    Op,
    ScalarType,
    SymbolRef,
    TensorType,
    Value,
    index,
    symbols_in,
    unique_name,
)
from irexplorer.passes.flow.sizes import EqualSizes, dynamic_sizes
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-flow-outline-dispatch-regions")
def outline_dispatch_regions(module: Module) -> None:
    taken = set(symbols_in(module))
    for function in host_code(module):
        prefix = function.attributes.get("sym_name", "_initializer")
        sizes, numbers = EqualSizes(), itertools.count()
        for op in function.walk():
            if isinstance(op, cf.Assert):
                sizes.note(op)
            elif isinstance(op, flow.DispatchRegion):
                name = unique_name(f"{prefix}_dispatch_{next(numbers)}", taken)
                taken.add(name)
                with rewriting(outline, op):
                    outline(op, name, function, sizes)


def outline(region: flow.DispatchRegion, name: str, function: Op, sizes: EqualSizes) -> None:
    """Turn the region into a kernel whose arguments are the values that it used, and dispatch that."""
    build = Builder.before(region)
    _take_sizes_on_host(region, build)
    updated = _updated_tensors(region)
    overwriting = {(use.op, use.position) for uses in updated.values() for use in uses}
    inner, work = (
        region.walk()[1:],
        [op for op in region.children() if op.regions or isinstance(op, DestinationStyle)],
    )
    blocks = {op.block for op in inner}
    read = {
        value: None
        for op in inner
        for position, value in enumerate(op.operands)
        if value.block not in blocks and (op, position) not in overwriting
    }

    kernel = _Kernel(build, sizes)
    inside = {value: kernel.receive(value) for value in read}
    destinations = {result: kernel.receive_to_update(uses[0].value) for result, uses in updated.items()}
    for result, uses in updated.items():
        for use in uses:
            use.op.set_operand(use.position, destinations[result].result)
    for op in inner:
        if not inside.keys().isdisjoint(op.operands):
            op.set_operands([inside.get(value, value) for value in op.operands])
    kernel.take_body(region, destinations)

    Builder(function.block, function, region).add(kernel.as_executable(name))
    ties = [destinations[each].binding.index if each in updated else UNTIED for each in region.results]
    dispatch = flow.Dispatch(
        kernel.inputs,
        kernel.input_sizes,
        region.result_types,
        region.dims,
        ties,
        entry_point=SymbolRef.to(name, name),
        workload=kernel.workload,
        attributes=region.attributes,
    )
    dispatch.derives_from(*work)
    region.replace_with(build.add(dispatch).results)


def _take_sizes_on_host(region: flow.DispatchRegion, build: Builder) -> None:
    """A kernel that wants only a tensor's size should not be passed the tensor."""
    for dim in region.walk(tensor.Dim):
        axis = arith.constant_int(dim.axis)
        if axis is not None and not region.contains(dim.source):
            dim.replace_with([arith.as_value(build, tensor.size_of(build, dim.source, axis))])


def _updated_tensors(region: flow.DispatchRegion) -> dict[Value, list[Use]]:
    """For each result that updates a tensor from outside, the operands by which that tensor comes in."""
    updated, claimed = {}, set[Use]()
    for result in region.results:
        uses = _destination_uses(region, Use(region.body.entry.terminator, result.index))
        is_one_tensor = len({use.value for use in uses}) == 1
        if (
            is_one_tensor
            and not isinstance(uses[0].value.producer, tensor.Empty)
            and claimed.isdisjoint(uses)
        ):
            updated[result] = uses
            claimed.update(uses)
    return updated


def _destination_uses(region: flow.DispatchRegion, returned: Use) -> list[Use]:
    found, pending = [], [returned]
    while pending:
        use = pending.pop()
        value, maker = use.value, use.value.producer
        if not region.contains(value):
            found.append(use)
        elif not (isinstance(maker, DestinationStyle) and maker.updates_destination(value)):
            return []
        elif isinstance(maker, scf.If | scf.IndexSwitch):
            pending += [Use(branch.entry.terminator, value.index) for branch in maker.regions]
        else:
            pending.append(Use(maker, maker.destination_positions[value.index]))
    return found


class _Kernel:
    """A kernel function as it is built, with what the host must pass to it: scalars first, then tensors."""

    def __init__(self, host: Builder, sizes: EqualSizes) -> None:
        self._host, self._sizes = host, sizes
        self._build = host.inside(Block())
        self._received: dict[Value, Value] = {}
        self._scalars: list[Value] = []
        self._tensors: list[Value] = []
        self.input_sizes: list[Value] = []
        self.workload: list[Value] = []

    @property
    def inputs(self) -> list[Value]:
        return self._scalars + self._tensors

    def receive(self, value: Value) -> Value:
        """What stands for one of the host's values in the kernel."""
        if value.type is index:
            value = self._sizes.pick(value, self._host.block)
        if value not in self._received:
            self._received[value] = self._bring_in(value)
        return self._received[value]

    def receive_to_update(self, value: Value) -> extension.Load:
        return self._load(value, Access.READ_WRITE)

    def _bring_in(self, value: Value) -> Value:
        maker = value.producer
        if maker is not None and (splat_value(value) is not None or isinstance(maker, tensor.Empty)):
            return self._build.clone(maker, {size: self.receive(size) for size in maker.operands}).result
        if isinstance(value.type, TensorType):
            return self._load(value, Access.READ_ONLY).result
        if not isinstance(value.type, ScalarType):
            raise next(iter(value.users)).error(f"a {value.type} cannot be passed to a kernel")
        argument = self._build.block.add_argument(value.type, len(self._scalars))
        self._scalars.append(value)
        if value.type is not index:
            return argument
        # Any index may decide how much work there is, so the workgroup count must be able to see it.
        self.workload.append(value)
        return self._build(extension.WorkloadOrdinal(argument, len(self.workload) - 1))

    def _load(self, value: Value, access: Access) -> extension.Load:
        sizes = dynamic_sizes(self._host, value)
        dims = [self.receive(size) for size in sizes]
        self._tensors.append(value)
        self.input_sizes += sizes
        binding = self._build.block.add_argument(DispatchTensorType(access, value.type))
        return self._build.add(extension.Load.whole(binding, dims))

    def take_body(self, region: flow.DispatchRegion, destinations: dict[Value, extension.Load]) -> None:
        """Move the region's ops here, and store what it returned."""
        build = self._build
        dims = [[self.receive(size) for size in region.sizes_of(result)] for result in region.results]
        for result, value in zip(region.results, build.move_body(region.body.entry, []), strict=True):
            if load := destinations.get(result):
                build.add(extension.Store.whole(value, load.binding, load.dims))
            else:
                binding = build.block.add_argument(DispatchTensorType(Access.WRITE_ONLY, value.type))
                build.add(extension.Store.whole(value, binding, dims[result.index]))
        build.add(func.Return())

    def as_executable(self, name: str) -> flow.Executable:
        body = self._build.block
        code, contents = self._host.inside(Block()), self._host.inside(Block())
        signature = FunctionType(tuple(argument.type for argument in body.arguments), ())
        code.add(func.Func(name, "public", signature, body))
        contents.add(flow.ExecutableExport(name, "public", self._workgroup_count(self.workload)))
        contents.add(Module(code.block))
        return flow.Executable(name, "private", contents.block)

    def _workgroup_count(self, workload: Sequence[Value]) -> Block:
        build = self._host.inside(Block(value.type for value in workload))
        build.add(flow.Return(build.add(extension.WorkgroupCountFromSlice(build.block.arguments)).results))
        return build.block
