"""Make each constant's bytes part of the program, and let its device read them there.

    %w = stream.async.constant dense<...>    ==>    %bytes = util.buffer.constant dense<...>
                                                    %w = stream.resource.try_map %bytes

A model's weights can be most of its memory, and on a device that shares the host's they are never copied.
Why it is correct: copy elision never counts a constant as owned, so no work writes to one.
"""

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import arith, stream, util
from irexplorer.ir import Builder, Module, i1
from irexplorer.rewrite import module_pass, rewriting


@module_pass("irexplorer-stream-map-constants")
def map_constants(module: Module) -> None:
    for function in host_code(module):
        for op in function.walk(stream.AsyncConstant):
            with rewriting(map_constant, op):
                map_constant(op)


def map_constant(op: stream.AsyncConstant) -> None:
    """Use the constant's bytes where they lie."""
    build = Builder.before(op)
    data, start = build(util.BufferConstant(op.value)), arith.constant(build, 0)
    mapped = build.add(stream.ResourceTryMap(data, start, op.size, i1, op.result.type, op.affinity))
    op.replace_with([mapped.resource])
