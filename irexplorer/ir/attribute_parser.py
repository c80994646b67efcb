"""Reads types, attributes and locations."""

import builtins
import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from irexplorer import limits
from irexplorer.errors import Error, did_you_mean
from irexplorer.ir import literals, types
from irexplorer.ir.affine_parser import read_affine_map
from irexplorer.ir.aliases import AliasReader
from irexplorer.ir.attributes import UNIT, Attribute, DenseArray, Dictionary, OpaqueAttr, SymbolRef
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.dialect import dialect_of
from irexplorer.ir.foreign import advice_on_type
from irexplorer.ir.location import (
    UNKNOWN,
    CallSiteLocation,
    FileLocation,
    FusedLocation,
    Location,
    NamedLocation,
    Source,
)
from irexplorer.ir.resources import Resources
from irexplorer.ir.types import DYNAMIC, FunctionType, ScalarType, ShapedType, Type

KindT = TypeVar("KindT")

_DIMENSIONS = re.compile(r"(?:(?:[0-9]{1,64}|\?)\s*x\s*)*+")
_PLAIN_TENSOR = re.compile(r"tensor<[\w?]+>")
_INTEGER_TYPE = re.compile(r"([su]?)i([1-9][0-9]{0,3})")
_SYMBOL = re.compile(r"[\w$.-]+")
_RANGE_END = re.compile(r"to\s+[0-9]*:[0-9]+")
_SHAPED = {"tensor": types.TensorType, "vector": types.VectorType, "memref": types.MemRefType}
_TYPE_NAMES = [*_SHAPED, *types.FLOAT_WIDTHS, "index", "complex", "i32"]
_BOUNDS = ("#stablehlo.bounds<", "#stablehlo.type_extensions<")


