"""The short forms of a loop nest with no reduction: a function by its name, or any body."""

from __future__ import annotations

from collections.abc import Callable

from irexplorer.dialects import arith, math
from irexplorer.dialects.linalg.named import (
    ADD,
    MAXIMUM,
    MINIMUM,
    MULTIPLY,
    SUBTRACT,
    Named,
    arithmetic,
    parse_function_and_operands,
)
from irexplorer.dialects.linalg.structured import Iterator, Structured, Yield, check_body, linalg
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.errors import did_you_mean
from irexplorer.ir import (
    AffineMap,
    Attr,
    Block,
    Body,
    Builder,
    Op,
    Parser,
    Printer,
    Value,
    directive,
    element_type,
)
from irexplorer.ir.attributes import OpaqueAttr

Function = Callable[..., Value]


def _by_type(*kinds: type[Op]) -> Function:
    return lambda build, *operands: arithmetic(build, kinds, *operands)


_MATH = (
    *("exp", "log", "log2", "log10", "log1p", "sqrt", "rsqrt", "ceil", "floor", "round", "erf"),
    *("sin", "cos", "tan", "tanh", "asin", "acos", "atan", "asinh", "acosh", "atanh"),
)
_UNARY: dict[str, Function] = {
    **{name: _by_type(math.math.ops[f"math.{name}"]) for name in _MATH},
    "abs": _by_type(math.AbsF, math.AbsI),
    "negf": _by_type(arith.NegF),
    "square": lambda build, x: arithmetic(build, MULTIPLY, x, x),
    "reciprocal": lambda build, x: build(arith.DivF(arith.constant(build, 1, x.type), x)),
}
_BINARY: dict[str, Function] = {
    "add": _by_type(*ADD),
    "sub": _by_type(*SUBTRACT),
    "mul": _by_type(*MULTIPLY),
    "div": _by_type(arith.DivF, arith.DivSI),
    "div_unsigned": _by_type(arith.DivUI),
    "max_signed": _by_type(*MAXIMUM),
    "min_signed": _by_type(*MINIMUM),
    "max_unsigned": _by_type(arith.MaxUI),
    "min_unsigned": _by_type(arith.MinUI),
    "powf": _by_type(math.PowF),
}
_FUNCTIONS = {**_UNARY, **_BINARY, "select": lambda build, *operands: build(arith.Select(*operands))}


class Applying(Named):
    """Applies one of `_FUNCTIONS` to each element."""

    @property
    def function(self) -> str:
        raise NotImplementedError

    @property
    def input_count(self) -> int:  # type: ignore[override]
        return 1 if self.function in _UNARY else 2 if self.function in _BINARY else 3

    def operand_as_output(self, build: Builder, element: Value) -> Value:
        is_condition = self.function == "select" and element.index == 0
        return element if is_condition else super().operand_as_output(build, element)

    def compute(self, build: Builder, *elements: Value) -> Value:
        return _FUNCTIONS[self.function](build, *elements[:-1])

    def verify(self) -> None:
        if self.function not in _FUNCTIONS:
            raise self.error(
                f"there is no element-wise function '{self.function}'",
                remedy=did_you_mean(self.function, _FUNCTIONS),
            )
        super().verify()
        for op in self.scalar_body.ops:
            if isinstance(op, ScalarOp | arith.Select):
                op.verify()


def _function_in(kind: OpaqueAttr) -> str:
    return kind.text.partition("<")[2].removesuffix(">").strip()


def _parse_kind(parser: Parser) -> tuple[OpaqueAttr]:
    """`<add>`, or as MLIR used to write it, `kind=#linalg.elementwise_kind<add>`."""
    if parser.accept("kind"):
        parser.expect("=", "#linalg.elementwise_kind")
    parser.expect("<")
    function = parser.word()
    parser.expect(">")
    return (OpaqueAttr(f"#linalg.elementwise_kind<{function}>"),)


directive("elementwise_kind", _parse_kind, lambda out, kind: out.write(f"<{_function_in(kind)}>"))


@linalg.op("elementwise")
class Elementwise(Applying):
    """Apply the function named to each element. Indexing maps may transpose or broadcast the operands."""

    kind: Attr[OpaqueAttr]
    indexing_maps: Attr[tuple[AffineMap, ...] | None]
    syntax = f"custom<elementwise_kind>($kind){{? indexing_maps = $indexing_maps?}} {Named.syntax}"

    @property
    def function(self) -> str:
        return _function_in(self.kind)

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps or super().maps


# Before `linalg.elementwise`, MLIR had an op for each function, and most programs still use those.
for _function in [name for name in _FUNCTIONS if name not in ("max_unsigned", "min_unsigned")]:
    _name = _function.removesuffix("_signed")
    _members = {"__doc__": f"Apply `{_name}` element by element.", "function": _function}
    linalg.op(_name)(type(_name, (Applying,), _members))


@linalg.op("map")
class Map(Structured):
    """Run the body on each element of the inputs, which all have the shape of the output."""

    body: Body

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return (AffineMap.identity(len(self.iterators)),) * (len(self.inputs) + 1)

    @property
    def iterators(self) -> tuple[Iterator, ...]:
        return (Iterator.PARALLEL,) * (self.outputs[0].type.rank if self.outputs else 0)

    @property
    def scalar_body(self) -> Block:
        return self.body.entry

    def verify(self) -> None:
        super().verify()
        check_body(self, self.operands)

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        function, inputs, outputs = parse_function_and_operands(parser)
        attributes = parser.attr_dict()
        if function is None:
            (body,) = parser.region(parser.enclosed("()", parser.argument))
        else:
            body = Block(element_type(each.type) for each in inputs)
            applied = Builder(body)(function(*body.arguments, location=parser.op_span))
            Yield(applied, location=parser.op_span).place(body)
        # The short form, and older versions of MLIR, have no argument for the output.
        if len(body.arguments) == len(inputs):
            body.add_argument(element_type(outputs[0].type))
        return cls(inputs, outputs, body=body, attributes=attributes)

    def print(self, out: Printer) -> None:
        out.write(f" ins({out.typed_values(self.inputs)})" if self.inputs else "")
        out.write(f" outs({out.typed_values(self.outputs)})")
        out.attr_dict(self, [])
        out.write(f" ({out.arguments(self.body.arguments)}) ")
        out.region(self.body, arguments=False)
