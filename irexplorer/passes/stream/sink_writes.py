"""Move a write in place below the last read of what it overwrites.

    %new = dispatch @update(%old) -> %old    ==>    %row = dispatch @read(%old)
    %row = dispatch @read(%old)                     %new = dispatch @update(%old) -> %old

In the first order the old contents are still needed after the write, so all of them would have to be copied.
Why it is correct: resources are still values, so any order will do in which each is made before it is used.
Leaves alone: a write whose result is needed before that last read.
"""

from functools import cache

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import stream
from irexplorer.ir import Block, Module, Op, Value
from irexplorer.rewrite import Declined, module_pass, rewriting


@module_pass("irexplorer-stream-sink-writes")
def sink_writes(module: Module) -> None:
    moves, last_reader = [], cache(_last_reader)
    for function in host_code(module):
        for write in function.walk(stream.Work):
            block = write.block
            readers = (last_reader(write.operands[tied], block) for tied in write.overwrites().values())
            reader = max(filter(None, readers), key=block.position, default=None)
            if reader and block.position(reader) > block.position(write):
                if _is_needed_by(write, reader):
                    Declined("its result is needed before {} has read", reader).report(write_later, write)
                else:
                    moves.append((write, reader))
    for write, reader in moves:
        with rewriting(write_later, write):
            write_later(write, reader)


def write_later(write: Op, reader: Op) -> None:
    """Let the last reader of the old contents go first, so that they need not be copied."""
    write.move_after(reader)


def _last_reader(resource: Value, block: Block) -> Op | None:
    readers = [op for op in resource.users if op.block is block and _only_reads(op, resource)]
    return max(readers, key=block.position, default=None)


def _only_reads(op: Op, resource: Value) -> bool:
    if isinstance(op, stream.Work):
        return all(op.operands[tied] is not resource for tied in op.overwrites().values())
    return isinstance(op, stream.ResourceLoad)


def _is_needed_by(write: Op, reader: Op) -> bool:
    """Whether the reader, or an op ahead of it, uses a result of the write."""
    block = write.block
    users = (block.ancestor_of(user) for result in write.results for user in result.users)
    return any(user and block.position(user) <= block.position(reader) for user in users)
