"""LLVM IR and assembly, with the op that each line was made for.

The emitter ends each instruction with a comment that names its op. To follow those through LLVM, they are
turned into debug locations whose "line" is the op. Debug information adds directives and labels, so the
assembly on show is made without it, and only borrows the owners of its instructions.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Final

from irexplorer.backends.code import CodeLine
from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.emitter import OWNER_MARK
from irexplorer.runtime.cpu import Cpu

# An instruction is indented, and is no directive or comment in any assembler's syntax.
_INSTRUCTION: Final = re.compile(r"\s+[a-z]")
_LOCATION: Final = re.compile(r"\s+\.loc\s+\d+\s+(\d+)")
_DEBUG_HEADER: Final = """
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "ops", directory: "")
!2 = !DISubroutineType(types: !{})
!3 = !{i32 2, !"Debug Info Version", i32 3}
"""
_SUBPROGRAM: Final = (
    'distinct !DISubprogram(name: "f", file: !1, type: !2, spFlags: DISPFlagDefinition, unit: !0)'
)


def llvm_lines(source: str) -> list[CodeLine]:
    """The IR that we hand to LLVM."""
    parts = (line.rpartition(OWNER_MARK) for line in source.splitlines())
    return [
        CodeLine(text, int(op)) if text.startswith(" ") and op.isdigit() else CodeLine(text + mark + op)
        for text, mark, op in parts
    ]


def assembly_lines(source: str, cpu: Cpu, *, optimize: bool) -> list[CodeLine]:
    """The machine code. An instruction that LLVM merged from several ops' has no owner."""
    lines = llvm_lines(source)
    plain = toolchain.assembly(source, cpu, optimize=optimize).splitlines()
    located = toolchain.assembly(_with_locations(lines), cpu, optimize=optimize)
    owners = list(_owners(located, lines))
    positions = [at for at, text in enumerate(plain) if _INSTRUCTION.match(text)]
    # LLVM promises the same code with and without locations. Should it differ, no line gets an owner.
    owner_at = dict(zip(positions, owners, strict=True)) if len(positions) == len(owners) else {}
    return [CodeLine(text.expandtabs(), owner_at.get(at)) for at, text in enumerate(plain)]


def _with_locations(lines: Sequence[CodeLine]) -> str:
    """The same IR, in which each instruction's debug location is its own line."""
    texts: list[str] = []
    subprograms: list[str] = []
    in_function = False
    for number, (text, _) in enumerate(lines, start=1):
        if text.startswith("define "):
            scope, in_function = f"!{len(subprograms) + 4}", True
            subprograms.append(f"{scope} = {_SUBPROGRAM}")
            text = f"{text.removesuffix('{')}!dbg {scope} {{"
        elif text == "}":
            in_function = False
        elif in_function and text.startswith(" "):
            text += f", !dbg !DILocation(line: {number}, scope: {scope})"
        texts.append(text)
    return "\n".join([*texts, _DEBUG_HEADER, *subprograms])


def _owners(assembly: str, lines: Sequence[CodeLine]) -> Iterator[int | None]:
    owner = None
    for text in assembly.splitlines():
        if location := _LOCATION.match(text):
            owner = lines[number - 1].op if (number := int(location[1])) else None
        elif _INSTRUCTION.match(text):
            yield owner
