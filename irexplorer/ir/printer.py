"""Writes the IR as MLIR text that parses back to the same IR."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Iterable
from typing import Any

from irexplorer.ir.attributes import Attribute, DenseArray, Dictionary, format_attribute
from irexplorer.ir.core import Block, Op, Region, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.location import Location
from irexplorer.ir.parser import SEGMENTS_KEY
from irexplorer.ir.records import record
from irexplorer.ir.strings import quote
from irexplorer.ir.syntax import print_declared
from irexplorer.ir.traits import IsolatedFromAbove
from irexplorer.ir.types import FunctionType, format_types, i32


@record
class Listing:
    """Printed IR, with each line's op (none for an alias's definition) and each value's name."""

    lines: list[str]
    owners: list[Op | None]
    names: dict[Value, str]

    @property
    def text(self) -> str:
        return "\n".join(self.lines) + "\n"


def format_ir(op: Op, **options: Any) -> str:
    """The text of an op. Takes the options of `Printer`."""
    return Printer(**options).listing(op).text


class _Names:
    """The names taken inside one isolated op, or by aliases."""

    def __init__(self) -> None:
        self.numbers = itertools.count()
        self.arguments = itertools.count()
        self._taken: set[str] = set()
        self._suffixes: dict[str, int] = {}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._suffixes[wanted] = self._suffixes.get(wanted, -1) + 1
            name = f"{wanted}_{self._suffixes[wanted]}"
        self._taken.add(name)
        return name


