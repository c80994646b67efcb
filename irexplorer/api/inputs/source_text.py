"""From a file as somebody saved it to the MLIR text in it. Lines and columns stay those of the file."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from irexplorer.api.storage.files import ARCHIVE_MAGIC, check_size
from irexplorer.errors import Error
from irexplorer.ir import Source, foreign
from irexplorer.ir.parser import SPLIT_LINE

_BYTECODE_MAGIC = b"ML\xefR"
_COMPRESSED = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh")
_PRODUCER_BYTES = 32
_SURROGATE = re.compile("[\ud800-\udfff]")
_FENCE = re.compile(r"^[^\S\n]*+(?P<marks>`{3,}+|~{3,}+)[^\S\n]*+(?P<language>\w*+)[^\n`]*+$", re.MULTILINE)
_LOOKS_LIKE_MLIR = re.compile(
    r'^[^\S\n]*+(?:"?(?:func\.func|util\.func|builtin\.module)|module\b)', re.MULTILINE
)


def decode(data: bytes, name: str) -> Source:
    """UTF-8, or the UTF-16 that PowerShell's `>` writes."""
    check_size(len(data), name)
    _refuse_binary(data, name)
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"
    try:
        return tidy(Source(data.decode(encoding), name))
    except UnicodeDecodeError as error:
        line = _with_unix_lines(data[: error.start].decode(encoding)).count("\n") + 1
        raise Error(
            f"{name} is not {encoding.upper()} text",
            cause=f"line {line} holds the byte 0x{data[error.start]:02X}",
            remedy="save it as UTF-8",
        ) from None


def tidy(source: Source) -> Source:
    """Without a byte-order mark or any Markdown around it, and with Unix line ends."""
    check_size(len(source.text), source.name)
    text = _with_unix_lines(source.text.removeprefix("\ufeff"))
    if "\0" in text or (not text.isascii() and _SURROGATE.search(text)):
        raise Error(
            f"{source.name} is not text",
            cause="it is binary, or was read in another encoding than it was saved in",
            remedy="save it as UTF-8, and pass its pathlib.Path",
        )
    source = Source(text, source.name, source.first_line)
    return _out_of_markdown(source) if "```" in text or "~~~" in text else source


def split(source: Source) -> Iterator[Source]:
    """The parts between `// -----` lines."""
    line = source.first_line
    for text in SPLIT_LINE.split(source.text):
        yield Source(text, source.name, line)
        line += text.count("\n")


def _with_unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _refuse_binary(data: bytes, name: str) -> None:
    if data.startswith(_BYTECODE_MAGIC):
        if b"StableHLO" in data[:_PRODUCER_BYTES]:
            raise Error(
                f"{name} is a StableHLO portable artifact, which is bytecode and not text",
                remedy=f"{foreign.DESERIALIZE}; for an export from JAX, take exported.mlir_module()",
            )
        raise Error(
            f"{name} is MLIR bytecode, not text", remedy="print it with iree-opt, mlir-opt or stablehlo-opt"
        )
    if data.startswith(ARCHIVE_MAGIC) and name.lower().endswith((".pt", ".pth")):
        raise Error(
            f"{name} is a checkpoint of PyTorch's, not a program",
            remedy="load it into its model and pass that, or write a .pt2 file with torch.export.save",
        )
    if data.startswith(ARCHIVE_MAGIC):
        raise Error(
            f"{name} is an archive, not MLIR text",
            remedy="open a saved trace with ix.load or irx explore, and a program with ix.load or irx run",
        )
    if data.startswith(_COMPRESSED):
        raise Error(f"{name} is compressed", remedy="unpack it first")


def _out_of_markdown(source: Source) -> Source:
    """The one fenced block that holds a program. Text without any is left for the parser to judge."""
    blocks = list(_fenced_blocks(source))
    programs = [block for language, block in blocks if language == "mlir"] or [
        block for _, block in blocks if _LOOKS_LIKE_MLIR.search(block.text)
    ]
    if len(programs) > 1:
        raise Error(
            f"{source.name} holds {len(programs)} blocks of MLIR",
            cause=f"the first two start on lines {programs[0].first_line} and {programs[1].first_line}",
            remedy="keep only the one that you mean",
        )
    return programs[0] if programs else source


def _fenced_blocks(source: Source) -> Iterator[tuple[str, Source]]:
    """Each block with its language. As in Markdown, one that is never closed runs to the end."""
    text, line, counted_to = source.text, source.first_line, 0
    fences = _FENCE.finditer(text)
    for opening in fences:
        closing = next((each for each in fences if each["marks"].startswith(opening["marks"])), None)
        start = opening.end() + 1
        line, counted_to = line + text.count("\n", counted_to, start), start
        body = text[start : closing.start() if closing else len(text)]
        yield opening["language"].lower(), Source(body, source.name, line)
