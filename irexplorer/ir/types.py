"""The built-in types. Types are interned, so `is` and `==` agree and both are quick."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Final, Literal, Self, TypeVar

import numpy as np

from irexplorer.errors import Error
from irexplorer.ir.records import unique_record

if TYPE_CHECKING:
    from irexplorer.ir.attribute_parser import AttributeParser

DYNAMIC: Final = -(2**63)
"""The size, stride or offset written `?`: known only at run time."""


class _Interned(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        key = (cls, args, *kwargs.items()) if kwargs else (cls, args)
        found = _instances.get(key)
        if found is None:
            # Look again by field, since the same type can be asked for with different arguments.
            fresh = super().__call__(*args, **kwargs)
            found = _instances[key] = _instances.setdefault((cls, tuple(vars(fresh).values())), fresh)
        return found


_instances: dict[tuple[Any, ...], Any] = {}


class Type(metaclass=_Interned):
    """The base of all types. A subclass is a `@unique_record` with a `__str__`."""

    spelling: ClassVar[str]
    """`!dialect.name`, for a type that a dialect declared."""

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        """Read what follows the name of a dialect's type."""
        return cls()

    def __str__(self) -> str:
        return self.spelling


TypeT = TypeVar("TypeT", bound=Type)


class ScalarType(Type):
    """The type of one number."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """How NumPy holds it. A signless integer is held as a signed one."""
        raise NotImplementedError

    @property
    def bytes(self) -> int:
        """The room that it takes in memory; an `i1` takes a whole byte."""
        return self.dtype.itemsize


@unique_record
class IntegerType(ScalarType):
    """An integer. Most are signless (`i32`): the op, not the type, says whether the top bit is a sign."""

    width: int
    sign: Literal["", "s", "u"] = ""

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.width == 1:
            return np.dtype(bool)
        if self.width not in (8, 16, 32, 64):
            raise Error(f"values of type {self} are not supported", remedy="use 1, 8, 16, 32 or 64 bits")
        return np.dtype(f"{self.sign.strip('s')}int{self.width}")

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


@unique_record
class IndexType(ScalarType):
    """The integer that counts elements and bytes. It has 64 bits on every target."""

    width: ClassVar[int] = 64

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int64)

    def __str__(self) -> str:
        return "index"


FLOAT_WIDTHS: Final = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64}


@unique_record
class FloatType(ScalarType):
    """An IEEE 754 number, or a bfloat16."""

    name: str

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.name != "bf16":
            return np.dtype(f"float{self.width}")
        # Importing this takes longer than compiling a small model, so only programs that need it pay.
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16

    @property
    def width(self) -> int:
        return FLOAT_WIDTHS[self.name]

    def __str__(self) -> str:
        return self.name


@unique_record
class ComplexType(ScalarType):
    """A pair of floats."""

    part: FloatType

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self.part.width < 32:
            raise Error(f"values of type {self} are not supported", remedy="use complex<f32> or complex<f64>")
        return np.dtype(f"complex{self.width}")

    @property
    def width(self) -> int:
        return 2 * self.part.width

    def __str__(self) -> str:
        return f"complex<{self.part}>"


@unique_record
class ShapedType(Type):
    """A rectangular block of scalars."""

    shape: tuple[int, ...]
    element: ScalarType

    @property
    def rank(self) -> int:
        return len(self.shape)

    @cached_property
    def dynamic_axes(self) -> tuple[int, ...]:
        return tuple(axis for axis, size in enumerate(self.shape) if size == DYNAMIC)

    @property
    def is_static(self) -> bool:
        return not self.dynamic_axes

    @property
    def size(self) -> int:
        """The number of elements of a static shape."""
        assert self.is_static
        return math.prod(self.shape)

    def with_shape(self, shape: Iterable[int]) -> Self:
        return self._with(tuple(map(int, shape)), self.element)

    def with_element(self, element: ScalarType) -> Self:
        return self._with(self.shape, element)

    def _with(self, shape: tuple[int, ...], element: ScalarType) -> Self:
        return type(self)(shape, element)

    @cached_property
    def _body(self) -> str:
        return "".join(f"{format_size(size)}x" for size in self.shape) + str(self.element)


@unique_record
class TensorType(ShapedType):
    """An immutable array. It has no address: where it lives is decided late."""

    def __str__(self) -> str:
        return f"tensor<{self._body}>"


@unique_record
class VectorType(ShapedType):
    """A small array of fixed size that lives in registers."""

    def __str__(self) -> str:
        return f"vector<{self._body}>"


@unique_record
class MemRefType(ShapedType):
    """A view of mutable memory.

    Without `layout` (strides, then offset, in elements) it is dense, row by row.
    """

    layout: tuple[tuple[int, ...], int] | None = None
    space: object = None

    def _with(self, shape: tuple[int, ...], element: ScalarType) -> Self:
        return type(self)(shape, element, self.layout, self.space)

    @cached_property
    def strides(self) -> tuple[int, ...]:
        if self.layout:
            return self.layout[0]
        return tuple(static_product(self.shape[axis + 1 :]) for axis in range(self.rank))

    @property
    def offset(self) -> int:
        return self.layout[1] if self.layout else 0

    def __str__(self) -> str:
        text = self._body
        if self.layout:
            offset = f", offset: {format_size(self.offset)}" if self.offset else ""
            text += f", strided<[{', '.join(map(format_size, self.strides))}]{offset}>"
        return f"memref<{text}>" if self.space is None else f"memref<{text}, {self.space}>"


@unique_record
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({format_types(self.inputs)}) -> {format_result_types(self.results)}"


@unique_record
class TupleType(Type):
    """Several values as one."""

    members: tuple[Type, ...] = ()

    def __str__(self) -> str:
        return f"tuple<{format_types(self.members)}>"


@unique_record
class OpaqueType(Type):
    """A type that we can read and print but know nothing about."""

    text: str

    def __str__(self) -> str:
        return self.text


i1, i8, i16, i32, i64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
f16, bf16, f32, f64 = (FloatType(name) for name in FLOAT_WIDTHS)
index = IndexType()


def element_type(type_: Type) -> Any:
    """The element of a shaped type, or the type itself."""
    return type_.element if isinstance(type_, ShapedType) else type_


def like(type_: Type, element: ScalarType) -> Any:
    """A type with the shape of `type_`, if it has one, and another element."""
    return type_.with_element(element) if isinstance(type_, ShapedType) else element


def is_complex(type_: Type) -> bool:
    """Whether a type is, or holds, complex numbers."""
    return isinstance(element_type(type_), ComplexType)


def part_type(type_: TypeT) -> TypeT:
    """The type of a real or an imaginary part. A type that is not complex is its own."""
    part: TypeT = like(type_, element_type(type_).part) if is_complex(type_) else type_
    return part


def leaves(types: Iterable[Type]) -> list[Any]:
    """The types, with each tuple replaced by its members, at any depth."""
    return [
        leaf for each in types for leaf in (leaves(each.members) if isinstance(each, TupleType) else [each])
    ]


def shapes_may_agree(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether two shapes can be equal at run time."""
    return len(first) == len(second) and all(
        a == b or DYNAMIC in (a, b) for a, b in zip(first, second, strict=True)
    )


def static_product(sizes: Iterable[int]) -> int:
    """The product, or `DYNAMIC` if any factor is."""
    factors = list(sizes)
    return DYNAMIC if DYNAMIC in factors else math.prod(factors)


def format_size(size: int) -> str:
    return "?" if size == DYNAMIC else str(size)


def format_types(types: Iterable[Type]) -> str:
    return ", ".join(map(str, types))


def format_result_types(types: Iterable[Type]) -> str:
    """What follows an arrow: one type bare, any other number in parentheses."""
    match list(types):
        case [only] if not isinstance(only, FunctionType):
            return str(only)
        case several:
            return f"({format_types(several)})"
