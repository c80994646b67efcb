"""Makes a module of our own from the StableHLO text that JAX prints.

JAX puts `relu`, `where` and the body of each loop in functions, which it shares among their callers. An op
there cannot say which of the user's lines it serves, so calls are inlined, and each copy gets its own stack.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from numpy.typing import DTypeLike, NDArray

from irexplorer import ir
from irexplorer.dialects import arith, flow, func, hal, stablehlo, tensor
from irexplorer.frontends.builder import element_of
from irexplorer.frontends.importing import refuse_unsupported, set_convention
from irexplorer.frontends.importing.request import name_of
from irexplorer.frontends.jax.constants import SMALLEST_WEIGHT, WEIGHT_CALL
from irexplorer.frontends.jax.placement import device_named_at
from irexplorer.frontends.jax.places import Place, Places
from irexplorer.frontends.origins import Origins, scopes
from irexplorer.frontends.weights import Weights
from irexplorer.ir.location import UNKNOWN, Span
from irexplorer.ir.origin import stack_of
from irexplorer.passes.common.symbol_dce import symbol_dce
from irexplorer.runtime.calling.convention import Convention

_OUR_FOLDER: Final = f"{Path(__file__).parents[2]}{os.sep}"
_ROUTINES: Final = {
    "callback": "a callback to Python",
    "gesdd": "a singular value decomposition",
    "gesvd": "a singular value decomposition",
    "syevd": "an eigendecomposition",
    "heevd": "an eigendecomposition",
    "geev": "an eigendecomposition",
    "gees": "a Schur decomposition",
}


@dataclass(frozen=True)
class Lowering:
    """JAX's text for a function, and what the text leaves unsaid."""

    text: str
    convention: Convention
    weights: Sequence[tuple[str, NDArray[Any]]] = ()
    """What `constants.py` set aside."""
    dropped: Mapping[int, tuple[tuple[int | None, ...], DTypeLike]] = field(default_factory=dict)
    """The shape and dtype of each argument that `@main` lacks, since nothing uses it."""
    platform: int = 0
    """Which to take, of an export for several platforms."""
    definition: ir.Location = UNKNOWN
    """The place for an op that has none."""


def read(lowering: Lowering) -> ir.Module:
    reader = _Reader(lowering)
    module = reader.parse()
    functions = {op.sym_name: op for op in module.children() if isinstance(op, func.Func)}
    main = functions["main"]
    reader.expand(list(main.body.entry.ops), Place(), functions)
    symbol_dce(module)
    for op in module.children():  # What is left are the functions that a custom call or a composite names.
        if op is not main:
            reader.expand([op], Place(), functions)
    _choose_platform(main, lowering.platform)
    _fill_locations(module, lowering.definition)
    refuse_unsupported(
        _unsupported_calls(module),
        "compute it outside the function and pass the result in, or write it with jax.numpy's simpler ops",
    )
    _restore_arguments(main, lowering)
    _load_weights(module, lowering.weights)
    set_convention(module, lowering.convention)
    ir.verify(module)
    return module


class _Reader:
    def __init__(self, lowering: Lowering) -> None:
        self._places, self._origins = Places(lowering.text), Origins()
        self._definition = lowering.definition

    def parse(self) -> ir.Module:
        """What we refuse, such as a collective or an 8-bit float, is reported at the user's line."""
        try:
            return ir.parse(ir.Source(self._places.text, "<jax>"))
        except ir.Diagnostic as error:
            at = self._located(
                self._places.around(error.location) if isinstance(error.location, Span) else Place()
            )
            at = at if stack_of(at) else self._definition
            raise ir.Diagnostic(at, error.message, cause=error.cause, remedy=error.remedy) from None

    def expand(self, ops: Sequence[ir.Op], caller: Place, functions: Mapping[str, func.Func]) -> None:
        """Give ops, and all that they hold, their locations; and put each call's body in its place."""
        for op in [each for outer in ops for each in outer.walk()]:
            place = self._places.of(op.location).within(caller)
            if isinstance(op, func.Call):
                self.expand(_inline(op, functions[op.callee.leaf]), place, functions)
            elif isinstance(op, stablehlo.OptimizationBarrier) and (device := device_named_at(place)):
                theirs = itertools.dropwhile(
                    lambda each: each.file.startswith(_OUR_FOLDER), place.frames[::-1]
                )
                op.location = self._located(place._replace(frames=tuple(theirs)[::-1]))
                # A gradient flows back by itself to the devices that need it.
                _replace(op, op.operands if place.is_backward() else _transferred(op, device))
            else:
                op.location = self._located(place)

    def _located(self, place: Place) -> ir.Location:
        return self._origins.locate(scopes(place.scopes()), place.frames)


def _inline(call: func.Call, callee: func.Func) -> list[ir.Op]:
    substitution: ir.Substitution = dict(zip(callee.arguments, call.operands, strict=True))
    *body, exit_ = callee.body.entry.ops
    copies = [ir.clone(op, substitution) for op in body]
    for copy in copies:
        copy.place(call.block, call)
    _replace(call, [substitution[each] for each in exit_.operands])
    return copies


