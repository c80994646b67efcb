"""Pass every scalar to its kernel as one or two 32-bit words.

    dispatch @k(%n : index, %s : f32)    ==>    dispatch @k(%n_low, %n_high, %s_bits : i32, i32, i32)

That is the one kind of argument that every device has; Vulkan calls them push constants. The host takes each
scalar apart and the kernel puts it together again, bit for bit.
"""

from irexplorer.analysis.junctions import host_code, update_signature
from irexplorer.dialects import arith, stream
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Builder, Dictionary, Module, ScalarType, Value, i32, i64
from irexplorer.passes.stream.bits import from_bits, to_bits
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-stream-pack-dispatch-operands")
def pack_dispatch_operands(module: Module) -> None:
    for function in host_code(module):
        for dispatch in function.walk(stream.CmdDispatch):
            if any(scalar.type is not i32 for scalar in dispatch.scalars):
                with rewriting(pass_words, dispatch):
                    pass_words(dispatch)
    for executable in module.children():
        for export in executable.exports if isinstance(executable, stream.Executable) else ():
            if (kernel := export.function) and any(map(_needs_packing, kernel.arguments)):
                with rewriting(receive_words, kernel):
                    receive_words(kernel)


def _needs_packing(argument: Value) -> bool:
    return isinstance(argument.type, ScalarType) and argument.type is not i32


def pass_words(dispatch: stream.CmdDispatch) -> None:
    """Split the scalars into words, low word first, ahead of the list of commands."""
    execute = dispatch.enclosing(stream.CmdExecute)
    assert execute is not None
    build = Builder(execute.block, execute, dispatch)
    dispatch.scalars = [word for scalar in dispatch.scalars for word in _words(build, to_bits(build, scalar))]


def _words(build: Builder, bits: Value) -> list[Value]:
    if bits.type is not i64:
        return [bits if bits.type is i32 else build(arith.ExtUI(bits, i32))]
    high = build(arith.ShRUI(bits, arith.constant(build, 32, i64)))
    return [build(arith.TruncI(half, i32)) for half in (bits, high)]


def receive_words(kernel: FunctionLike) -> None:
    """Take words as arguments, and put the scalars together again."""
    entry = kernel.body.entry
    build = Builder.at_start(entry, kernel)
    attributes = {argument: kernel.argument_attributes(argument.index) for argument in entry.arguments}
    for argument in filter(_needs_packing, entry.arguments):
        bits = entry.add_argument(i32, argument.index)
        if argument.type.bytes > i32.bytes:
            low, high = (
                build(arith.ExtUI(word, i64)) for word in (bits, entry.add_argument(i32, argument.index))
            )
            bits = build(arith.OrI(low, build(arith.ShLI(high, arith.constant(build, 32, i64)))))
        argument.replace_uses(from_bits(build, bits, argument.type))
        entry.erase_argument(argument)
    update_signature(kernel)
    if kernel.arg_attrs:
        kernel.arg_attrs = tuple(attributes.get(argument, Dictionary()) for argument in entry.arguments)
