"""Read which symbols an object file needs, in the 64-bit formats of Linux, macOS and Windows."""

from __future__ import annotations

import struct
from collections.abc import Iterator

_ELF_SYMBOL_TABLE = _MACH_O_SYMBOL_TABLE = _COFF_EXTERNAL = 2
_MACH_O_UNDEFINED_EXTERNAL = 1


def undefined_symbols(code: bytes) -> list[str]:
    """The names, as C spells them, that a linker must find elsewhere. A file that cannot be read has none."""
    readers = {b"\x7fELF\x02\x01": _elf, b"\xcf\xfa\xed\xfe": _mach_o, b"\x64\x86": _coff, b"\x64\xaa": _coff}
    try:
        return [name for magic, read in readers.items() if code.startswith(magic) for name in read(code)]
    except (struct.error, IndexError, ValueError):
        return []


def _string(code: bytes, start: int) -> str:
    return code[start : code.index(0, start)].decode()


def _elf(code: bytes) -> Iterator[str]:
    (start,), (count,) = struct.unpack_from("<Q", code, 40), struct.unpack_from("<H", code, 60)
    sections = list(struct.iter_unpack("<4xI16xQQI20x", code[start : start + 64 * count]))
    for kind, offset, size, link in sections:
        if kind == _ELF_SYMBOL_TABLE:
            for name, section in struct.iter_unpack("<I2xH16x", code[offset : offset + size]):
                if name and not section:
                    yield _string(code, sections[link][1] + name)


def _mach_o(code: bytes) -> Iterator[str]:
    position, end = 32, 32 + struct.unpack_from("<I", code, 20)[0]
    while position < end:
        command, size = struct.unpack_from("<II", code, position)
        if command == _MACH_O_SYMBOL_TABLE:
            offset, count, names = struct.unpack_from("<III", code, position + 8)
            for name, kind in struct.iter_unpack("<IB11x", code[offset : offset + 16 * count]):
                if kind == _MACH_O_UNDEFINED_EXTERNAL:
                    yield _string(code, names + name).removeprefix("_")
        position += max(size, 8)


def _coff(code: bytes) -> Iterator[str]:
    position, count = struct.unpack_from("<II", code, 8)
    names = position + 18 * count
    while position < names:
        name, section, kind, extra_records = struct.unpack_from("<8s4xh2xBB", code, position)
        if kind == _COFF_EXTERNAL and not section:
            # A name of more than eight characters is elsewhere, and its place is here after four zeros.
            is_long = not any(name[:4])
            yield (
                _string(code, names + int.from_bytes(name[4:], "little"))
                if is_long
                else _string(name + b"\0", 0)
            )
        position += 18 * (1 + extra_records)
