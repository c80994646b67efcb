"""The data of a model's weights, which the IR and compiled programs only name.

A `Weight` refers to the model's own memory, and has a checksum of what was there when it was imported. Each
later read is checked against that, so whatever uses a weight gets the values of that moment, or an error.

Weights that are imported together share a *scope*, which ends in a digest of their names and checksums. So
equal scopes mean equal data, in any process, and text can find its weights by name among those still alive.
This module needs neither the compiler nor the runtime, since both need it.
"""

from __future__ import annotations

import hashlib
import math
import mmap
import re
import weakref
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from irexplorer.errors import Error

USUAL_STEM: Final = "model"
_DIGEST: Final = re.compile(r"\.[0-9a-f]{12}\Z")
_ALIGNMENT: Final = 64
_WORTH_A_FILE: Final = 16 << 20

Bytes = NDArray[np.uint8]

_alive: dict[tuple[str, str], list[weakref.ref[Weight]]] = {}


class Weight:
    """A named array. One that a text names, and that nobody has supplied, is *missing*."""

    def __init__(self, scope: str, key: str, shape: Sequence[int], dtype: np.dtype[Any]) -> None:
        self.scope, self.key, self.shape, self.dtype = scope, key, tuple(shape), dtype
        self._array: NDArray[Any] | None = None
        self._checksum: int | None = None
        """None for memory that nobody else can change."""
        self._snapshot: weakref.ref[Bytes] | None = None

    @property
    def name(self) -> tuple[str, str]:
        return self.scope, self.key

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_missing(self) -> bool:
        return self._array is None

    @cached_property
    def fingerprint(self) -> int:
        """The checksum of the data as it was imported, even if the model has changed it since."""
        return zlib.crc32(self.borrow().data) if self._checksum is None else self._checksum

    def supply(self, array: NDArray[Any], checksum: int | None = None) -> Weight:
        """Give it data, which text that names it will find. Memory that is shared needs its checksum."""
        self._array, self._checksum = array, checksum
        twins = _alive.setdefault(name := self.name, [])
        twins.append(weakref.ref(self, lambda dead: _forget(name, twins, dead)))
        return self

    def borrow(self) -> Bytes:
        """The bytes, to be read at once: they may be the model's own, and change later."""
        if self._snapshot and (kept := self._snapshot()) is not None:
            return kept
        if self._array is None:
            raise _missing([self])
        data = bytes_of(self._array)
        if self._checksum is not None and zlib.crc32(data.data) != self._checksum:
            raise Error(
                f"the weight {self.key!r} has changed since its model was imported",
                cause="weights are not copied until a program is loaded, and then only in the form that its "
                "calls read; so the old values are gone, though programs that are loaded still use them",
                remedy="compile or trace the model again, or save it before you change it",
            )
        return data

    def snapshot(self) -> Bytes:
        """The bytes, in aligned memory that never changes. All who hold a snapshot share it."""
        data = self.borrow()
        is_sound = self._checksum is None and data.ctypes.data % self.dtype.alignment == 0
        if is_sound or (self._snapshot and self._snapshot() is data):
            return data
        copy = aligned_bytes(data.size)
        copy[:] = data
        copy.flags.writeable = False
        self._snapshot = weakref.ref(copy)
        return copy


def adopt(arrays: Mapping[str, NDArray[Any]], stem: str = USUAL_STEM) -> dict[str, Weight]:
    """Make one scope of a model's arrays, without copying them."""
    checksums = {key: zlib.crc32(bytes_of(array).data) for key, array in arrays.items()}
    facts = sorted((key, array.shape, array.dtype.name, checksums[key]) for key, array in arrays.items())
    scope = f"{stem}.{hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]}"
    return {
        key: Weight(scope, key, array.shape, array.dtype).supply(
            array, None if _is_frozen(array) else checksums[key]
        )
        for key, array in arrays.items()
    }


def stem_of(scope: str) -> str:
    """The part of a scope that a person chose."""
    return _DIGEST.sub("", scope)


