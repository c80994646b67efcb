"""A SPIR-V module under construction, and its encoding as words.

An instruction stands for its own result, and has no number until the module is encoded. Results that
nothing uses are left out then, so an emitter may ask for a value that it turns out not to need.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from irexplorer.backends.spirv.grammar import (
    FORMS,
    MAGIC,
    VERSION,
    AddressingModel,
    Capability,
    MemoryModel,
    StorageClass,
)

SMALLEST: Final = -(2**31)
LARGEST: Final = 2**31 - 1
LONGEST_NAME: Final = 1024

_ALWAYS_KEPT: Final = frozenset(
    {"Function", "Label", "Phi", "AtomicAnd", "AtomicOr", "AtomicCompareExchange"}
    | {name for name, form in FORMS.items() if not form.has_result}
)


class Instruction:
    """An operand is another instruction, a number or a string."""

    # Most instructions keep most of these defaults.
    type: Any = None
    """The type of our IR that the result holds: a scalar, or a vector of up to four lanes."""
    name: str | None = None
    owner: int | None = None
    """The id of the op that it was written for."""
    decorations: tuple[tuple[int, ...], ...] = ()
    members: Sequence[Member] = ()
    value: Any = None
    """The number that a constant has in every lane."""
    # What `indices` knows about a 32-bit integer.
    low: int = SMALLEST
    high: int = LARGEST
    multiple: int = 1
    summands: tuple[Id, int] | None = None

    def __init__(self, op: str, result_type: Id | None = None, operands: Sequence[Any] = ()) -> None:
        self.op = op
        self.result_type = result_type
        self.operands = operands


Id = Instruction


class Member(NamedTuple):
    name: str
    type: Id
    decorations: tuple[tuple[int, ...], ...]


class Binary(NamedTuple):
    words: list[int]
    owners: list[int | None]
    """For each instruction, the id of the op that it was written for."""

    def to_bytes(self) -> bytes:
        return struct.pack(f"<{len(self.words)}I", *self.words)


class Module:
    def __init__(self) -> None:
        self.capabilities = {Capability.Shader, Capability.PhysicalStorageBufferAddresses}
        self.glsl = Instruction("ExtInstImport", None, ["GLSL.std.450"])
        self.glsl.name = "glsl"
        self.entry_points: list[Instruction] = []
        self.modes: list[Instruction] = []
        self.manifest: list[str] = []
        """Strings for our own runtime, which a driver ignores."""
        self.code: list[Instruction] = []
        self._globals: dict[object, Id] = {}

    def declare(
        self, op: str, *operands: Any, result_type: Id | None = None, key: object = None, **facts: Any
    ) -> Id:
        """A type, constant or variable. Asking twice gives the same one, unless `key` differs."""
        identity = op, result_type, operands, key
        if identity not in self._globals:
            self._globals[identity] = made = Instruction(op, result_type, operands)
            vars(made).update(facts)
        return self._globals[identity]

    def pointer(self, storage: StorageClass, pointee: Id) -> Id:
        return self.declare("TypePointer", storage, pointee)

    def struct(self, name: str, members: Sequence[Member], *decorations: tuple[int, ...]) -> Id:
        types = (member.type for member in members)
        key = name, tuple(members)
        return self.declare(
            "TypeStruct", *types, key=key, name=name, members=members, decorations=decorations
        )

    def encode(self) -> Binary:
        model = [AddressingModel.PhysicalStorageBuffer64, MemoryModel.GLSL450]
        head = [
            *(Instruction("Capability", None, [each]) for each in sorted(self.capabilities)),
            self.glsl,
            Instruction("MemoryModel", None, model),
            *self.entry_points,
            *self.modes,
            *(Instruction("SourceExtension", None, [entry]) for entry in dict.fromkeys(self.manifest)),
        ]
        live = _in_use([*head, *self._globals.values(), *self.code])
        results = [each for each in live if FORMS[each.op].has_result]
        numbers = {each: number for number, each in enumerate(results, start=1)}
        for entry in self.entry_points:
            # It lists the global variables that were asked for, of which some may have gone unused.
            entry.operands = [each for each in entry.operands if not isinstance(each, Id) or each in numbers]
        in_head = len(set(head).intersection(live))
        ordered = [*live[:in_head], *_names(results), *_decorations(results), *live[in_head:]]
        words = [MAGIC, VERSION, 0, len(results) + 1, 0]
        for each in ordered:
            words += _words(each, numbers)
        return Binary(words, [each.owner for each in ordered])


def _in_use(instructions: Sequence[Instruction]) -> list[Instruction]:
    """One sweep from the end is enough, since only a phi uses a value that comes after it."""
    used = {operand for each in instructions if each.op == "Phi" for operand in each.operands}
    kept = []
    for each in reversed(instructions):
        if each.op in _ALWAYS_KEPT or each in used:
            kept.append(each)
            used.update(each.operands)
            used.add(each.result_type)
    return kept[::-1]


def _names(results: Sequence[Id]) -> Iterator[Instruction]:
    for each in results:
        if each.name:
            yield Instruction("Name", None, [each, each.name[:LONGEST_NAME]])
        for position, member in enumerate(each.members):
            yield Instruction("MemberName", None, [each, position, member.name])


def _decorations(results: Sequence[Id]) -> Iterator[Instruction]:
    for each in results:
        for decoration in each.decorations:
            yield Instruction("Decorate", None, [each, *decoration])
        for position, member in enumerate(each.members):
            for decoration in member.decorations:
                yield Instruction("MemberDecorate", None, [each, position, *decoration])


def _words(instruction: Instruction, numbers: Mapping[Id, int]) -> list[int]:
    form, words = FORMS[instruction.op], [0]
    if instruction.result_type:
        words.append(numbers[instruction.result_type])
    if form.has_result:
        words.append(numbers[instruction])
    for operand in instruction.operands:
        if isinstance(operand, Instruction):
            words.append(numbers[operand])
        elif isinstance(operand, str):
            text = operand.encode(errors="replace")
            count = len(text) // 4 + 1
            words += struct.unpack(f"<{count}I", text.ljust(4 * count, b"\0"))
        else:
            words.append(int(operand))
    words[0] = len(words) << 16 | form.opcode
    return words
