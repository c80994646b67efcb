"""The builder that translations get, which also knows what PyTorch has inferred of the op in hand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.dialects.stablehlo import Direction, Kind
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder, element_of
from irexplorer.frontends.sizes import Shape, Size, Symbolic, symbol
from irexplorer.frontends.torch.symbols import Symbols, expression_of
from irexplorer.ir import Op, Value

Operand = Value | Symbolic | int | float | complex
"""Wherever ATen takes a tensor or a scalar."""

_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
_DTYPES: dict[Any, np.dtype[Any]] = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()}
_DTYPES[torch.bfloat16] = np.dtype(ml_dtypes.bfloat16)
_TORCH_DTYPES = {element_of(ours): theirs for theirs, ours in _DTYPES.items()}


def numpy_dtype(dtype: Any) -> np.dtype[Any]:
    if dtype not in _DTYPES:
        raise Error(
            f"tensors of {dtype} cannot be compiled", remedy="convert them, as with .float() or .bfloat16()"
        )
    return _DTYPES[dtype]


def torch_dtype(dtype: np.dtype[Any]) -> Any:
    return _TORCH_DTYPES[element_of(dtype)]


def element_for(dtype: Any) -> ir.ScalarType:
    return element_of(numpy_dtype(dtype))


def as_numpy(tensor: Any) -> NDArray[Any]:
    """An array that shares a tensor's memory, if that is on the CPU."""
    if tensor.is_meta or tensor.layout != torch.strided:
        raise Error(
            "a tensor that is sparse, or on the 'meta' device, cannot be compiled",
            remedy="load the weights, and call .to_dense() on those that are sparse",
        )
    dtype = numpy_dtype(tensor.dtype)
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    # NumPy's DLPack has no bfloat16, so those cross as their bits.
    return np.from_dlpack(tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).view(dtype)


def as_tensor(array: NDArray[Any]) -> Any:
    """A tensor that shares an array's memory, unless that is read-only or runs backwards."""
    if not array.flags.writeable or any(stride < 0 for stride in array.strides):
        array = array.copy()
    if array.dtype == ml_dtypes.bfloat16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def is_kind(kind: Kind, x: Value) -> bool:
    return Kind.of(x.type.element) in kind


def widened(element: ir.ScalarType) -> ir.ScalarType:
    """PyTorch computes with 16-bit floats in `f32`, and rounds once for each op."""
    return ir.f32 if element in (ir.f16, ir.bf16) else element


def axis_of(x: Value, dim: int) -> int:
    return dim % max(x.type.rank, 1)


def axes_of(x: Value, dims: int | Iterable[int] | None) -> list[int]:
    """The axes that a reduction names. Naming none means all, and a scalar's axis 0 is none at all."""
    named = [dims] if isinstance(dims, int) else list(dims or range(x.type.rank))
    return sorted(axis_of(x, dim) for dim in named) if x.type.rank else []


def undoing(order: Sequence[int]) -> list[int]:
    """The permutation that puts axes back."""
    return [order.index(axis) for axis in range(len(order))]


class AtenBuilder(FunctionBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.symbols = Symbols(self)
        self.all_expected: Sequence[Any] = ()
        """Tensors without data that are like the op's results."""
        self.operands: Sequence[Any] = ()
        """The op's arguments, with such tensors in them."""
        self.seed: Value | None = None
        """What the random numbers of one call derive from."""
        self.draws = 0

    @property
    def expected(self) -> Any:
        return next(each for each in self.all_expected if each is not None)

    @property
    def result_count(self) -> int:
        return len(self.all_expected)

    @property
    def result_shape(self) -> Shape:
        return self.symbols.shape(self.expected)

    @property
    def result_element(self) -> ir.ScalarType:
        return element_for(self.expected.dtype)

    def input(self, name: str, example: Any, order: Sequence[int] | None = None) -> Value | Size:
        """An argument that is like a tensor or a symbolic number. Its axes may come in another order."""
        if not torch.is_tensor(example):
            dtype = {torch.SymInt: np.int64, torch.SymFloat: np.float64}.get(type(example), np.bool_)
            scalar = self.argument(name, (), dtype)
            number = self.size_from(scalar) if dtype is np.int64 else scalar
            if self.symbols.is_new(example):
                self.symbols.bound[expression_of(example)] = number
            return number
        order = range(example.ndim) if order is None else order
        shape = [self._axis(example.shape[axis], f"{name}_{axis}") for axis in order]
        return self.transpose(self.argument(name, shape, numpy_dtype(example.dtype)), undoing(order))

    def _axis(self, size: Any, name: str) -> Any:
        return self.symbols.number(size) if self.symbols.knows(expression_of(size)) else symbol(name)

    def promoted_element(self, *operands: Operand) -> ir.ScalarType:
        """The type in which PyTorch compares two operands. One without axes counts for less."""

        def stand_in(x: Operand) -> object:
            if not isinstance(x, Value):
                return 1 if isinstance(x, Symbolic) else x
            return torch.empty([0] * min(x.type.rank, 1), dtype=_TORCH_DTYPES[x.type.element], device="meta")

        return element_for(torch.result_type(*map(stand_in, operands)))

    def tensor(self, x: Operand, element: ir.ScalarType) -> Value:
        """A tensor or a scalar, as a value with this element type."""
        if isinstance(x, Symbolic):
            x = self.size_value(x)
        if isinstance(x, Value):
            return self.convert(x, element.dtype)
        with np.errstate(all="ignore"):  # Integers wrap around, and floats overflow to infinity.
            return self.full((), np.array(x).astype(element.dtype), element)

    def as_result(self, x: Operand) -> Value:
        return self.tensor(x, self.result_element)

    def working(self, x: Operand) -> Value:
        """An operand in the type in which the result is computed."""
        return self.tensor(x, widened(self.result_element))

    def alike(self, *operands: Operand) -> list[Value]:
        """The operands, with each number in the type of the first that is a tensor."""
        element = next(each.type.element for each in operands if isinstance(each, Value))
        return [self.tensor(each, element) for each in operands]

    def apply(self, kind: type[Op], *operands: Operand) -> Value:
        return self.elementwise(kind, *self.alike(*operands))

    def test(self, lhs: Operand, direction: Direction, rhs: Operand) -> Value:
        return self.compare(direction, *self.alike(lhs, rhs))

    def where(self, condition: Value, if_true: Operand, if_false: Operand) -> Value:
        return self.elementwise(stablehlo.Select, condition, *self.alike(if_true, if_false))

    def scaled(self, x: Value, factor: Operand) -> Value:
        return (
            x if not isinstance(factor, Value) and factor == 1 else self.apply(stablehlo.Multiply, x, factor)
        )

    def flatten(self, x: Value) -> Value:
        return self.reshape(x, [-1])

    def with_axis(self, x: Value) -> Value:
        """PyTorch lets an op along an axis take a scalar, as if it had one element."""
        return x if x.type.rank else self.reshape(x, [1])
