"""A SPIR-V binary as text for people, made from its words.

It is `spirv-dis`'s syntax, arranged for reading: blocks are indented by the constructs around them, and
decorations, which the binary lists far from what they describe, are comments beside it.
"""

from __future__ import annotations

import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import IntFlag
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.backends.code import CodeLine
from irexplorer.backends.spirv.grammar import FORMS, GLSL, BuiltIn, Decoration, Kind, MemorySemantics
from irexplorer.backends.spirv.module import Binary
from irexplorer.ir.strings import quote

_OPS: Final = {form.opcode: name for name, form in FORMS.items()}
_GLSL_NAMES: Final = {number: name for name, number in GLSL.items()}
_HEADER_WORDS: Final = 5
_INDENT: Final = "  "


class Reference(NamedTuple):
    id: int


class Decoded(NamedTuple):
    """An operand is a reference, a number, or text that is ready to show."""

    op: str
    result: Reference | None
    type: Reference | None
    operands: list[Any]


def disassemble(binary: Binary) -> list[CodeLine]:
    instructions = list(_decode(binary.words))
    listing = _Listing(instructions)
    version = binary.words[1]
    lines = [CodeLine(f"; SPIR-V {version >> 16}.{version >> 8 & 0xFF}, {4 * len(binary.words):,} bytes")]
    for instruction, owner in zip(instructions, binary.owners, strict=True):
        lines += [CodeLine(text, owner if text else None) for text in listing.lines(instruction)]
    return lines


def _decode(words: Sequence[int]) -> Iterator[Decoded]:
    at = _HEADER_WORDS
    while at < len(words):
        op, end = _OPS[words[at] & 0xFFFF], at + (words[at] >> 16)
        form, rest = FORMS[op], iter(words[at + 1 : end])
        type_ = Reference(next(rest)) if form.has_type else None
        result = Reference(next(rest)) if form.has_result else None
        operands: list[Any] = []
        for word in rest:
            operands += _operand(form.operands[min(len(operands), len(form.operands) - 1)], word, rest)
        if operands[-2:-1] == [Decoration.BuiltIn.name]:
            operands[-1] = BuiltIn(operands[-1]).name
        yield Decoded(op, result, type_, operands)
        at = end


def _operand(kind: Kind, word: int, rest: Iterator[int]) -> list[Any]:
    match kind:
        case "id":
            return [Reference(word)]
        case "case":
            return [word, Reference(next(rest))]
        case "glsl":
            return [_GLSL_NAMES[word]]
        case "string":
            text = struct.pack("<I", word)
            while text[-1]:
                text += struct.pack("<I", next(rest))
            return [quote(text.rstrip(b"\0").decode())]
        case str():
            return [word]
    return [kind(word).name if word or not issubclass(kind, IntFlag) else "None"]


class _Listing:
    def __init__(self, instructions: Sequence[Decoded]) -> None:
        self._definitions = {each.result: each for each in instructions if each.result}
        self._notes: dict[Reference | None, list[str]] = defaultdict(list)
        self._member_notes: dict[tuple[Reference | None, int], list[str]] = defaultdict(list)
        self._names: dict[Reference, str] = {}
        self._merges: list[Reference] = []
        self._in_function = False
        self._previous = ""
        given = {each.operands[0]: each.operands[1][1:-1] for each in instructions if each.op == "Name"}
        uses = Counter[str]()
        for op, result, _, operands in instructions:
            if op == "Decorate":
                self._notes[operands[0]].append(" ".join(map(str, operands[1:])))
            elif op in ("MemberName", "MemberDecorate"):
                self._member_notes[operands[0], operands[1]].append(" ".join(map(str, operands[2:])))
            elif result:
                name = re.sub(r"[^\w-]", "_", given.get(result) or self._describe(result), flags=re.ASCII)
                name = f"_{name}" if name.isdigit() and result in given else name
                self._names[result] = f"{name}.{uses[name]}" if uses[name] else name
                uses[name] += 1

    def _describe(self, result: Reference) -> str:
        """A name for a type or constant, after what it is. Anything else keeps its number."""
        op, _, type_, operands = self._definitions[result]
        parts = [self._names.get(each, each) for each in operands]
        match op:
            case "TypeInt" | "TypeFloat":
                return f"{op[4].lower()}{parts[0]}"
            case "TypeVector":
                return f"{parts[0]}x{parts[1]}"
            case "TypeArray" | "TypeRuntimeArray":
                return "_".join(["array", *parts])
            case "TypePointer":
                return f"{parts[1]}_in_{parts[0].replace('PhysicalStorage', '')}"
            case "TypeVoid" | "TypeBool" | "TypeFunction" | "ConstantTrue" | "ConstantFalse":
                return op.removeprefix("Type").removeprefix("Constant").lower()
            case "Constant" if type_:
                return f"c{self._number(type_, operands)}_{self._names[type_]}".removesuffix("_i32")
            case "ConstantComposite" if len(set(parts)) == 1:
                return f"{parts[0]}x{len(parts)}"
        return str(result.id)

    def _number(self, type_: Reference, words: Sequence[int]) -> str:
        op, _, _, (width, *_) = self._definitions[type_]
        data = struct.pack(f"<{len(words)}I", *words)
        return str(np.frombuffer(data, f"<{op[4].lower()}{width // 8}")[0]).removesuffix(".0")

    def _show(self, operand: Any) -> str:
        return f"%{self._names[operand]}" if isinstance(operand, Reference) else str(operand)

    def lines(self, instruction: Decoded) -> Iterator[str]:
        op, result, type_, operands = instruction
        if op in ("Name", "MemberName", "Decorate", "MemberDecorate"):
            return
        if op in ("Function", "FunctionEnd"):
            self._in_function = op == "Function"
            yield from [""] * self._in_function
        if self._merges and result == self._merges[-1]:
            self._merges.pop()
        shown = [self._number(type_, operands)] if op == "Constant" and type_ else operands
        text = " ".join([f"Op{op}", *map(self._show, [type_, *shown] if type_ else shown)])
        text = f"{self._show(result)} = {text}" if result else text
        yield self._indent(op) + text + self._comment(instruction)
        for member in range(len(operands) if op == "TypeStruct" else 0):
            yield f"{_INDENT}; {member}: {', '.join(self._member_notes[result, member])}"
        if op in ("LoopMerge", "SelectionMerge"):
            self._merges.append(operands[0])
        self._previous = op

    def _indent(self, op: str) -> str:
        """The branch that opens a construct still belongs to the block outside it."""
        if not self._in_function or op == "Function":
            return ""
        depth = len(self._merges) - self._previous.endswith("Merge")
        return _INDENT * (depth + (op != "Label"))

    def _comment(self, instruction: Decoded) -> str:
        notes = self._notes[instruction.result]
        if instruction.op == "ControlBarrier":
            notes = [str(MemorySemantics(self._definitions[instruction.operands[2]].operands[0]).name)]
        return f"  ; {', '.join(notes)}" if notes else ""
