"""`arith.constant`, and helpers to make and to recognise constants."""

from typing import Any

from irexplorer.dialects.scalar_ops import typed_attr
from irexplorer.ir import (
    Attr,
    Builder,
    Constant,
    Dialect,
    IntegerAttr,
    Op,
    Pure,
    Result,
    Type,
    TypedAttr,
    Value,
    i1,
    index,
)

arith = Dialect("arith")


@arith.op("constant", traits=[Pure, Constant])
class ConstantOp(Op):
    """A number, vector or tensor that is known at compile time."""

    value: Attr[TypedAttr]
    result: Result
    syntax = "attr-dict $value"

    def infer_type(self) -> Type:
        return self.value.type  # type: ignore[no-any-return]

    def result_name(self) -> str:
        value = self.value
        if not isinstance(value, IntegerAttr):
            return "cst"
        if value.type is i1:
            return "true" if value.value else "false"
        return f"c{value.value}" if value.type is index else f"c{value.value}_{value.type}"


def constant(build: Builder, value: Any, type_: Type = index) -> Value:
    """Build a constant from a number (in every element, if the type has a shape) or a NumPy array."""
    # The commonest op of all, so it skips the sorting of a constructor's arguments.
    return build(ConstantOp.assemble((), (type_,), {"value": typed_attr(value, type_)}))


def constant_int(value: Value | int) -> int | None:
    """The value of an integer scalar, if it is known at compile time."""
    if isinstance(value, int):
        return value
    held = value.constant
    return held.value if isinstance(held, IntegerAttr) else None


def as_value(build: Builder, size: Value | int) -> Value:
    """An index as a value, even if it is a number."""
    return size if isinstance(size, Value) else constant(build, size)
