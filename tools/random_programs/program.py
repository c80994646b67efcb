"""A generated program, and its text.

Every value has a known shape. A program may hide one size, which its text then spells `?` wherever it
occurs, so that types which must agree still do. XLA gets the same program with nothing hidden.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import ml_dtypes
import numpy as np

Shape = tuple[int, ...]

SIGNED = {f"i{width}": np.dtype(f"int{width}") for width in (8, 16, 32, 64)}
UNSIGNED = {f"ui{width}": np.dtype(f"uint{width}") for width in (8, 16, 32, 64)}
INTEGERS = SIGNED | UNSIGNED
FLOATS = {"bf16": np.dtype(ml_dtypes.bfloat16), **{f"f{n}": np.dtype(f"float{n}") for n in (16, 32, 64)}}
COMPLEX = {"complex<f32>": np.dtype(np.complex64), "complex<f64>": np.dtype(np.complex128)}
DTYPES = {"i1": np.dtype(bool), **INTEGERS, **FLOATS, **COMPLEX}

# These say their result's shape only by its type, so for a hidden size they need their other form.
_WITH_SHAPE_OPERAND = {
    f"stablehlo.{name}": f"stablehlo.dynamic_{name}" for name in ("broadcast_in_dim", "reshape", "iota")
}


@dataclass(frozen=True)
class Value:
    name: str
    shape: Shape
    element: str

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass
class Statement:
    """One op. The region of a `func.call` is the callee, which takes whatever the region captures."""

    op: str
    operands: Sequence[Value]
    results: Sequence[Value]
    attributes: str = ""
    regions: Sequence[Block] = ()
    dynamic_form: Statement | None = None
    """The same with operands for attributes, which XLA cannot run. It is printed when a size is hidden."""

    def uses(self) -> list[Value]:
        return [
            *(self.dynamic_form or self).operands,
            *(value for region in self.regions for value in region.captured()),
        ]


@dataclass
class Block:
    arguments: Sequence[Value]
    statements: Sequence[Statement]
    results: Sequence[Value]

    def captured(self) -> list[Value]:
        """The values that it uses and does not define."""
        own = {*self.arguments, *(value for each in self.statements for value in each.results)}
        used = [*(value for each in self.statements for value in each.uses()), *self.results]
        return [value for value in dict.fromkeys(used) if value not in own]

    def without_dead_code(self) -> Block:
        live, kept = set(self.results), []
        for statement in reversed(self.statements):
            if live.intersection(statement.results):
                kept.append(statement)
                live.update(statement.uses())
        return Block(self.arguments, kept[::-1], self.results)


@dataclass
class Program:
    """`main` takes what `body` captures, and `data` says what to pass for it."""

    body: Block
    data: dict[Value, np.ndarray]
    hidden_size: int | None = None
    settings: dict[str, int] = field(default_factory=dict)

    def arguments(self) -> list[np.ndarray]:
        return [self.data[value] for value in self.body.captured()]

    def text(self, *, static: bool = False) -> str:
        printer = _Printer(None if static else self.hidden_size)
        printer.function("@main", self.body)
        return "\n".join(printer.functions)


def _names(values: Iterable[Value]) -> str:
    return ", ".join(value.name for value in values)


class _Printer:
    def __init__(self, hidden_size: int | None) -> None:
        self.hidden_size = hidden_size
        self.functions: list[str] = []

    def type(self, value: Value) -> str:
        sizes = "".join("?x" if size == self.hidden_size else f"{size}x" for size in value.shape)
        return f"tensor<{sizes}{value.element}>"

    def types(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self.type, values))

    def declared(self, values: Iterable[Value]) -> str:
        return ", ".join(f"{value.name}: {self.type(value)}" for value in values)

    def function(self, title: str, body: Block) -> None:
        takes = body.captured()
        head = f"func.func {title}({self.declared(takes)}) -> ({self.types(body.results)}) {{"
        self.functions.append("\n".join([head, *self.block(body, takes, "func.return"), "}"]))

    def block(self, block: Block, visible: Sequence[Value], terminator: str) -> list[str]:
        visible = [*visible, *block.arguments]
        lines = [line for each in block.statements for line in self.statement(each, visible)]
        lines.append(f"{terminator} {_names(block.results)} : {self.types(block.results)}")
        return [f"  {line}" for line in lines]

    def statement(self, statement: Statement, visible: Sequence[Value]) -> list[str]:
        if statement.dynamic_form and self.hidden_size is not None:
            statement = statement.dynamic_form
        op, operands, attributes = statement.op, statement.operands, statement.attributes
        first, regions = statement.results[0], statement.regions
        if op == "func.call":
            self.function(f"private @{first.name[1:]}", regions[0])
            operands, attributes, regions = regions[0].captured(), f"callee = @{first.name[1:]}", ()
        names, types, lines = [each.name for each in operands], [self.type(each) for each in operands], []
        if op in _WITH_SHAPE_OPERAND and any(self.hidden_size in each.shape for each in (first, *operands)):
            op, lines = _WITH_SHAPE_OPERAND[op], self.shape_of(first, [*operands, *visible])
            names.append(f"{first.name}_shape")
            types.append(f"tensor<{first.rank}xi32>")
        lines.append(f'{_names(statement.results)} = "{op}"({", ".join(names)})')
        for position, region in enumerate(regions):
            lines[-1] += ", {" if position else " ({"
            lines += [f"^bb0({self.declared(region.arguments)}):"] * bool(region.arguments)
            lines += [*self.block(region, visible, "stablehlo.return"), "}"]
        lines[-1] += ")" * bool(regions) + f" {{{attributes}}}" * bool(attributes)
        lines[-1] += f" : ({', '.join(types)}) -> ({self.types(statement.results)})"
        return lines

    def shape_of(self, value: Value, visible: Sequence[Value]) -> list[str]:
        """Compute a shape as JAX's exports do, from the size of a tensor that is at hand."""
        name, one = value.name, "tensor<1xi32>"
        source = next((each for each in visible if self.hidden_size in each.shape), None)
        if source is None or self.hidden_size not in value.shape:
            return [
                f"{name}_shape = stablehlo.constant dense<{list(value.shape)}> : tensor<{value.rank}xi32>"
            ]
        asked = f"{source.name}, dim = {source.shape.index(self.hidden_size)} : ({self.type(source)})"
        lines = [f"{name}_size = stablehlo.get_dimension_size {asked} -> tensor<i32>"]
        for axis, size in enumerate(value.shape):
            hidden = f"reshape {name}_size : (tensor<i32>) ->"
            how = hidden if size == self.hidden_size else f"constant dense<{size}> :"
            lines.append(f"{name}_{axis} = stablehlo.{how} {one}")
        parts = ", ".join(f"{name}_{axis}" for axis in range(value.rank))
        signature = f"({', '.join([one] * value.rank)}) -> tensor<{value.rank}xi32>"
        return [*lines, f"{name}_shape = stablehlo.concatenate {parts}, dim = 0 : {signature}"]
