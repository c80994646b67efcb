"""Writes one LLVM function as text, by asking each op's registered emitter for its instructions.

A value of ours becomes the LLVM operand that holds it (a string such as `%v3` or `7`); a vector becomes
a list of those, one for each of its pieces. An emitter may use other Python objects for its own types.
"""

from __future__ import annotations

import itertools
import math
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from irexplorer.backends.llvm.pacing import Pacing
from irexplorer.ir import (
    Block,
    FloatType,
    IndexType,
    IntegerType,
    Op,
    Region,
    Type,
    Value,
    VectorType,
    bf16,
    f16,
)
from irexplorer.ir.annotations import first_annotation
from irexplorer.ir.dominance import reverse_postorder

EmitterFunction = TypeVar("EmitterFunction", bound=Callable[..., Any])

OWNER_MARK = " ; op "
"""Ends an instruction, before the id of the op that it was written for."""

FAILED_CHECK = "check_failed"
"""Begins the name of each block that a failed check leads to."""

_emitters: dict[type, Callable[..., Any]] = {}
# bfloat16 is only ever moved: a pass has turned its arithmetic into float32's.
_FLOATS = {"f16": "half", "bf16": "i16", "f32": "float", "f64": "double"}


def emits(function: EmitterFunction) -> EmitterFunction:
    """Register `function(op, out)` for the classes in its first annotation.

    It returns what its op's one result became, or a sequence of those for any other number of results.
    """
    annotation = first_annotation(function)
    for kind in getattr(annotation, "__args__", [annotation]):
        _emitters[kind] = function
    _emitter_for.cache_clear()
    return function


@cache
def _emitter_for(kind: type) -> Callable[..., Any] | None:
    return next((_emitters[base] for base in kind.__mro__ if base in _emitters), None)


@cache
def llvm_type(type_: Type) -> str:
    """The LLVM type of a scalar or of one piece of a vector. Anything else is a pointer."""
    if isinstance(type_, VectorType):
        return f"<{lane_count(type_)} x {llvm_type(type_.element)}>"
    if isinstance(type_, IntegerType | IndexType):
        return f"i{type_.width}"
    return _FLOATS[type_.name] if isinstance(type_, FloatType) else "ptr"


def lane_count(type_: VectorType) -> int:
    return type_.shape[-1] if type_.shape else 1


class Span(NamedTuple):
    """The lanes of a row that one piece holds: `used` of them from `first` on, padded to `width`."""

    first: int
    used: int
    width: int


def spans(type_: VectorType) -> list[Span]:
    """How each row is cut. LLVM keeps a vector in vector registers only if its width is a power of two."""
    lanes = lane_count(type_)
    head = 1 << (lanes.bit_length() - 1)
    rest = lanes - head
    return [Span(0, head, head), *([Span(head, rest, 1 << (rest - 1).bit_length())] if rest else [])]


@cache
def piece_types(type_: Type) -> list[Any]:
    """The types of the LLVM values that together hold one of ours, row by row."""
    if not isinstance(type_, VectorType):
        return [type_]
    return [type_.with_shape([span.width]) for span in spans(type_)] * math.prod(type_.shape[:-1])


def literal(value: Any, type_: Type) -> str:
    """A number as an LLVM constant; for a vector type, in every lane."""
    if isinstance(type_, VectorType):
        return f"splat ({llvm_type(type_.element)} {literal(value, type_.element)})"
    if not isinstance(type_, FloatType):
        return str(int(value))
    if type_ in (f16, bf16):
        bits = np.asarray(value, type_.dtype).view(np.uint16)
        return str(bits) if type_ is bf16 else f"0xH{bits:04X}"
    with np.errstate(invalid="ignore"):
        return "0x" + struct.pack(">d", float(np.asarray(value, type_.dtype))).hex().upper()


@dataclass
class Label:
    """An LLVM basic block. Its `arguments` become phi nodes, fed by every jump to it."""

    name: str
    types: Sequence[Type]
    arguments: list[Any]
    incoming: list[tuple[str, Sequence[Any]]] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def render(self) -> list[str]:
        phis = []
        for position, (type_, argument) in enumerate(zip(self.types, self.arguments, strict=True)):
            for piece, (name, piece_type) in enumerate(
                zip(pieces(argument), piece_types(type_), strict=True)
            ):
                sources = ", ".join(
                    f"[{pieces(values[position])[piece]}, %{at}]" for at, values in self.incoming
                )
                phis.append(f"{name} = phi {llvm_type(piece_type)} {sources}")
        return [f"{self.name}:", *(f"  {line}" for line in (*phis, *self.lines))]


def pieces(held: str | list[str]) -> list[str]:
    return held if isinstance(held, list) else [held]


