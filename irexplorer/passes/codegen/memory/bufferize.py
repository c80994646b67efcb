"""Give each tensor a place in memory, and turn the ops on tensors into loads and stores.

    %t1 = transfer_write %v, %t0    ==>    transfer_write %v, %buffer      (%t0 and %t1 are both %buffer)

An op's result lives where its destination does, a slice is a view, and a tensor that ends up stored to one of
the kernel's outputs is built there from the start. Only an empty tensor or a marked copy gets memory of its
own.
Runs after: `insert_copies`, which has made all of that safe.
"""

import math
from collections.abc import Sequence
from functools import singledispatchmethod

from irexplorer.analysis.bounds import upper_bound
from irexplorer.dialects import bufferization, func, hal, iree_tensor_ext, memref, scf, tensor, vector
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice, Sliced, dynamic_part, kept_axes, mix, static_part
from irexplorer.ir import (
    Block,
    Builder,
    FunctionType,
    MemRefType,
    Op,
    ScalarType,
    TensorType,
    Type,
    Value,
    clone,
)
from irexplorer.rewrite import op_pass, rewriting

# Larger or unbounded temporaries come from the heap, since a thread's scratch space is small.
_LARGEST_LOCAL = 2 << 20


@op_pass("iree-codegen-iree-comprehensive-bufferize", func.Func)
def bufferize(function: func.Func) -> None:
    # A script may have bufferised the function already.
    if any(_is_memory(value) for op in function.walk() for value in (*op.operands, *op.results)):
        with rewriting(bufferize_kernel, function):
            bufferize_kernel(function)


def bufferize_kernel(function: func.Func) -> None:
    """Replace every tensor of this kernel by the memory that holds it."""
    bufferizer = _Bufferizer()
    for store in function.walk(iree_tensor_ext.Store):
        bufferizer.stored_to.setdefault(tensor.root_destination(store.value), store)
        _move_to_top([store.binding, *store.dims], function.body.entry)
    arguments = [argument for argument in function.arguments if _is_memory(argument)]
    for argument in arguments:
        bufferizer.buffers[argument] = function.body.entry.add_argument(
            _in_memory(argument.type), argument.index
        )
    for block in function.body.blocks:
        bufferizer.convert_block(block)
    for argument in arguments:
        function.body.entry.erase_argument(argument)
    # A kernel has neither arguments nor results, but a function that a script bufferises may have both.
    inputs, results = function.function_type.inputs, function.function_type.results
    if inputs or results:
        function.function_type = FunctionType((*map(_in_memory, inputs),), (*map(_in_memory, results),))


def _in_memory(type_: Type) -> Type:
    return MemRefType(type_.shape, type_.element) if isinstance(type_, TensorType) else type_


def _move_to_top(values: Sequence[Value], block: Block) -> None:
    """Compute these values first of all. A kernel's bindings and sizes depend on nothing that it does."""
    for op in (value.producer for value in values):
        if op is not None:
            op.place(block, block.first)
            _move_to_top(op.operands, block)


def _is_memory(value: Value) -> bool:
    return isinstance(value.type, TensorType | iree_tensor_ext.DispatchTensorType)


