"""MLIR's spelling of strings and names."""

import re

_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_ESCAPE = re.compile(rb"\\([0-9a-fA-F]{2}|.)", re.DOTALL)
_NAMED_ESCAPES = {b"n": b"\n", b"t": b"\t"}
BARE_NAME = re.compile(r"[A-Za-z_][\w$.]*", re.ASCII)


def quote(text: str) -> str:
    """A string literal, with every byte outside printable ASCII as a hex escape."""

    def escape(match: re.Match[str]) -> str:
        return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))

    return f'"{_NEEDS_ESCAPE.sub(escape, text)}"'


def unquote(body: str) -> str:
    """The text that stands between the quotes of a string literal."""

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 16)]) if len(code) == 2 else _NAMED_ESCAPES.get(code, code)

    if "\\" not in body:
        return body
    return _ESCAPE.sub(unescape, body.encode(errors="surrogateescape")).decode(errors="surrogateescape")


def bare_or_quoted(name: str) -> str:
    """A symbol's or an attribute's name, in quotes only if it needs them."""
    return name if BARE_NAME.fullmatch(name) else quote(name)


def plural(count: int, noun: str) -> str:
    """`1 operand`, `2 operands`."""
    return f"{count} {noun}" + ("" if count == 1 else "s")