def _replace(op: ir.Op, values: Sequence[Any]) -> None:
    for result, value in zip(op.results, list(values), strict=True):
        result.replace_uses(value)
    op.erase()


def _transferred(barrier: ir.Op, device: str) -> list[ir.Value]:
    build, target = ir.Builder.before(barrier), hal.DevicePromise(ir.SymbolRef.to(device))

    def moved(value: ir.Value) -> ir.Value:
        sizes = [
            arith.as_value(build, tensor.size_of(build, value, axis)) for axis in value.type.dynamic_axes
        ]
        return build(flow.TensorTransfer(value, sizes, target=target))

    return list(map(moved, barrier.operands))


def _choose_platform(main: func.Func, platform: int) -> None:
    """An export for several platforms takes the number of one first, and picks its ops with `case`."""
    if not main.arguments or main.argument_attributes(0).get("jax.global_constant") != "_platform_index":
        return
    index = main.arguments[0]
    number = ir.Builder.at_start(main.body.entry, main)(
        stablehlo.ConstantOp(ir.DenseElements(index.type, platform))
    )
    index.replace_uses(number)
    main.body.entry.erase_argument(index)
    while case := next((op for op in main.walk(stablehlo.Case) if _number(op.operands[0]) is not None), None):
        chosen = _number(case.operands[0]) or 0
        *body, exit_ = case.regions[chosen if 0 <= chosen < len(case.regions) else -1].entry.ops
        for op in body:
            op.place(case.block, case)
        _replace(case, exit_.operands)


def _number(value: ir.Value) -> int | None:
    """The value of a constant integer, which may have been widened."""
    if isinstance(value.owner, stablehlo.Convert) and value.owner.operand.type.element in (ir.i32, ir.i64):
        return _number(value.owner.operand)
    return int(value.owner.value.array) if isinstance(value.owner, stablehlo.ConstantOp) else None


def _fill_locations(module: ir.Module, definition: ir.Location) -> None:
    """JAX gives a constant no place, so it takes that of an op that uses it."""
    ops = list(module.walk())
    is_placed = {
        op: op is not module and not isinstance(op, func.Func) and bool(stack_of(op.location)) for op in ops
    }
    if definition is UNKNOWN:
        definition = next((op.location for op in ops if is_placed[op]), UNKNOWN)
    order = {op: position for position, op in enumerate(ops)}
    for op in reversed(ops):
        if not is_placed[op]:
            users = sorted((user for result in op.results for user in result.users), key=order.__getitem__)
            holder = op.parent if op.parent and is_placed[op.parent] else None
            op.location = users[0].location if users else holder.location if holder else definition


def _unsupported_calls(module: ir.Module) -> Iterator[tuple[str, ir.Location]]:
    for call in module.walk(stablehlo.CustomCall):
        if call.target != WEIGHT_CALL and not call.is_known:
            meaning = next((text for word, text in _ROUTINES.items() if word in call.target), None)
            yield meaning or f"the custom call @{call.target}", call.location


def _restore_arguments(main: func.Func, lowering: Lowering) -> None:
    """Give `@main` a named parameter for each array of the call, without JAX's notes on donation."""
    block = main.body.entry
    for position, (shape, dtype) in sorted(lowering.dropped.items()):
        sizes = tuple(ir.DYNAMIC if size is None else size for size in shape)
        block.add_argument(ir.TensorType(sizes, element_of(dtype)), position)
    if len(block.arguments) != len(lowering.convention.inputs):
        raise main.error(
            "the function has arguments that are not arrays",
            cause="it has an effect, such as a change to a mutable array that it closes over",
            remedy="pass that state in as an argument, and return its new value",
        )
    for argument, (_, path) in zip(block.arguments, lowering.convention.inputs, strict=True):
        argument.name = name_of(path)
    main.function_type = ir.FunctionType(
        tuple(each.type for each in block.arguments), main.function_type.results
    )
    main.arg_attrs = main.res_attrs = None


def _load_weights(module: ir.Module, set_aside: Sequence[tuple[str, NDArray[Any]]]) -> None:
    """Those of a `Lowered` or an `Exported` have come through the text, and have no names."""
    weights = Weights()
    for op in list(module.walk()):
        if isinstance(op, stablehlo.CustomCall) and op.target == WEIGHT_CALL:
            name, array = set_aside[int(op.attributes["backend_config"])]
        elif isinstance(op, stablehlo.ConstantOp) and _is_large(op.value):
            name, array = "constant", op.value.array
        else:
            continue
        load = weights.load(name, array, op.result.type, op.location)
        load.location = op.location
        load.place(op.block, op)
        _replace(op, load.results)
    weights.declare_in(module)


def _is_large(elements: ir.DenseElements) -> bool:
    return (
        elements.splat is None and elements.array.size >= SMALLEST_WEIGHT and elements.array.dtype.kind != "c"
    )
