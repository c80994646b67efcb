"""Writes one SPIR-V function, by asking each op's registered emitter for its instructions.

A scalar of ours becomes one SPIR-V value. A vector becomes a list of pieces, row by row, since SPIR-V's
vectors have at most four lanes. `index` is a 32-bit integer, and a narrow type that the GPU lacks is held in
the low bits of one, with zeros above. Integers are declared unsigned: as in our IR, the op gives the sign.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, singledispatch
from typing import Any, Final

import numpy as np

from irexplorer.backends.spirv.grammar import Capability
from irexplorer.backends.spirv.module import LARGEST, SMALLEST, Id, Instruction, Module
from irexplorer.ir import (
    Block,
    Diagnostic,
    FloatType,
    IntegerType,
    Op,
    Type,
    Value,
    VectorType,
    bf16,
    f16,
    f32,
    f64,
    i1,
    i8,
    i16,
    i32,
    i64,
    index,
)
from irexplorer.runtime.vulkan import Gpu

MOST_LANES: Final = 4

_OPTIONAL_TYPES: Final[dict[Type, Capability]] = {
    i8: Capability.Int8,
    i16: Capability.Int16,
    bf16: Capability.Int16,
    i64: Capability.Int64,
    f16: Capability.Float16,
    f64: Capability.Float64,
}


@singledispatch
def emit(op: Op, out: Emitter) -> Any:
    """Write an op. Gives what its one result became, or a sequence for any other number of results."""
    raise op.error(
        f"{op.name} cannot be compiled for a GPU", cause="the SPIR-V back end has no instruction for it"
    )


def lane_count(type_: Type) -> int:
    return type_.size if isinstance(type_, VectorType) else 1


@cache
def piece_type(element: Any, lanes: int) -> Any:
    element = i32 if element is index else element
    return element if lanes == 1 else VectorType((lanes,), element)


@cache
def piece_types(type_: Type) -> list[Any]:
    """The types of the SPIR-V values that together hold one of ours."""
    if not isinstance(type_, VectorType):
        return [piece_type(type_, 1)]
    *rows, length = type_.shape or (1,)
    widths = (min(MOST_LANES, length - first) for first in range(0, length, MOST_LANES))
    return [piece_type(type_.element, width) for width in widths] * math.prod(rows)


def pieces(held: Id | list[Id]) -> list[Id]:
    return held if isinstance(held, list) else [held]


class Emitter:
    """The body of one function."""

    def __init__(self, module: Module, gpu: Gpu, function: Op) -> None:
        self.module = module
        self.gpu = gpu
        self.values: dict[Value, Any] = {}
        self.code: list[Instruction] = []
        self.block = self.label("entry")
        self.current = function
        self._available: dict[object, Id] = {}
        self._types: dict[Type, Id] = {}
        self._constants: dict[tuple[Type, int], Id] = {}

    def __getitem__(self, value: Value | int) -> Any:
        return self.constant(value) if isinstance(value, int) else self.values[value]

    def all(self, values: Iterable[Value | int]) -> list[Any]:
        return [self[value] for value in values]

    def error(self, message: str, **details: str) -> Diagnostic:
        return self.current.error(message, **details)

    # Types and constants.

    def has(self, element: Type) -> bool:
        """Whether the GPU can hold this type as it is."""
        return element not in _OPTIONAL_TYPES or getattr(self.gpu, _OPTIONAL_TYPES[element].name.lower())

    def type(self, type_: Type) -> Id:
        if type_ not in self._types:
            self._types[type_] = self._declare_type(type_)
        return self._types[type_]

    def _declare_type(self, type_: Type) -> Id:
        if isinstance(type_, VectorType):
            return self.module.declare("TypeVector", self.type(type_.element), type_.size)
        if type_ is i1:
            return self.module.declare("TypeBool")
        if type_ not in (i32, f32, *_OPTIONAL_TYPES):
            raise self.error(f"a GPU's kernel cannot hold a value of type {type_} here")
        assert isinstance(type_, IntegerType | FloatType)
        if not self.has(type_):
            if type_.width > 32:
                raise self.error(f"this GPU has no {type_}", remedy="use a 32-bit type, or another device")
            return self.type(i32)
        if type_ in _OPTIONAL_TYPES:
            self.module.capabilities.add(_OPTIONAL_TYPES[type_])
        if type_ in (f16, f32, f64):
            return self.module.declare("TypeFloat", type_.width)
        return self.module.declare("TypeInt", type_.width, 0)

    def constant(self, number: Any, type_: Any = i32) -> Id:
        """A number; for a vector type, in every lane. An integer wraps around, and an index saturates."""
        if type_ is i32 and type(number) is int and (known := self._constants.get((i32, number))):
            return known
        if isinstance(type_, VectorType):
            return self.vector([self.constant(number, type_.element)] * type_.size)
        if type_ is index:
            number, type_ = min(max(int(number), SMALLEST), LARGEST), i32
        if isinstance(type_, FloatType):
            bits = int(np.asarray(number, type_.dtype).view(f"u{type_.bytes}"))
        else:
            bits = int(number) % (1 << type_.width)
        if (type_, bits) not in self._constants:
            self._constants[type_, bits] = self._declare_constant(bits, type_)
        return self._constants[type_, bits]

    def _declare_constant(self, bits: int, type_: Any) -> Id:
        result_type = self.type(type_)
        if type_ is i1:
            op = "ConstantTrue" if bits else "ConstantFalse"
            return self.module.declare(op, result_type=result_type, type=i1, value=bits)
        words = [bits & 0xFFFFFFFF, bits >> 32] if type_.width == 64 else [bits]
        made = self.module.declare("Constant", *words, result_type=result_type, key=type_, type=type_)
        made.value = np.array(bits, f"u{type_.bytes}").view(type_.dtype).item()
        if type_ is i32:
            made.low, made.high, made.multiple = made.value, made.value, abs(made.value)
        return made

    # Instructions.

    def do(self, op: str, *operands: Any, type_: Type | Id | None = None) -> Id:
        """Write an instruction that has an effect, or that depends on one."""
        if isinstance(type_, Type):
            made = Instruction(op, self.type(type_), operands)
            made.type = type_
        else:
            made = Instruction(op, type_, operands)
        made.owner = self.current.id
        self.code.append(made)
        return made

    def let(self, op: str, type_: Type | Id, *operands: Any) -> Id:
        """The result of a pure instruction, which is written only if it is not at hand already."""
        key = op, type_, operands
        if key not in self._available:
            self._available[key] = self.do(op, *operands, type_=type_)
        return self._available[key]

    def lanes(self, piece: Id) -> Sequence[Id]:
        if not isinstance(piece.type, VectorType):
            return [piece]
        if piece.op in ("CompositeConstruct", "ConstantComposite"):
            return piece.operands
        return [self.let("CompositeExtract", piece.type.element, piece, at) for at in range(piece.type.size)]

    def vector(self, lanes: Sequence[Id]) -> Id:
        """The piece that has these lanes."""
        first, type_ = lanes[0], piece_type(lanes[0].type, len(lanes))
        if len(lanes) == 1:
            return first
        if all(lane.value is not None for lane in lanes):
            value = first.value if len(set(lanes)) == 1 else None
            result_type = self.type(type_)
            return self.module.declare(
                "ConstantComposite", *lanes, result_type=result_type, type=type_, value=value
            )
        if first.op == "CompositeExtract" and first.operands[0].type is type_:
            whole: Id = first.operands[0]
            if all(lane.op == first.op and lane.operands == (whole, at) for at, lane in enumerate(lanes)):
                return whole
        return self.let("CompositeConstruct", type_, *lanes)

    # Blocks.

    def label(self, purpose: str) -> Id:
        """A new block, which takes its place in the function when `enter`ed."""
        label = Instruction("Label")
        label.name = purpose
        return label

    def enter(self, label: Id) -> None:
        self.code.append(label)
        self.block = label

    @contextmanager
    def scope(self) -> Iterator[None]:
        """For code that may not run: what it computes is not at hand afterwards."""
        count = len(self._available)
        yield
        while len(self._available) > count:
            self._available.popitem()

    # Our IR.

    def inline(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Write a block's ops here, and give what its terminator passes on."""
        self._bind(block.arguments, arguments)
        outer = self.current
        for op in block.ops[:-1]:
            self.current = op
            made = emit(op, self)
            if op.results:
                single = len(op.results) == 1 and not op.schema.results[0].variadic
                self._bind(op.results, [made] if single else made)
        self.current = outer
        return self.all(block.terminator.operands)

    def _bind(self, values: Sequence[Value], made: Sequence[Any]) -> None:
        for value, held in zip(values, made, strict=True):
            self.values[value] = held
            if name := _name_of(value):
                for piece in pieces(held):
                    if isinstance(piece, Instruction) and piece.owner and not piece.name:
                        piece.name = name


def _name_of(value: Value) -> str | None:
    holder = value.producer or value.block.parent
    assert holder is not None
    return value.name or (holder.result_name() if value.producer else holder.argument_name(value))
