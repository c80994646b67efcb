"""What a binary says about itself: the messages of its checks, and what each kernel needs of a dispatch.

A binary is opaque, yet the host program around it is text that anyone may edit. So each dispatch is compared
with what its kernel was compiled for. An entry is a string inside the binary, an object file or SPIR-V alike.
Binaries from before there were manifests have none, and are trusted.
"""

from __future__ import annotations

import ctypes
import json
import re
import weakref
import zlib
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

_MARK: Final = "irexplorer.manifest.1:"
_ENTRY: Final = re.compile(re.escape(_MARK.encode()) + rb"(\[[ -~]*\])\0")
_STATUS_BITS: Final = 8
_NUMBER_BITS: Final = 23
_LONGEST_TEXT: Final = 1000
NO_CONSTANT: Final = -1


class Extent(NamedTuple):
    """A kernel uses `offset + scale * size * size ...` bytes of a binding."""

    binding: int
    offset: int
    scale: int
    sizes: Sequence[Sequence[int]]
    """For each, the ordinals of the constants that hold its low and its high 32 bits."""


class Needs(NamedTuple):
    """What a dispatch must give a kernel."""

    ordinal: int
    name: str
    constant_count: int
    binding_count: int
    largest_grid: Sequence[int]
    extents: Sequence[Extent]
    written: Sequence[int]
    """The bindings that it may write to."""


def message_entry(text: str) -> str:
    """The entry that lets `message_of` find the text again."""
    return _entry("message", text[:_LONGEST_TEXT])


def needs_entry(needs: Needs) -> str:
    """The entry for one kernel."""
    return _entry("kernel", *needs._replace(name=needs.name[:_LONGEST_TEXT]))


def _entry(*fields: Any) -> str:
    return _MARK + json.dumps(fields, separators=(",", ":"))


def status_with(status: int, text: str) -> int:
    """A kernel reports one 32-bit word, so a hash of its message goes above the status."""
    number = zlib.crc32(text[:_LONGEST_TEXT].encode(errors="replace")) % ((1 << _NUMBER_BITS) - 1) + 1
    return status | number << _STATUS_BITS


def message_of(status: int) -> str | None:
    """The text that `status_with` was given, as long as its executable is loaded."""
    number = status >> _STATUS_BITS << _STATUS_BITS
    manifests = (reference() for reference in list(_loaded))
    texts = {each.messages[number] for each in manifests if each and number in each.messages}
    return "; or ".join(sorted(texts)) or None


def plain(status: int) -> int:
    """A status without its message."""
    return status % (1 << _STATUS_BITS)


class Manifest:
    """That of one loaded binary. `needs` is the address of a `commands.Needs` or null for each kernel."""

    def __init__(self, code: bytes, export_count: int, refusal: int) -> None:
        """A dispatch that does not fit fails with the status `refusal`."""
        self.messages: dict[int, str] = {}
        self._table = (ctypes.c_int64 * export_count)()
        self._records: list[ctypes.Array[ctypes.c_int64]] = []
        self.needs = ctypes.addressof(self._table)
        for kind, *fields in map(json.loads, _ENTRY.findall(code)):
            if kind == "message":
                self._add(fields[0])
            elif kind == "kernel":
                needs = Needs(*fields)
                needs = needs._replace(extents=[Extent(*each) for each in needs.extents])
                words = _words(needs, refusal | self._add(_describe(needs)))
                self._records.append((ctypes.c_int64 * len(words))(*words))
                self._table[needs.ordinal] = ctypes.addressof(self._records[-1])
        _loaded.add(weakref.ref(self, _loaded.discard))

    def _add(self, text: str) -> int:
        number = status_with(0, text)
        self.messages[number] = text
        return number


_loaded: set[weakref.ref[Manifest]] = set()  # Unlike a `WeakSet`, it can be copied while threads add to it.


def _words(needs: Needs, status: int) -> list[int]:
    words = [status, needs.constant_count, needs.binding_count, *needs.largest_grid, len(needs.extents)]
    for binding, offset, scale, sizes in needs.extents:
        words += [binding, offset, scale, len(sizes), *(ordinal for size in sizes for ordinal in size)]
    return [*words, len(needs.written), *needs.written]


def _describe(needs: Needs) -> str:
    parts = [f"{needs.constant_count} constants", f"{needs.binding_count} bindings"]
    for binding, offset, scale, sizes in sorted(needs.extents):
        product = " x ".join([f"{scale:,}", *(f"constant {low}" for low, _ in sizes)])
        parts.append(f"{f'{offset:,} + ' * bool(offset)}{product} bytes in binding {binding}")
    if min(needs.largest_grid) < 2**31 - 1:
        counts = ("any" if count >= 2**31 - 1 else str(count) for count in needs.largest_grid)
        parts.append(f"at most {' x '.join(counts)} workgroups")
    return f"a dispatch does not fit the kernel @{needs.name}, which was compiled for {', '.join(parts)}"
