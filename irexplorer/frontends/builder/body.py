"""The function that is being written: its ops, regions, constants and assertions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irexplorer import ir
from irexplorer.dialects import func, stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.weights import Weights, is_tiny
from irexplorer.ir import Op, TensorType, Value
from irexplorer.ir.location import UNKNOWN
from irexplorer.ir.origin import outside_layers


def element_of(dtype: DTypeLike) -> ir.ScalarType:
    """The element type that holds a NumPy dtype."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return ir.IntegerType(8 * dtype.itemsize, "u" if dtype.kind == "u" else "")
    others = {"bool": ir.i1, "float16": ir.f16, "bfloat16": ir.bf16, "float32": ir.f32, "float64": ir.f64}
    if dtype.name in ("complex64", "complex128"):
        return ir.ComplexType(ir.f32 if dtype.itemsize == 8 else ir.f64)
    if dtype.name not in others:
        raise Error(
            f"arrays of {dtype} cannot be compiled",
            remedy="use booleans, integers, floats of up to 64 bits, or complex numbers of those",
        )
    return others[dtype.name]


def splat_of(x: Value) -> NDArray[Any] | None:
    """The number that every element is known to be."""
    if isinstance(maker := x.producer, stablehlo.DynamicBroadcastInDim):
        x = maker.operand
    return x.constant.splat if isinstance(x.constant, ir.DenseElements) else None


class Body:
    """Appends ops to `@main`. Each gets the `location` that the front end last set."""

    def __init__(self) -> None:
        self.location: ir.Location = UNKNOWN
        self._body = self._block = ir.Block()
        self._functions: list[func.Func] = []
        self._scoped: list[dict[Any, Any]] = []
        self._constants: dict[ir.DenseElements, Value] = self.scoped_table()
        self._weights = Weights()
        self._globals: list[Op] = []

    def scoped_table(self) -> dict[Any, Any]:
        """A dictionary that forgets, at the end of a region, what was added within it."""
        self._scoped.append({})
        return self._scoped[-1]

    @contextmanager
    def region(self, block: ir.Block) -> Iterator[None]:
        """Append to another block meanwhile. Its ops may use the values made so far."""
        outer, lengths = self._block, [len(table) for table in self._scoped]
        self._block = block
        try:
            yield
        finally:
            self._block = outer
            for position, table in enumerate(self._scoped):
                while len(table) > (lengths[position] if position < len(lengths) else 0):
                    table.popitem()

    def add(self, op: Op) -> Op:
        op.location = self.location
        op.place(self._block)
        return op

    def function(self, name: str, body: ir.Block, results: Sequence[Value]) -> ir.SymbolRef:
        """Make a block a private function, for a custom call to name. It may use no value from outside."""
        func.Return(results, location=self.location).place(body)
        types = ir.FunctionType(*(tuple(each.type for each in group) for group in (body.arguments, results)))
        name = f"{name}_{len(self._functions)}"
        self._functions.append(func.Func(name, "private", types, body, location=self.location))
        return ir.SymbolRef.to(name)

    def finish(self, results: Sequence[Value]) -> ir.Module:
        """The verified module, without the ops that no result needs."""
        self.location = outside_layers(self.location)
        self.add(func.Return(results))
        _drop_dead_ops(self._body)
        inputs, outputs = (tuple(each.type for each in group) for group in (self._body.arguments, results))
        main = func.Func("main", None, ir.FunctionType(inputs, outputs), self._body, location=self.location)
        module = ir.Module.empty()
        for op in (*self._globals, main, *self._functions):
            op.place(module.body.entry)
        self._weights.declare_in(module)
        ir.verify(module)
        return module

    def declare_global(self, variable: Op) -> None:
        """Have the module hold a global of the front end's own making."""
        self._globals.append(variable)

    def constant(self, array: NDArray[Any]) -> Value:
        """A constant that shares the array's memory, which must not change afterwards."""
        elements = ir.DenseElements(TensorType(array.shape, element_of(array.dtype)), array)
        if elements.splat is not None:  # Each use of a plain number keeps its own place in the source.
            return self.add(stablehlo.ConstantOp(elements)).result
        if elements not in self._constants:
            self._constants[elements] = self.add(stablehlo.ConstantOp(elements)).result
        return self._constants[elements]

    def parameter(self, name: str, array: NDArray[Any]) -> Value:
        """A weight, which the IR names and does not hold. A number or a shape becomes a plain constant."""
        if is_tiny(array):
            return self.constant(array.copy())
        if array.dtype.kind == "c":
            real, imaginary = (
                self.parameter(f"{name}.{part}", getattr(array, part)) for part in ("real", "imag")
            )
            return self.add(stablehlo.Complex(lhs=real, rhs=imaginary)).result
        type_ = TensorType(array.shape, element_of(array.dtype))
        return self.add(self._weights.load(name, array, type_, self.location)).result

    def _splat(self, type_: TensorType, number: object) -> Value:
        return self.add(stablehlo.ConstantOp(ir.DenseElements(type_, number))).result

    def _assert(self, holds: Value, message: str, quoted: Sequence[Value] = ()) -> None:
        """The message has the holes `{0}`, `{1}` and so on for the quoted integers."""
        attributes = {"call_target_name": "shape_assertion", "has_side_effect": True}
        self.add(
            stablehlo.CustomCall.assemble([holds, *quoted], [], {**attributes, "error_message": message})
        )


def _drop_dead_ops(block: ir.Block) -> None:
    for op in reversed(block.ops[:-1]):
        if ir.is_dead(op):
            op.erase()
        else:
            for region in op.regions:
                _drop_dead_ops(region.entry)