class Emitter:
    """The body of one function. `declarations` is shared by all the functions of an LLVM module."""

    def __init__(self, declarations: dict[str, str]) -> None:
        self.declarations = declarations
        self.values: dict[Value, Any] = {}
        self.blocks: dict[Block, Label] = {}
        self.pacing = Pacing()
        self._counter = itertools.count()
        self.entry = self.current = self.label("entry")
        self._labels = [self.entry]
        self._owner = ""

    def __getitem__(self, value: Value | int) -> Any:
        return str(value) if isinstance(value, int) else self.values[value]

    def all(self, values: Iterable[Value | int]) -> list[Any]:
        return [self[value] for value in values]

    def typed(self, value: Value) -> str:
        """A scalar as an argument: `i64 %v3`."""
        return f"{llvm_type(value.type)} {self[value]}"

    def body(self) -> str:
        """The text between the function's braces."""
        return "\n".join(line for label in self._labels for line in label.render())

    # Instructions.

    def do(self, instruction: str) -> None:
        """Write an instruction that has no result."""
        self.current.lines.append(instruction + self._owner)

    def let(self, instruction: str) -> str:
        """Write an instruction, and give the name of its result."""
        name = f"%v{next(self._counter)}"
        self.current.lines.append(f"{name} = {instruction}{self._owner}")
        return name

    def stack_slot(self, type_: str) -> str:
        """Memory that is reserved once, on entry, however often the code that uses it runs."""
        name = f"%slot{next(self._counter)}"
        self.entry.lines.insert(0, f"{name} = alloca {type_}, align 64")
        return name

    def call(self, returns: str, function: str, *arguments: tuple[str, str]) -> str:
        """Declare and call `@function` on (type, operand) pairs."""
        self.declarations[function] = (
            f"declare {returns} {function}({', '.join(type_ for type_, _ in arguments)})"
        )
        instruction = f"call {returns} {function}({', '.join(map(' '.join, arguments))})"
        if returns != "void":
            return self.let(instruction)
        self.do(instruction)
        return ""

    # Control flow.

    def label(self, purpose: str, types: Iterable[Type] = ()) -> Label:
        """A new block, which takes its place in the function when `enter`ed."""
        types = list(types)
        names = [[f"%v{next(self._counter)}" for _ in piece_types(type_)] for type_ in types]
        held = [each if isinstance(t, VectorType) else each[0] for each, t in zip(names, types, strict=True)]
        return Label(f"{purpose}{next(self._counter)}", types, held)

    def enter(self, label: Label) -> list[Any]:
        """Write into `label` from now on. Gives its arguments."""
        self._labels.append(label)
        self.current = label
        return label.arguments

    def jump(self, label: Label, values: Sequence[Any] = ()) -> None:
        label.incoming.append((self.current.name, values))
        self.do(f"br label %{label.name}")

    def branch(self, condition: str, otherwise_purpose: str = "else") -> tuple[Label, Label]:
        """End this block with a two-way branch, to two new blocks."""
        then, otherwise = self.label("then"), self.label(otherwise_purpose)
        self.do(f"br i1 {condition}, label %{then.name}, label %{otherwise.name}")
        return then, otherwise

    def fail_unless(self, condition: str, status: int) -> None:
        """Return a status code from the function unless the condition holds."""
        carry_on, failed = self.branch(condition, FAILED_CHECK)
        self.enter(failed)
        self.do(f"ret i32 {status}")
        self.enter(carry_on)

    def spend(self, work: str) -> None:
        """Account for work in a loop that may run long. Only a kernel has a use for that."""

    # Our IR.

    def op(self, op: Op) -> None:
        kind: type = type(op)
        emitter = _emitter_for(kind)
        if emitter is None:
            raise op.error(
                f"{op.name} cannot be compiled here", cause="the LLVM back end has no instruction for it"
            )
        outer, self._owner = self._owner, f"{OWNER_MARK}{op.id}"
        made = emitter(op, self)
        self._owner = outer
        if op.results:
            single = len(op.results) == 1 and not op.schema.results[0].variadic
            self.values.update(zip(op.results, [made] if single else made, strict=True))

    def inline(self, block: Block, arguments: Sequence[Any] = ()) -> list[Any]:
        """Write a block's ops here, and give what its terminator passes on."""
        self.values.update(zip(block.arguments, arguments, strict=True))
        for op in block.ops[:-1]:
            self.op(op)
        return self.all(block.terminator.operands)

    def region(self, region: Region, arguments: Sequence[Any] = ()) -> None:
        """Write a function's blocks, terminators included."""
        order = reverse_postorder(region)
        self.blocks |= {
            block: self.label("block", (each.type for each in block.arguments)) for block in order[1:]
        }
        for block in order:
            self.inline(block, self.enter(self.blocks[block]) if block is not region.entry else arguments)
            if block is not region.entry and block.terminator.successors:  # It may be part of a loop.
                self.spend(str(self.pacing.work_in(block)))
            self.op(block.terminator)
