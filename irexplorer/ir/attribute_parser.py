"""Reads types, attributes and locations."""

import builtins
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from irexplorer.errors import Error, did_you_mean
from irexplorer.ir import literals, types
from irexplorer.ir.affine import AffineExpr, AffineMap, Operator, apply_operator, dim, symbol
from irexplorer.ir.attributes import UNIT, Attribute, DenseArray, Dictionary, OpaqueAttr, SymbolRef
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.dialect import dialect_of
from irexplorer.ir.location import (
    UNKNOWN,
    CallSiteLocation,
    FileLocation,
    FusedLocation,
    Location,
    NamedLocation,
    Source,
)
from irexplorer.ir.scanner import Scanner
from irexplorer.ir.types import DYNAMIC, FunctionType, ScalarType, ShapedType, Type

KindT = TypeVar("KindT")

ALIAS = re.compile(r"[#!][A-Za-z_][\w$.-]*")
_ALIAS_DEFINITION = re.compile(r"^[ \t]*([#!][\w$.-]+)\s*=\s*", re.MULTILINE)
_DIMENSIONS = re.compile(r"(?:(?:[0-9]{1,18}|\?)\s*x\s*)*")
_PLAIN_TENSOR = re.compile(r"tensor<[\w?]+>")
_INTEGER_TYPE = re.compile(r"([su]?)i([1-9][0-9]{0,3})")
_SYMBOL = re.compile(r"[\w$.-]+")
_BLOB = re.compile(r'("[^"\n]*"|[\w$.-]+)\s*:\s*"(0x[^"]*)"')
_RANGE_END = re.compile(r"to\s+[0-9]*:[0-9]+")
_AFFINE_OPERATOR = re.compile(r"\*|(?:floordiv|ceildiv|mod)\b")
_SHAPED = {"tensor": types.TensorType, "vector": types.VectorType, "memref": types.MemRefType}
_TYPE_NAMES = [*_SHAPED, *types.FLOAT_WIDTHS, "index", "complex", "i32"]


