"""What the two conversions of host code share: finding it, changing its types, and replacing its ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from irexplorer.ir import Builder, FunctionType, Op, SymbolTable, Type, Value
from irexplorer.ir.annotations import first_annotation
from irexplorer.rewrite import rewriting

ContextT = TypeVar("ContextT")
Converter = Callable[[Any, Builder, ContextT], Sequence[Value]]


def host_functions(module: Op) -> list[Op]:
    """The functions and initializers of a module: whatever has code and is not an executable."""
    return [op for op in module.children() if op.regions and SymbolTable not in op.traits]


def host_ops(module: Op) -> list[Op]:
    """Every op outside the executables, in the order printed."""
    return [inner for op in module.children() if SymbolTable not in op.traits for inner in op.walk()]


def change_types(module: Op, convert: Callable[[Type], Type]) -> None:
    """Give the host's values, globals and function signatures their new types."""
    with rewriting(change_types, module):
        for op in host_ops(module):
            arguments = [
                value for region in op.regions for block in region.blocks for value in block.arguments
            ]
            for value in (*op.results, *arguments):
                if (converted := convert(value.type)) is not value.type:
                    value.set_type(converted)
            for key in ("type", "function_type"):
                declared = op.attributes.get(key)
                if isinstance(declared, Type) and (converted := _convert(declared, convert)) is not declared:
                    op.set_attribute(key, converted)


def _convert(type_: Type, convert: Callable[[Type], Type]) -> Type:
    if isinstance(type_, FunctionType):
        return FunctionType(tuple(map(convert, type_.inputs)), tuple(map(convert, type_.results)))
    return convert(type_)


class Conversion(Generic[ContextT]):
    """A table of functions `convert(op, build, context)`, each giving the values that replace an op.

    Unlike rules they cannot decline, so one walk applies them all.
    """

    def __init__(self) -> None:
        self._converters: dict[type, Converter[ContextT]] = {}

    def __call__(self, converter: Converter[ContextT]) -> Converter[ContextT]:
        """Register a converter for the op class, or base class, that its first annotation names."""
        self._converters[first_annotation(converter)] = converter
        return converter

    def apply(self, ops: Iterable[Op], context: ContextT) -> None:
        """Convert each op that has a converter and still exists when its turn comes."""
        for op in ops:
            converter = next(filter(None, map(self._converters.get, type(op).__mro__)), None)
            if converter and op.is_placed:
                with rewriting(converter, op):
                    op.replace_with(converter(op, Builder.before(op), context))