class Printer:
    """Ops with a syntax of their own call the public methods from their `print`."""

    def __init__(
        self,
        *,
        generic: bool = False,
        locations: bool = False,
        hints: bool = True,
        elide_above: int | None = None,
        name_of: Callable[[Value], str | None] | None = None,
    ) -> None:
        """`elide_above` hides constants with more elements; `name_of` overrides names (`%x`, or `%x#1`).

        Without `hints`, ops are not asked to name their values, which only a valid op can do.
        """
        self.generic = generic
        self.locations = locations
        self._hints = hints
        self.elide_above = elide_above
        self._name_of = name_of
        self._names: dict[Value, str] = {}
        self._labels: dict[Block, str] = {}
        self._aliases: dict[Attribute, str] = {}
        self._alias_names = _Names()
        self._alias_lines: list[str] = []
        self._lines: list[str] = []
        self._owners: list[Op | None] = []
        self._pieces: list[str] = []
        self._open_ops: list[Op] = []

    def names(self, op: Op) -> dict[Value, str]:
        """The name that each value in `op` would be printed with."""
        self._assign_names(op, _Names())
        return self._names

    def listing(self, op: Op) -> Listing:
        self._assign_names(op, _Names())
        self._op(op)
        self._end_line()
        owners: list[Op | None] = [None] * len(self._alias_lines)
        return Listing(self._alias_lines + self._lines, owners + self._owners, self._names)

    # Text for the caller to write.

    def value(self, value: Value) -> str:
        # A value from outside the op being printed has no number in this text.
        return (
            self._names.get(value) or (self._name_of and self._name_of(value)) or f"%{value.name or 'outer'}"
        )

    def values(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.value, values))

    def typed_values(self, values: Collection[Value]) -> str:
        """`%a, %b : f32, i32`, or nothing."""
        return f"{self.values(values)} : {format_types(value.type for value in values)}" if values else ""

    def arguments(self, values: Iterable[Value]) -> str:
        """`%a: f32, %b: i32`."""
        return ", ".join(f"{self.value(value)}: {value.type}" for value in values)

    def share_names(self, values: Iterable[Value], named: Iterable[Value]) -> None:
        """Call `values` as `named` are called, for a syntax that names the arguments of two regions once."""
        self._names.update(zip(values, map(self.value, named), strict=False))

    def label(self, block: Block) -> str:
        return self._labels.get(block, "^outer")

    def attribute(self, attribute: Any) -> str:
        if isinstance(attribute, DenseElements) and self._elides(attribute):
            return f"dense_resource<__elided__> : {attribute.type}"
        if isinstance(attribute, Location):
            return f"loc({attribute})"
        if not isinstance(attribute, Attribute) or attribute.alias is None:
            return format_attribute(attribute, self.attribute)
        if (alias := self._aliases.get(attribute)) is None:
            text = attribute.format(self.attribute)
            alias = self._aliases[attribute] = f"#{self._alias_names.claim(attribute.alias)}"
            self._alias_lines.append(f"{alias} = {text}")
        return alias

    def _elides(self, constant: DenseElements) -> bool:
        return (
            self.elide_above is not None and constant.splat is None and constant.type.size > self.elide_above
        )

    # Writing.

    def write(self, *texts: str) -> None:
        self._pieces += texts

    def newline(self, extra_indent: int = 0) -> None:
        """Carry on with the same op on a new line."""
        self._start_line(self._open_ops[-1], len(self._open_ops) - 1 + extra_indent)

    def attr_dict(self, op: Op, shown: Collection[str] = (), keyword: bool = False) -> None:
        """Write a space and the attributes that are not `shown` elsewhere, if there are any."""
        if not op.attributes:
            return
        declared = op.schema.attributes
        rest = {
            key: declared[key].spelled(value) if key in declared else value
            for key, value in sorted(op.attributes.items())
            if key not in shown
        }
        if rest:
            self.write(" attributes " if keyword else " ", self.attribute(Dictionary(rest)))

    def region(self, region: Region, *, arguments: bool = True, empty_terminator: bool = True) -> None:
        """`{ ... }`. Pass `arguments=False` if the op has named those of the entry block."""
        self.write("{")
        for position, block in enumerate(region.blocks):
            if position or (arguments and block.arguments):
                self.newline()
                self.write(
                    self.label(block), f"({self.arguments(block.arguments)}):" if block.arguments else ":"
                )
            ops = block.ops
            if not empty_terminator and ops and not (ops[-1].operands or ops[-1].attributes):
                ops.pop()
            for op in ops:
                self._op(op)
        self.newline()
        self.write("}")

    def declared_syntax(self, op: Op) -> None:
        print_declared(op, self)

    def _op(self, op: Op) -> None:
        self._start_line(op, len(self._open_ops))
        prefix = self._open_ops[-1].default_dialect if self._open_ops else "builtin"
        self._open_ops.append(op)
        if self._hints and op.result_names():
            self.write(self.values(op.results), " = ")
        elif op.results:
            name = self.value(op.results[0]).partition("#")[0]
            self.write(name if len(op.results) == 1 else f"{name}:{len(op.results)}", " = ")
        if self.generic or (op.syntax is None and type(op).print is Op.print):
            self._generic(op)
        else:
            short = op.name.removeprefix(f"{prefix}.")
            self.write(op.name if "." in short else short)
            op.print(self)
        if self.locations:
            self.write(f" loc({op.location})")
        self._open_ops.pop()

    def _generic(self, op: Op) -> None:
        self.write(f"{quote(op.name)}({self.values(op.operands)})")
        if op.successors:
            self.write(f"[{', '.join(map(self.label, op.successors))}]")
        declared = op.schema.attributes
        properties = {
            key: declared[key].spelled(v) for key, v in sorted(op.attributes.items()) if key in declared
        }
        if op.segments is not None:
            properties[SEGMENTS_KEY] = DenseArray(i32, op.segments)
        if properties:
            self.write(f" <{self.attribute(Dictionary(properties))}>")
        for position, region in enumerate(op.regions):
            self.write(", " if position else " (")
            self.region(region)
        self.write(")" if op.regions else "")
        self.attr_dict(op, declared)
        self.write(f" : {FunctionType(tuple(v.type for v in op.operands), tuple(op.result_types))}")

    def _start_line(self, owner: Op, depth: int) -> None:
        self._end_line()
        self._owners.append(owner)
        self._pieces = ["  " * depth]

    def _end_line(self) -> None:
        if self._pieces:
            self._lines.append("".join(self._pieces).rstrip())

    def _assign_names(self, op: Op, names: _Names) -> None:
        if self._hints and (hints := op.result_names()):
            for result, each in zip(op.results, hints, strict=True):
                self._name(result, f"%{names.claim(each)}")
        elif op.results:
            first = op.results[0]
            hint = (first.name if len(op.results) == 1 else None) or (self._hints and op.result_name())
            name = f"%{names.claim(hint) if hint else next(names.numbers)}"
            if len(op.results) == 1:
                self._name(first, name)
            else:
                for result in op.results:
                    self._name(result, f"{name}#{result.index}")
        for region in op.regions:
            inner = _Names() if IsolatedFromAbove in op.traits else names
            for position, block in enumerate(region.blocks):
                self._labels[block] = f"^bb{position}"
                for argument in block.arguments:
                    hint = argument.name or (self._hints and op.argument_name(argument))
                    self._name(argument, f"%{inner.claim(hint or f'arg{next(inner.arguments)}')}")
                for child in block.ops:
                    self._assign_names(child, inner)

    def _name(self, value: Value, name: str) -> None:
        self._names[value] = (self._name_of and self._name_of(value)) or name