class _Bufferizer:
    def __init__(self) -> None:
        self.buffers: dict[Value, Value] = {}
        self.stored_to: dict[Value, iree_tensor_ext.Store] = {}

    def convert_block(self, block: Block) -> None:
        """Build the new ops beside the old ones, which go once nothing needs to ask them for a size."""
        replaced = []
        homes = {
            value: tensor.root_destination(value, block)
            for value in block.terminator.operands
            if _is_memory(value)
        }
        for op in block.ops[:-1]:
            if op.regions or any(map(_is_memory, (*op.operands, *op.results))):
                made = self.convert(op, Builder.before(op))
                for old, new in zip(
                    op.results, [made] if isinstance(made, Value) else made or (), strict=True
                ):
                    if _is_memory(old):
                        self.buffers[old] = new
                    else:
                        old.replace_uses(new)
                replaced.append(op)
        if isinstance(block.terminator, func.Return):
            self._hand_over(block.terminator)
        else:
            self._finish(block.terminator, homes)
        for op in reversed(replaced):
            op.erase()
        for op in block.ops:
            if isinstance(op, memref.Alloc) and block.terminator not in op.result.users:
                Builder(block, block.terminator, op).add(memref.Dealloc(op.result))

    def _hand_over(self, end: func.Return) -> None:
        """A function's results outlive it, so each is copied to memory that the caller then owns."""
        build = Builder.before(end)
        for position, value in enumerate(end.operands):
            if _is_memory(value):
                sizes = memref.sizes_of(build, self.buffers[value])
                owned = build(
                    memref.Alloc(dynamic_part(sizes), MemRefType(static_part(sizes), value.type.element))
                )
                self._copy(build, self.buffers[value], owned)
                end.set_operand(position, owned)

    def _finish(self, terminator: Op, homes: dict[Value, Value]) -> None:
        """A tensor that a block hands on is already where it belongs, unless it was computed in a copy."""
        build = Builder.before(terminator)
        for insertion in terminator.children():
            self.convert(insertion, build)
            insertion.erase()
        for value, home in homes.items():
            self._copy(build, self.buffers[value], self.buffers[home])
        if homes:
            terminator.set_operands([value for value in terminator.operands if not _is_memory(value)])

    @staticmethod
    def _copy(build: Builder, source: Value, dest: Value) -> None:
        if source is not dest:
            build.add(memref.Copy(source, dest))

    @staticmethod
    def _allocate(build: Builder, sizes: Sequence[Index], element: ScalarType) -> Value:
        """A dynamic size with a known limit gets memory for the limit, and a view of the part in use."""
        limits = tuple(
            _LARGEST_LOCAL + 1 if limit is None else max(0, limit) for limit in map(upper_bound, sizes)
        )
        if math.prod(limits) * element.bytes > _LARGEST_LOCAL:
            return build(memref.Alloc(dynamic_part(sizes), MemRefType(static_part(sizes), element)))
        buffer = build(memref.Alloca([], MemRefType(limits, element)))
        return buffer if limits == tuple(sizes) else memref.subview(build, buffer, Slice.whole(sizes))

    def _view(self, build: Builder, whole: Value, op: Sliced, part: TensorType) -> Value:
        return memref.subview(build, self.buffers[whole], op.slice, kept_axes(op.static_sizes, part.shape))

    def _window(self, build: Builder, access: iree_tensor_ext.WindowAccess) -> Value:
        binding, window = self.buffers[access.binding], access.slice
        is_whole = window == Slice.whole(mix(binding.type.shape, access.dims))
        return binding if is_whole else memref.subview(build, binding, window)

    @singledispatchmethod
    def convert(self, op: Op, build: Builder) -> Value | Sequence[Value] | None:
        """Build the op's equivalent on memory, and give what stands for each of its results."""
        raise op.error(f"{op.name} cannot be compiled here", cause="a kernel has no way to do it in memory")

    @convert.register
    def _binding(self, op: hal.InterfaceBindingSubspan, build: Builder) -> Value:
        held = op.result.type.tensor
        return build(clone(op, types=[MemRefType(held.shape, held.element)]))

    @convert.register
    def _load(self, op: iree_tensor_ext.Load, build: Builder) -> Value:
        return self._window(build, op)

    @convert.register
    def _store(self, op: iree_tensor_ext.Store, build: Builder) -> None:
        self._copy(build, self.buffers[op.value], self._window(build, op))

    @convert.register
    def _empty(self, op: tensor.Empty, build: Builder) -> Value:
        store = self.stored_to.get(op.result)
        if (
            store
            and store.binding in self.buffers
            and store.binding.type.access is iree_tensor_ext.Access.WRITE_ONLY
        ):
            return self._window(build, store)
        return self._allocate(build, op.shape, op.result.type.element)

    @convert.register
    def _marked_copy(self, op: bufferization.AllocTensor, build: Builder) -> Value:
        source = self.buffers[op.source]
        buffer = self._allocate(build, memref.sizes_of(build, source), source.type.element)
        self._copy(build, source, buffer)
        return buffer

    @convert.register
    def _extract_slice(self, op: tensor.ExtractSlice, build: Builder) -> Value:
        return self._view(build, op.source, op, op.result.type)

    @convert.register
    def _insert_slice(
        self, op: tensor.InsertSlice | tensor.ParallelInsertSlice, build: Builder
    ) -> list[Value]:
        source, dest = self.buffers[op.source], self.buffers[op.dest]
        view = source.owner
        in_place = isinstance(view, memref.SubView) and view.source is dest and view.slice == op.slice
        if not in_place and source is not dest:
            self._copy(build, source, self._view(build, op.dest, op, op.source.type))
        return [dest] * len(op.results)

    @convert.register
    def _expand(self, op: tensor.ExpandShape, build: Builder) -> Value:
        return memref.expand(build, self.buffers[op.source], op.reassociation, op.shape)

    @convert.register
    def _dim(self, op: tensor.Dim, build: Builder) -> Value:
        return build(memref.Dim(self.buffers[op.source], op.axis))

    @convert.register
    def _extract(self, op: tensor.Extract, build: Builder) -> Value:
        return build(memref.Load(self.buffers[op.source], op.indices))

    @convert.register
    def _insert(self, op: tensor.Insert, build: Builder) -> Value:
        return build.add(memref.Store(op.scalar, self.buffers[op.dest], op.indices)).dest

    @convert.register
    def _read(self, op: vector.TransferRead, build: Builder) -> Value:
        return build.clone(op, {op.source: self.buffers[op.source]}).result

    @convert.register
    def _write(self, op: vector.TransferWrite, build: Builder) -> Value:
        vector.write(build, op.value, self.buffers[op.dest], op.indices, op.permutation_map)
        return self.buffers[op.dest]

    @convert.register
    def _control_flow(self, op: scf.Loop | scf.While | scf.Choice, build: Builder) -> list[Value]:
        """A loop no longer carries its tensors: it updates their memory."""
        homes = {result: self.buffers[op.destination(result)] for result in op.results if _is_memory(result)}
        for result, home in homes.items():
            self.buffers |= dict.fromkeys(_arguments_for(op, result), home)
        for block in (block for region in op.regions for block in region.blocks):
            self.convert_block(block)
            for argument in filter(_is_memory, block.arguments):
                block.erase_argument(argument)
        operands = [value for value in op.operands if not _is_memory(value)]
        types = [result.type for result in op.results if result not in homes]
        regions, segments = [region.blocks for region in op.regions], op.segments and (*op.segments[:-1], 0)
        kept = iter(build.add(op.assemble(operands, types, op.attributes, regions, (), segments)).results)
        return [homes.get(result) or next(kept) for result in op.results]


def _arguments_for(op: scf.Loop | scf.While | scf.Choice, result: Value) -> list[Value]:
    """The block arguments that hold a result's value while the op runs."""
    if isinstance(op, scf.While):
        return [op.before.arguments[op.destination_positions[result.index]], op.after.arguments[result.index]]
    return [op.carried[result.index]] if isinstance(op, scf.Loop) else []
