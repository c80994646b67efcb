"""Put into shared memory each buffer that several threads fill.

    %tile = memref.alloca() : memref<16x64xf32>    ==>    … : memref<16x64xf32, #gpu.address_space<workgroup>>
    forall thread: store into %tile

Any other buffer is private: each thread has its own, in registers if it is small. Shared memory is laid out
before the kernel starts, so its buffers move to the top.
"""

from dataclasses import replace

from irexplorer.analysis.allocations import views_of
from irexplorer.analysis.memory_accesses import accesses
from irexplorer.backends.allocations import check_buffers_fit
from irexplorer.dialects import func, gpu, hal, memref, scf
from irexplorer.ir import MemRefType, Op, Value
from irexplorer.rewrite import op_pass, rewriting
from irexplorer.runtime.vulkan import Gpu


@op_pass("iree-codegen-gpu-infer-memory-space", func.Func)
def infer_memory_space(function: func.Func) -> None:
    for loop in filter(gpu.is_over_threads, function.walk(scf.Forall)):
        for buffer in sorted(accesses(loop).writes, key=lambda value: value.id):
            if (
                isinstance(buffer.owner, memref.Allocation)
                and not loop.contains(buffer)
                and is_private(buffer)
            ):
                with rewriting(share_buffer, buffer.owner):
                    share_buffer(buffer.owner, function)
    check_buffers_fit(function)


def is_private(buffer: Value) -> bool:
    return isinstance(buffer.owner, memref.Allocation) and buffer.type.space != gpu.WORKGROUP_MEMORY


def share_buffer(allocation: memref.Allocation, function: func.Func) -> None:
    """Each thread writes a part of this buffer and reads what others wrote, so all must see the same one."""
    if not isinstance(allocation, memref.Alloca) or allocation.sizes:
        raise allocation.error(
            "what the threads of a workgroup share must be small, and of a static size",
            remedy="use smaller tiles",
        )
    _check_written_together(allocation)
    entry = function.body.entry
    if entry.first is not allocation:
        allocation.place(entry, entry.first)
    for view in views_of(allocation.result):
        type_: MemRefType = view.type
        view.set_type(replace(type_, space=gpu.WORKGROUP_MEMORY))


def _check_written_together(allocation: memref.Allocation) -> None:
    """A buffer made inside a loop over threads was each one's own, so none may now change it by itself."""
    team = next(filter(gpu.is_over_threads, allocation.ancestors()), None)
    for op in team.walk() if team else ():
        is_alone = not op.regions and next(filter(gpu.is_over_threads, op.ancestors())) is team
        if is_alone and allocation.result in accesses(op).writes:
            raise allocation.error(
                "the threads fill this buffer together, but then each updates it as if it were its own",
                remedy="inside a loop over threads, map to threads only the ops that make inputs",
            )


def target_of(op: Op) -> Gpu:
    """The GPU that an op is being compiled for."""
    variant = op.enclosing(hal.ExecutableVariant)
    return Gpu.from_config(variant.target.settings) if variant else Gpu()