class AttributeParser(Scanner):
    """The part of the parser that a dialect's types and attributes need."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._aliases: dict[str, Any] = {}
        self._tensor_types: dict[str, Type] = {}

    # Types.

    def type(self) -> Any:
        # A model spells the same few tensor types thousands of times.
        plain = _PLAIN_TENSOR.match(self.text, self.position)
        if plain is None:
            return self._type()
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
            return self._named(self._dialect_type)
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
        if name in ("tuple", "none"):
            return types.OpaqueType(name + (self.angled_text() if self.peek("<") else ""))
        remedy = did_you_mean(name, _TYPE_NAMES) or "types look like f32, i64, index or tensor<2x?xf32>"
        raise self.error(f"'{name}' is not a type that irexplorer knows", start, remedy=remedy)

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
        shape = tuple(DYNAMIC if "?" in size else int(size) for size in sizes)
        if kind is types.VectorType and min(shape, default=1) < 1:
            raise self.error("a vector's sizes must be fixed and positive", start)
        extra: dict[str, Any] = {}
        element = self.checked(self.type, ScalarType, "an element type such as f32")
        while kind is types.MemRefType and self.accept(","):
            if self.accept("strided"):
                extra["layout"] = self._strided_layout(len(shape))
            else:
                extra["space"] = self.attribute()
        self.expect(">")
        return kind(shape, element, **extra)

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
        return types.OpaqueType(name + self._attached_text())

    # Attributes.

    def attribute(self) -> Any:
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
            return self._named(self._dialect_attribute)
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
            data = literals.bytes_from_hex(self.string())
            return literals.dense_from_bytes(data, self._constant_type())
        elements = literals.Elements((0,), []) if self.peek(">") else literals.read_elements(self)
        return literals.dense_from_elements(elements, self._constant_type())

    def _dense_resource(self) -> DenseElements:
        self.expect("<")
        start, name = self.position, self.word_or_string()
        if name not in self._blobs:
            raise self.error(
                f"the data of the constant '{name}' is not in this text",
                start,
                cause="it was left out when the program was printed, or the end of the file is missing",
                remedy="print the program again without eliding large constants",
            )
        # A blob's first four bytes give its alignment.
        data = memoryview(literals.bytes_from_hex(self.text[slice(*self._blobs[name])]))[4:]
        return literals.dense_from_bytes(data, self._constant_type())

    @cached_property
    def _blobs(self) -> dict[str, tuple[int, int]]:
        start = self.text.rfind("{-#")
        found = _BLOB.finditer(self.text, start) if start >= 0 else ()
        return {blob[1].strip('"'): blob.span(2) for blob in found}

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

    def _affine_map(self) -> AffineMap:
        self.expect("<")
        dims = self.enclosed("()", self.word)
        symbols = self.enclosed("[]", self.word) if self.peek("[") else []
        variables = {name: dim(i) for i, name in enumerate(dims)}
        variables |= {name: symbol(i) for i, name in enumerate(symbols)}
        self.expect("->")
        results = self.enclosed("()", lambda: self._affine_sum(variables))
        self.expect(">")
        return AffineMap(len(dims), tuple(results), len(symbols))

    def _affine_sum(self, variables: dict[str, AffineExpr]) -> AffineExpr:
        total = self._affine_product(variables)
        while (subtract := self.accept("-")) or self.accept("+"):
            term = self._affine_product(variables)
            total += -term if subtract else term
        return total

    def _affine_product(self, variables: dict[str, AffineExpr]) -> AffineExpr:
        product = self._affine_factor(variables)
        while found := self.match(_AFFINE_OPERATOR):
            operator: Operator = found[0]  # type: ignore[assignment]
            start, rhs = self.position, self._affine_factor(variables)
            if operator != "*" and not rhs.terms and rhs.constant <= 0:
                raise self.error("the divisor in an affine map must be positive", start)
            product = apply_operator(operator, product, rhs)
        return product

    def _affine_factor(self, variables: dict[str, AffineExpr]) -> AffineExpr:
        if self.accept("-"):
            return -self._affine_factor(variables)
        if self.accept("("):
            inner = self._affine_sum(variables)
            self.expect(")")
            return inner
        if self.text[self.position : self.position + 1].isdigit():
            return AffineExpr.of(self.integer())
        start, name = self.position, self.word()
        if name not in variables:
            raise self.error(f"'{name}' is not one of this map's dimensions or symbols", start)
        return variables[name]

    # Locations.

    def location(self) -> Location:
        self.expect("loc", "(")
        location = self._location_body()
        self.expect(")")
        return location

    def _location_body(self) -> Location:
        if self.peek("#"):
            return self.checked(self.attribute, Location, "a location")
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

    def alias_definition(self) -> None:
        name = self.require(ALIAS, "an alias")[0]
        self.expect("=")
        self._aliases[name] = self.type() if name.startswith("!") else self.attribute()

    def _named(self, read: Callable[[str], Any]) -> Any:
        """What `#name` or `!name` stands for: an alias, or a dialect's attribute or type."""
        start, name = self.position, self.require(ALIAS, "a name")[0]
        if name in self._aliases:
            return self._aliases[name]
        if "." in name or (self.position == self.last_end and self.peek("<")):
            return read(name)
        # Locations are defined at the end of a file, after their uses. Popping stops a cycle.
        definition = self._alias_definitions.pop(name, None)
        if definition is None:
            raise self.error(
                f"the alias {name} is not defined", start, remedy=did_you_mean(name, self._aliases)
            )
        resume = self.last_end
        self.advance_to(definition)
        self.alias_definition()
        self.advance_to(resume)
        return self._aliases[name]

    @cached_property
    def _alias_definitions(self) -> dict[str, int]:
        return {found[1]: found.start() for found in _ALIAS_DEFINITION.finditer(self.text)}


_KEYWORD_ATTRIBUTES: dict[str, Callable[[AttributeParser], Any]] = {
    "dense": AttributeParser._dense,
    "dense_resource": AttributeParser._dense_resource,
    "array": AttributeParser._dense_array,
    "affine_map": AttributeParser._affine_map,
    "unit": lambda _: UNIT,
}
