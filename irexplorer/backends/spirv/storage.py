"""The kinds of memory that a kernel loads from and stores to. Offsets count elements.

An access moves one piece. One of several lanes must start at a multiple of their number.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import compare, instruction, select
from irexplorer.backends.spirv.casts import from_word, to_word
from irexplorer.backends.spirv.emitter import lane_count, piece_type
from irexplorer.backends.spirv.grammar import Capability, Decoration, MemoryAccess, StorageClass
from irexplorer.backends.spirv.module import LARGEST, Id, Member
from irexplorer.backends.spirv.shader import Shader
from irexplorer.ir import i1, i32, index

# What the driver promises of a binding's address.
_ALIGNMENT = 16


@dataclass(frozen=True)
class Storage(ABC):
    element: Any

    @property
    @abstractmethod
    def widths(self) -> list[int]:
        """How many lanes an access may have, most first."""

    @abstractmethod
    def load(self, out: Shader, offset: Id, lanes: int) -> Id: ...

    @abstractmethod
    def store(self, out: Shader, offset: Id, piece: Id) -> None: ...


@dataclass(frozen=True)
class Array(Storage):
    """Shared or private memory. It has no address to cast, so it is an array of its widest access.

    A narrow element takes a word, since Vulkan 1.2 has bytes in buffers only.
    """

    variable: Id
    storage_class: StorageClass
    lanes: int

    @staticmethod
    def declare(out: Shader, element: Any, size: int, storage_class: StorageClass, lanes: int) -> Array:
        unit = out.type(_widened(element, lanes))
        type_ = out.module.declare("TypeArray", unit, out[max(1, size // lanes)])
        name = "shared" if storage_class is StorageClass.Workgroup else "private"
        return Array(element, out.variable(storage_class, type_, name, out.current), storage_class, lanes)

    @property
    def widths(self) -> list[int]:
        return [self.lanes, 1]

    def _pointer(self, out: Shader, offset: Id, lanes: int) -> Id:
        path = [indices.floor_divide(out, offset, out[self.lanes])]
        path += [indices.modulo(out, offset, out[self.lanes])] if lanes < self.lanes else []
        pointer = out.module.pointer(self.storage_class, out.type(_widened(self.element, lanes)))
        return out.let("AccessChain", pointer, self.variable, *path)

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        piece = out.do("Load", self._pointer(out, offset, lanes), type_=_widened(self.element, lanes))
        return from_word(out, piece, self.element) if self.element.bytes < 4 else piece

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        pointer = self._pointer(out, offset, lane_count(piece.type))
        out.do("Store", pointer, to_word(out, piece) if self.element.bytes < 4 else piece)


def _widened(element: Any, lanes: int) -> Any:
    return piece_type(i32 if element.bytes < 4 else element, lanes)


@dataclass(frozen=True)
class Buffer(Storage):
    """The memory at a device address, which can be cast to an array of anything."""

    address: Id
    access: Decoration | None
    """`NonWritable`, `Coherent` or nothing."""

    @staticmethod
    def at(out: Shader, element: Any, address: Id, access: Decoration | None) -> Buffer:
        if element is index:
            return IndexBuffer(element, address, access)
        if element.bytes >= 4:
            return Buffer(element, address, access)
        is_addressable = out.gpu.storage8 if element.bytes == 1 else out.gpu.storage16
        return (NarrowBuffer if is_addressable else PackedBuffer)(element, address, access)

    @property
    def widths(self) -> list[int]:
        return [lanes for lanes in (4, 2, 1) if lanes * self.element.bytes <= _ALIGNMENT]

    def _pointer(self, out: Shader, offset: Id, lanes: int, unit: Id) -> Id:
        """Sees the buffer as an array of `unit`, which holds `lanes` elements."""
        module, storage, stride = out.module, StorageClass.PhysicalStorageBuffer, lanes * self.element.bytes
        array = module.declare("TypeRuntimeArray", unit, decorations=((Decoration.ArrayStride, stride),))
        decorations = ((Decoration.Offset, 0), *([(self.access,)] if self.access else []))
        name = "Input" if self.access is Decoration.NonWritable else "Buffer"
        block = module.struct(name, [Member("elements", array, decorations)], (Decoration.Block,))
        whole = out.let("Bitcast", module.pointer(storage, block), self.address)
        position = indices.floor_divide(out, offset, out[lanes])
        return out.let("AccessChain", module.pointer(storage, unit), whole, out[0], position)

    def _load(self, out: Shader, offset: Id, lanes: int, unit: Any) -> Id:
        pointer = self._pointer(out, offset, lanes, unit if isinstance(unit, Id) else out.type(unit))
        return out.do("Load", pointer, MemoryAccess.Aligned, lanes * self.element.bytes, type_=unit)

    def _store(self, out: Shader, offset: Id, lanes: int, unit: Id) -> None:
        assert unit.result_type is not None
        pointer = self._pointer(out, offset, lanes, unit.result_type)
        out.do("Store", pointer, unit, MemoryAccess.Aligned, lanes * self.element.bytes)

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        return self._load(out, offset, lanes, piece_type(self.element, lanes))

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        self._store(out, offset, lane_count(piece.type), piece)


class IndexBuffer(Buffer):
    """In memory an index has 64 bits, as the host expects."""

    @property
    def widths(self) -> list[int]:
        return [1]

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        low, high = out.lanes(self._load(out, offset, 1, piece_type(i32, 2)))
        fits = compare(out, "eq", high, _sign(out, low))
        return select(out, fits, low, instruction(out, "BitwiseXor", _sign(out, high), LARGEST))

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        self._store(out, offset, 1, out.vector([piece, _sign(out, piece)]))


def _sign(out: Shader, word: Id) -> Id:
    return instruction(out, "ShiftRightArithmetic", word, 31)


class NarrowBuffer(Buffer):
    """Elements of 8 or 16 bits. A GPU may be able to load them, and yet do nothing with them but widen."""

    def _unit(self, out: Shader, lanes: int) -> Id | None:
        """The type to load and then widen, unless elements can be held as they are."""
        is_byte = self.element.bytes == 1
        out.module.capabilities.add(
            Capability.StorageBuffer8BitAccess if is_byte else Capability.StorageBuffer16BitAccess
        )
        if self.element is not i1 and out.has(self.element):
            return None
        scalar = out.module.declare("TypeInt", 8 * self.element.bytes, 0)
        return scalar if lanes == 1 else out.module.declare("TypeVector", scalar, lanes)

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        if (unit := self._unit(out, lanes)) is None:
            return super().load(out, offset, lanes)
        words = out.let("UConvert", piece_type(i32, lanes), self._load(out, offset, lanes, unit))
        return from_word(out, words, self.element)

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        lanes = lane_count(piece.type)
        unit = self._unit(out, lanes)
        self._store(out, offset, lanes, out.let("UConvert", unit, to_word(out, piece)) if unit else piece)


class PackedBuffer(Buffer):
    """Elements of 8 or 16 bits, on a GPU that loads whole words only.

    The rest of a word may be another thread's, so a part of one is changed by atomic instructions.
    """

    @property
    def widths(self) -> list[int]:
        return [lanes for lanes in (4, 2, 1) if lanes <= self._per_word]

    @property
    def _per_word(self) -> int:
        return int(4 // self.element.bytes)

    def _shifts(self, out: Shader, offset: Id, lanes: int) -> list[Id]:
        first = indices.modulo(out, offset, out[self._per_word])
        places = (indices.displace(out, first, lane) for lane in range(lanes))
        return [indices.scale(out, place, 8 * self.element.bytes) for place in places]

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        if self.access is Decoration.NonWritable or lanes == self._per_word:
            word = self._load(out, offset, self._per_word, i32)
        else:
            pointer = self._pointer(out, offset, self._per_word, out.type(i32))
            word = out.do("AtomicLoad", pointer, *out.relaxed, type_=i32)
        shifts = out.vector(self._shifts(out, offset, lanes))
        lowered = instruction(out, "ShiftRightLogical", out.vector([word] * lanes), shifts)
        return from_word(
            out, instruction(out, "BitwiseAnd", lowered, 256**self.element.bytes - 1), self.element
        )

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        lanes = lane_count(piece.type)
        shifts = self._shifts(out, offset, lanes)
        raised = instruction(out, "ShiftLeftLogical", to_word(out, piece), out.vector(shifts))
        bits = reduce(partial(instruction, out, "BitwiseOr"), out.lanes(raised))
        if lanes == self._per_word:
            self._store(out, offset, lanes, bits)
            return
        mask = instruction(out, "ShiftLeftLogical", 256 ** (lanes * self.element.bytes) - 1, shifts[0])
        kept = instruction(out, "BitwiseOr", instruction(out, "Not", mask), bits)
        pointer = self._pointer(out, offset, self._per_word, out.type(i32))
        out.do("AtomicAnd", pointer, *out.relaxed, kept, type_=i32)
        out.do("AtomicOr", pointer, *out.relaxed, bits, type_=i32)