class AttributeParser(AliasReader):
    """The part of the parser that a dialect's types and attributes need."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.resources = Resources(source)
        self.held_constants: dict[str, DenseElements] = {}
        self._tensor_types: dict[str, Type] = {}

    # Types.

    def type(self) -> Any:
        # A model spells the same few tensor types thousands of times.
        plain = _PLAIN_TENSOR.match(self.text, self.position)
        if plain is None:
            return self.nested(self._type)
        if plain[0] in self._tensor_types:
            self.advance_to(plain.end())
        else:
            self._tensor_types[plain[0]] = self._type()
        return self._tensor_types[plain[0]]

    def _type(self) -> Any:
        start = self.position
        if self.peek("("):
            return self.function_type()
        if self.peek("!"):
            return self.named(self._dialect_type)
        name = self.require(_SYMBOL, "a type")[0]
        if name in _SHAPED:
            return self._shaped_type(_SHAPED[name])
        if name in types.FLOAT_WIDTHS:
            return types.FloatType(name)
        if integer := _INTEGER_TYPE.fullmatch(name):
            return types.IntegerType(int(integer[2]), integer[1])  # type: ignore[arg-type]
        if name == "index":
            return types.index
        if name == "complex":
            self.expect("<")
            part = self.checked(self.type, types.FloatType, "a float type")
            self.expect(">")
            return types.ComplexType(part)
        if name == "tuple":
            return types.TupleType(tuple(self.enclosed("<>", self.type)))
        if name == "none":
            return types.OpaqueType(name)
        self._refuse_foreign_type(name, start)
        remedy = did_you_mean(name, _TYPE_NAMES) or "types look like f32, i64, index or tensor<2x?xf32>"
        raise self.error(f"'{name}' is not a type that irexplorer knows", start, remedy=remedy)

    def _refuse_foreign_type(self, name: str, start: int) -> None:
        if advice := advice_on_type(name):
            raise self.error(f"the type '{name}' is not supported", start, **advice._asdict())

    def types(self) -> list[Any]:
        """One or more types, with commas between them."""
        return self.separated(self.type)

    def result_types(self) -> list[Any]:
        """What follows an arrow: one type, or any number in parentheses."""
        return self.enclosed("()", self.type) if self.peek("(") else [self.type()]

    def function_type(self) -> FunctionType:
        inputs = self.enclosed("()", self.type)
        self.expect("->")
        return FunctionType(tuple(inputs), tuple(self.result_types()))

    def checked(self, read: Callable[[], Any], kind: builtins.type[KindT], what: str) -> KindT:
        """Read a type or attribute that must be of a certain class."""
        start = self.position
        found = read()
        if not isinstance(found, kind):
            raise self.error(f"expected {what}", start)
        return found

    def _shaped_type(self, kind: builtins.type[ShapedType]) -> ShapedType:
        self.expect("<")
        if self.peek("*"):
            raise self.error("the rank must be known", remedy="write each dimension, with ? for any size")
        start = self.position
        sizes = self.require(_DIMENSIONS, "a shape")[0].split("x")[:-1]
        shape = tuple(DYNAMIC if "?" in size else int(size.strip()) for size in sizes)
        if kind is types.VectorType and min(shape, default=1) < 1:
            raise self.error("a vector's sizes must be fixed and positive", start)
        self._check_size(shape, start)
        extra: dict[str, Any] = {}
        element = self.checked(self.type, ScalarType, "an element type such as f32")
        if kind is types.TensorType and self.accept(","):
            self._skip_bounds()
        while kind is types.MemRefType and self.accept(","):
            if self.accept("strided"):
                extra["layout"] = self._strided_layout(len(shape))
            else:
                extra["space"] = self.attribute()
        self.expect(">")
        return kind(shape, element, **extra)

    def _skip_bounds(self) -> None:
        """Upper limits on `?` sizes are for compilers that cannot allocate at run time, so we drop them."""
        start, encoding = self.position, self.attribute()
        if not (isinstance(encoding, OpaqueAttr) and encoding.text.startswith(_BOUNDS)):
            raise self.error("tensors with an encoding are not supported", start, remedy="use dense tensors")

    def _check_size(self, shape: tuple[int, ...], start: int) -> None:
        if len(shape) > limits.RANK:
            raise self.error(
                f"this shape has {len(shape)} dimensions, and the limit is {limits.RANK}",
                start,
                remedy="merge dimensions that lie next to each other",
            )
        # A size of 0 leaves no elements, but the other sizes still multiply into strides.
        if math.prod(size for size in shape if size > 0) > limits.TENSOR_ELEMENTS:
            raise self.error(
                f"this shape is too large: the limit is 2**{math.log2(limits.TENSOR_ELEMENTS):.0f} elements",
                start,
                remedy="check its sizes, or work on it in pieces",
            )

    def _strided_layout(self, rank: int) -> tuple[tuple[int, ...], int]:
        def size() -> int:
            return DYNAMIC if self.accept("?") else self.integer()

        start, offset = self.position, 0
        self.expect("<")
        strides = tuple(self.enclosed("[]", size))
        if self.accept(","):
            self.expect("offset", ":")
            offset = size()
        self.expect(">")
        if len(strides) != rank:
            raise self.error(f"a layout needs one stride for each of the {rank} dimensions", start)
        return strides, offset

    def _dialect_type(self, name: str) -> Type:
        dialect = dialect_of(name)
        if dialect and name in dialect.types:
            return dialect.types[name].parse(self)
        self._refuse_foreign_type(name, self.last_end - len(name))
        return types.OpaqueType(name + self._attached_text())

    # Attributes.

    def attribute(self) -> Any:
        return self.nested(self._attribute)

    def _attribute(self) -> Any:
        start = self.position
        if self.peek('"'):
            return self.string()
        if self.peek("["):
            return tuple(self.enclosed("[]", self.attribute))
        if self.peek("{"):
            return Dictionary(self.dictionary())
        if self.peek("@"):
            return self.symbol()
        if self.peek("#"):
            return self.named(self._dialect_attribute)
        with self._reading_literal(start):
            if number := self.match(literals.NUMBER):
                return self._number(number[0])
            for keyword, read in _KEYWORD_ATTRIBUTES.items():
                if self.accept(keyword):
                    return read(self)
        return self.location() if self.peek("loc") else self.type()

    def dictionary(self) -> dict[str, Any]:
        entries: dict[str, Any] = {}

        def entry() -> None:
            start, name = self.position, self.word_or_string()
            if name in entries:
                raise self.error(f"the attribute '{name}' is given twice", start)
            entries[name] = self.attribute() if self.accept("=") else UNIT

        self.enclosed("{}", entry)
        return entries

    def symbol_name(self) -> str:
        self.expect("@")
        return self.string() if self.peek('"') else self.require(_SYMBOL, "a symbol's name")[0]

    def symbol(self) -> SymbolRef:
        path = [self.symbol_name()]
        while self.accept("::"):
            path.append(self.symbol_name())
        return SymbolRef(tuple(path))

    def _dialect_attribute(self, name: str) -> Attribute:
        if name == "#complex.number":
            return self._complex_number()
        dialect = dialect_of(name)
        if dialect and name in dialect.attributes:
            return dialect.attributes[name].parse(self)
        return OpaqueAttr(name + self._attached_text())

    def _complex_number(self) -> Attribute:
        self.expect("<", ":")
        start, part = self.position, self.checked(self.type, types.FloatType, "a float type")
        with self._reading_literal(start):
            real = self.require(literals.NUMBER, "a number")[0]
            self.expect(",")
            number = literals.complex_from_text(real, self.require(literals.NUMBER, "a number")[0], part)
        self.expect(">")
        if self.accept(":") and self.type() is not number.type:
            raise self.error(f"this number has the type {number.type}", start)
        return number

    def _attached_text(self) -> str:
        return self.angled_text() if self.position == self.last_end and self.peek("<") else ""

    @contextmanager
    def _reading_literal(self, start: int) -> Iterator[None]:
        try:
            yield
        except literals.BadLiteralError as error:
            raise self.error(str(error), start) from None
        except Error as error:
            if isinstance(error, Diagnostic):
                raise
            raise self.error(error.message, start, remedy=error.remedy) from None

    def _number(self, text: str) -> Any:
        if text in ("true", "false"):
            return text == "true"
        type_ = self.type() if self.accept(":") else types.f64 if "." in text else types.i64
        number = literals.scalar_from_text(text, type_)
        return number.value if type_ is types.i64 else number

    def _dense(self) -> DenseElements:
        self.expect("<")
        if self.peek('"'):
            data = literals.bytes_from_hex(self.text, self.hexadecimal_string())
            return literals.dense_from_bytes(data, self._constant_type())
        elements = literals.Elements((0,), []) if self.peek(">") else literals.read_elements(self)
        return literals.dense_from_elements(elements, self._constant_type())

    def _dense_resource(self) -> DenseElements:
        self.expect("<")
        start, name = self.position, self.word_or_string()
        if name in self.held_constants:
            return self._held_constant(name, start)
        digits = self.resources.find(name, start)
        if digits is None:
            raise self.error(
                f"the data of the constant '{name}' is not in this text",
                start,
                cause="it was left out when the program was printed, or the end of the file is missing",
                remedy="print the program again without eliding: drop --mlir-elide-* or large_elements_limit",
            )
        # A blob's first four bytes give its alignment.
        data = memoryview(literals.bytes_from_hex(self.text, digits))[4:]
        return literals.dense_from_bytes(data, self._constant_type())

    def _held_constant(self, name: str, start: int) -> DenseElements:
        constant, type_ = self.held_constants[name], self._constant_type()
        if (type_.element, type_.size) != (constant.type.element, constant.type.size):
            raise self.error(
                f"the constant '{name}' is a {constant.type}, which does not fill a {type_}",
                start,
                remedy="keep its number and type of elements, or write a new one, such as dense<1.0>",
            )
        return constant if type_ is constant.type else constant.with_type(type_)

    def _opaque(self) -> None:
        raise self.error(
            "the data of this constant is not in this text",
            cause="an old MLIR printed opaque<...> in place of a large constant",
            remedy="export the program again, without eliding constants",
        )

    def _constant_type(self) -> ShapedType:
        self.expect(">", ":")
        type_ = self.checked(self.type, ShapedType, "a tensor or vector type")
        if not type_.is_static:
            raise literals.BadLiteralError(f"a constant needs a static shape, not {type_}")
        return type_

    def _dense_array(self) -> DenseArray:
        self.expect("<")
        element = self.checked(self.type, ScalarType, "an element type")
        numbers = (
            self.separated(lambda: self.require(literals.NUMBER, "a number")) if self.accept(":") else []
        )
        self.expect(">")
        values = (literals.scalar_from_text(number[0], element).array.item() for number in numbers)
        return DenseArray(element, tuple(values))

    # Locations.

    def location(self) -> Location:
        self.expect("loc", "(")
        location = self._location_body()
        self.expect(")")
        return location

    def _location_body(self) -> Location:
        return self.nested(self._place)

    def _place(self) -> Location:
        if self.peek("#"):
            return self.checked(self._attribute, Location, "a location")
        if self.accept("unknown"):
            return UNKNOWN
        if self.accept("callsite"):
            self.expect("(")
            callee = self._location_body()
            self.expect("at")
            caller = self._location_body()
            self.expect(")")
            return CallSiteLocation(callee, caller)
        if self.accept("fused"):
            self._attached_text()
            return FusedLocation(tuple(self.enclosed("[]", self._location_body)))
        name = self.string()
        if self.accept(":"):
            line, column = self.integer(), self.integer() if self.accept(":") else 1
            self.match(_RANGE_END)
            return FileLocation(name, line, column)
        return NamedLocation(name, *self.enclosed("()", self._location_body)[:1] if self.peek("(") else ())

    # Aliases.

    def aliased_value(self, name: str) -> Any:
        if self.peek("loc"):
            return self.location()
        if name.startswith("#loc") and (self.peek("[unknown]") or self.peek("/")):
            raise self.error(
                "these locations are in MLIR's pretty form, which cannot be read back",
                remedy="print the program again without --mlir-pretty-debuginfo or pretty_debug_info",
            )
        return self.type() if name.startswith("!") else self.attribute()


_KEYWORD_ATTRIBUTES: dict[str, Callable[[AttributeParser], Any]] = {
    "dense": AttributeParser._dense,
    "dense_resource": AttributeParser._dense_resource,
    "array": AttributeParser._dense_array,
    "affine_map": read_affine_map,
    "opaque": AttributeParser._opaque,
    "unit": lambda _: UNIT,
}
