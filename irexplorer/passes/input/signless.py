"""Integers without signs, which is all that `arith` and the hardware know."""

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import (
    DenseElements,
    Dictionary,
    FunctionType,
    IntegerAttr,
    IntegerType,
    Module,
    Parameter,
    ShapedType,
    Type,
    element_type,
    scalar_attr,
)

_ELEMENT_TYPE = "irexplorer.element_type"


def drop_signs(module: Module) -> None:
    """Make every integer type signless: the ops now say how bits are read. Public signatures keep a note."""
    for op in module.walk():
        if isinstance(op, FunctionLike) and op.is_public:
            _note_signs(op, "arg_attrs", op.function_type.inputs)
            _note_signs(op, "res_attrs", op.function_type.results)
        arguments = [value for region in op.regions for block in region.blocks for value in block.arguments]
        for value in (*op.results, *arguments):
            if _has_sign(value.type):
                value.set_type(_signless(value.type))
        for key in op.schema.attributes:
            held = op.attributes.get(key)
            if (plain := _signless(held)) is not held:
                op.set_attribute(key, plain)


def _has_sign(type_: Type) -> bool:
    element = element_type(type_)
    return isinstance(element, IntegerType) and bool(element.sign)


def _signless(held: Any) -> Any:
    """A type or a constant without signs. Anything else is given back as it is."""
    match held:
        case IntegerType(width):
            return IntegerType(width)
        case ShapedType() if _has_sign(held):
            return held.with_element(_signless(held.element))
        case FunctionType(inputs, results):
            return FunctionType(tuple(map(_signless, inputs)), tuple(map(_signless, results)))
        case DenseElements() | Parameter() if _has_sign(held.type):
            return held.with_type(_signless(held.type))
        case IntegerAttr(value, type_) if _has_sign(type_):
            return scalar_attr(value, _signless(type_))
    return held


def _note_signs(function: FunctionLike, key: str, types: Sequence[Type]) -> None:
    if any(map(_has_sign, types)):
        present = function.attributes.get(key) or [{}] * len(types)
        noted = (
            Dictionary({**attributes, _ELEMENT_TYPE: element_type(type_)} if _has_sign(type_) else attributes)
            for attributes, type_ in zip(present, types, strict=True)
        )
        function.set_attribute(key, tuple(noted))