def scopes_of(weights: Iterable[Weight]) -> list[str]:
    return list(dict.fromkeys(each.scope for each in weights))


def find(wanted: Weight) -> Weight:
    """The newest weight of this name that is alive, or else `wanted` itself."""
    for reference in reversed(_alive.get(wanted.name, ())):
        if found := reference():
            check_fit(wanted, found, any_sign=True)
            return found
    return wanted


def check_fit(wanted: Weight, given: Weight | NDArray[Any], *, any_sign: bool) -> None:
    """With `any_sign`, unsigned integers will do for signed ones: the input phase has dropped the signs."""
    dtypes = [wanted.dtype]
    if any_sign and wanted.dtype.kind == "i":
        dtypes.append(np.dtype(f"u{wanted.dtype.itemsize}"))
    if given.shape != wanted.shape or given.dtype not in dtypes:
        raise Error(
            f"the weight {wanted.key!r} must be {wanted.dtype}{list(wanted.shape)}, "
            f"but is {given.dtype}{list(given.shape)}",
            cause="a weight is used as it is, and never converted or reshaped",
            remedy="pass parameters= with an array of that shape and dtype",
        )


def check_supplied(weights: Iterable[Weight]) -> None:
    if absent := [each for each in weights if each.is_missing]:
        raise _missing(absent)


def _missing(weights: Sequence[Weight]) -> Error:
    others = f" and {len(weights) - 1} more" if len(weights) > 1 else ""
    return Error(
        f"there is no data for the weight {weights[0].key!r}{others}",
        cause="text only names its weights, and no trace or program in this process still holds them",
        remedy='write them out with trace.save("weights.safetensors"), and pass that file or a dict of '
        "arrays as parameters=; for irx, --parameters=weights.safetensors",
    )


def set_aside(weights: Iterable[Weight]) -> None:
    """Move weights that only we hold out of memory, into a temporary file that is mapped but not read.

    A loaded program has them in another form, and needs these again only to be saved.
    """
    import tempfile

    ours = [each for each in dict.fromkeys(weights) if each._checksum is None and not _is_mapped(each._array)]
    if sum(each.nbytes for each in ours) < _WORTH_A_FILE:
        return
    with suppress(OSError), tempfile.TemporaryFile() as file:  # Without room, they stay where they are.
        starts = []
        for weight in ours:
            starts.append(file.seek(-file.tell() % _ALIGNMENT, 1))
            file.write(weight.borrow().data)
        file.flush()
        mapped = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
        for weight, start in zip(ours, starts, strict=True):
            weight._array = mapped[start : start + weight.nbytes]


def bytes_of(array: NDArray[Any]) -> Bytes:
    """In row-major order. It is a view, unless the array is strided.

    Tensors that a framework maps from a file are often misaligned. Our processors read those all the same,
    and aligning them for the one read at load would take a second copy of the whole model.
    """
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def aligned_bytes(size: int) -> Bytes:
    """Fresh memory that starts on a cache line."""
    room = np.empty(size + _ALIGNMENT, np.uint8)
    return room[-room.ctypes.data % _ALIGNMENT :][:size]


def dtype_named(name: str) -> np.dtype[Any]:
    if name not in np.sctypeDict:
        import ml_dtypes  # noqa: F401  (names bfloat16 for NumPy, and can take longer than a whole load)
    return np.dtype(name)


def _owner(array: object) -> object:
    while isinstance(array, np.ndarray) and array.base is not None:
        array = array.base
    return array.obj if isinstance(array, memoryview) else array


def _is_frozen(array: NDArray[Any]) -> bool:
    """Whether it is a view of `bytes`, as what was read from a file often is."""
    return isinstance(_owner(array), bytes)


def _is_mapped(array: NDArray[Any] | None) -> bool:
    return isinstance(_owner(array), mmap.mmap)


def _forget(name: tuple[str, str], twins: list[weakref.ref[Weight]], dead: weakref.ref[Weight]) -> None:
    twins.remove(dead)
    if not twins and _alive.get(name) is twins:
        del _alive[name]
