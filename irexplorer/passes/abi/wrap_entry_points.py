"""Make public functions take and return buffer views, which is how the runtime holds arrays.

    func @f(%x: tensor<?xf32>)    ==>    func @f(%view: !hal.buffer_view)
                                           %n = hal.buffer_view.dim %view[0]
                                           %x = hal.tensor.import %view : tensor<?xf32>{%n}

A tensor is a value with no address, so nothing outside the program can pass one. The imports and exports mark
the boundary: all between them is the compiler's to arrange. Scalars pass as they are.
The type that the user wrote stays on the function, so that the runtime can check each call against it.
"""

from collections import defaultdict
from collections.abc import Sequence

from irexplorer.dialects import arith, func, hal, tensor
from irexplorer.dialects.interfaces import CallLike, FunctionLike
from irexplorer.ir import (
    Block,
    Builder,
    Dictionary,
    FunctionType,
    Module,
    Op,
    TensorType,
    Type,
    Value,
    element_type,
    like,
    symbols_in,
    unique_name,
)
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.runtime.calling.reflection import written_type

_SIGNATURE = "irexplorer.signature"
_ELEMENT_TYPE = "irexplorer.element_type"
_AFFINITY = "iree.abi.affinity"


@module_pass("iree-abi-wrap-entry-points")
def wrap_entry_points(module: Module) -> None:
    calls: dict[str, list[CallLike]] = defaultdict(list)
    for call in module.walk(CallLike):
        if call.enclosing(Module) is module:
            calls[call.callee.root].append(call)
    entry_points = [op for op in module.children() if isinstance(op, FunctionLike) and _needs_wrapping(op)]
    for function in entry_points:
        if calls[function.sym_name]:
            with rewriting(move_body_to_private_function, function):
                move_body_to_private_function(function, calls[function.sym_name], module)
        with rewriting(pass_buffer_views, function):
            pass_buffer_views(function)


def _needs_wrapping(function: FunctionLike) -> bool:
    return function.is_public and bool(function.body.blocks) and _SIGNATURE not in function.attributes


def move_body_to_private_function(function: FunctionLike, calls: Sequence[CallLike], module: Module) -> None:
    """Callers inside the program go on passing tensors, so they get a private function to call."""
    signature = function.function_type
    name = unique_name(f"_{function.sym_name}", symbols_in(module))
    inherited = {
        key: value for key, value in function.attributes.items() if key not in function.schema.attributes
    }
    private = type(function)(name, "private", signature, function.body, attributes=inherited)
    Builder.after(function).add(private)
    for call in calls:
        call.callee = private.reference
    entry = Block(signature.inputs)
    entry.place(function.body)
    build = Builder(entry, origin=function)
    build.add(
        func.Return(build.add(func.Call(private.reference, entry.arguments, signature.results)).results)
    )


def pass_buffer_views(function: FunctionLike) -> None:
    """Import each tensor argument from a buffer view, and export each tensor result to one."""
    signature, written = function.function_type, written_type(function)
    inputs = [_as_written(each, function.argument_attributes(i)) for i, each in enumerate(written.inputs)]
    results = [_as_written(each, function.result_attributes(i)) for i, each in enumerate(written.results)]
    function.set_attribute(_SIGNATURE, FunctionType(tuple(inputs), tuple(results)))

    build = Builder.at_start(function.body.entry, function)
    for argument in function.arguments:
        if isinstance(argument.type, TensorType):
            _import(build, argument, function.argument_attributes(argument.index))
    for exit_ in function.returns:
        exit_.values = [
            _export(exit_, position, function.result_attributes(position))
            for position in range(len(exit_.values))
        ]

    function.function_type = FunctionType(_as_passed(signature.inputs), _as_passed(signature.results))
    function.arg_attrs = _without_spent(function.arg_attrs)
    function.res_attrs = _without_spent(function.res_attrs)


def _as_written(type_: Type, attributes: Dictionary) -> Type:
    written: Type = like(type_, attributes.get(_ELEMENT_TYPE, element_type(type_)))
    return written


def _as_passed(types: Sequence[Type]) -> tuple[Type, ...]:
    return tuple(hal.BUFFER_VIEW if isinstance(each, TensorType) else each for each in types)


def _import(build: Builder, argument: Value, attributes: Dictionary) -> None:
    type_, users = argument.type, set(argument.users)
    argument.set_type(hal.BUFFER_VIEW)
    dims = [build(hal.BufferViewDim(argument, axis)) for axis in type_.dynamic_axes]
    label, affinity = f"input{argument.index}", attributes.get(_AFFINITY)
    imported = build(hal.TensorImport(argument, dims, type_, label=label, affinity=affinity))
    argument.replace_uses(imported, where=users.__contains__)


def _export(exit_: Op, position: int, attributes: Dictionary) -> Value:
    build, value = Builder.before(exit_), exit_.operands[position]
    if not isinstance(value.type, TensorType):
        return value
    dims = [arith.as_value(build, tensor.size_of(build, value, axis)) for axis in value.type.dynamic_axes]
    return build(hal.TensorExport(value, dims, label=f"output{position}", affinity=attributes.get(_AFFINITY)))


def _without_spent(dictionaries: tuple[Dictionary, ...] | None) -> tuple[Dictionary, ...] | None:
    kept = tuple(
        Dictionary((key, value) for key, value in each.items() if key not in (_ELEMENT_TYPE, _AFFINITY))
        for each in dictionaries or ()
    )
    return kept if any(kept) else None
