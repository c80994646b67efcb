"""The kinds of memory that a kernel loads from and stores to. Offsets count elements.

An access moves one piece. One of several lanes must start at a multiple of their number.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from irexplorer.backends.spirv import indices
from irexplorer.backends.spirv.arithmetic import instruction
from irexplorer.backends.spirv.casts import from_word, to_word
from irexplorer.backends.spirv.emitter import lane_count, piece_type
from irexplorer.backends.spirv.grammar import Capability, Decoration, MemoryAccess, StorageClass
from irexplorer.backends.spirv.module import Id, Member
from irexplorer.backends.spirv.shader import Shader
from irexplorer.ir import Type, i1, i8, i16, i32, index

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
            raise out.error("a GPU's kernel cannot use a buffer of index values", remedy="use i32 or i64")
        if element.bytes >= 4:
            return Buffer(element, address, access)
        is_byte = element.bytes == 1
        unit = element if element is not i1 and out.has(element) else i8 if is_byte else i16
        if out.has(unit) and (out.gpu.storage8 if is_byte else out.gpu.storage16):
            return NarrowBuffer(element, address, access, unit)
        return PackedBuffer(element, address, access)

    @property
    def widths(self) -> list[int]:
        return [lanes for lanes in (4, 2, 1) if lanes * self.element.bytes <= _ALIGNMENT]

    def _pointer(self, out: Shader, offset: Id, lanes: int, unit: Type) -> Id:
        """Sees the buffer as an array of `unit`, which holds `lanes` elements."""
        module, storage, stride = out.module, StorageClass.PhysicalStorageBuffer, lanes * self.element.bytes
        array = module.declare(
            "TypeRuntimeArray", out.type(unit), decorations=((Decoration.ArrayStride, stride),)
        )
        decorations = ((Decoration.Offset, 0), *([(self.access,)] if self.access else []))
        name = "ReadOnly" if self.access is Decoration.NonWritable else "Writable"
        block = module.struct(name, [Member("elements", array, decorations)], (Decoration.Block,))
        whole = out.let("Bitcast", module.pointer(storage, block), self.address)
        position = indices.floor_divide(out, offset, out[lanes])
        return out.let("AccessChain", module.pointer(storage, out.type(unit)), whole, out[0], position)

    def _load(self, out: Shader, offset: Id, lanes: int, unit: Type) -> Id:
        pointer = self._pointer(out, offset, lanes, unit)
        return out.do("Load", pointer, MemoryAccess.Aligned, lanes * self.element.bytes, type_=unit)

    def _store(self, out: Shader, offset: Id, lanes: int, unit: Id) -> None:
        pointer = self._pointer(out, offset, lanes, unit.type)
        out.do("Store", pointer, unit, MemoryAccess.Aligned, lanes * self.element.bytes)

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        return self._load(out, offset, lanes, piece_type(self.element, lanes))

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        self._store(out, offset, lane_count(piece.type), piece)


@dataclass(frozen=True)
class NarrowBuffer(Buffer):
    """Elements of 8 or 16 bits, on a GPU that can address them."""

    unit: Any
    """The type to load: the element's own, or an integer of its size."""

    def _pointer(self, out: Shader, offset: Id, lanes: int, unit: Type) -> Id:
        is_byte = self.element.bytes == 1
        out.module.capabilities.add(
            Capability.StorageBuffer8BitAccess if is_byte else Capability.StorageBuffer16BitAccess
        )
        return super()._pointer(out, offset, lanes, unit)

    def load(self, out: Shader, offset: Id, lanes: int) -> Id:
        piece = self._load(out, offset, lanes, piece_type(self.unit, lanes))
        return piece if self.unit is self.element else from_word(out, to_word(out, piece), self.element)

    def store(self, out: Shader, offset: Id, piece: Id) -> None:
        unit = piece if self.unit is self.element else from_word(out, to_word(out, piece), self.unit)
        super().store(out, offset, unit)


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
            pointer = self._pointer(out, offset, self._per_word, i32)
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
        pointer = self._pointer(out, offset, self._per_word, i32)
        out.do("AtomicAnd", pointer, *out.relaxed, kept, type_=i32)
        out.do("AtomicOr", pointer, *out.relaxed, bits, type_=i32)
