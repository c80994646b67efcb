"""One program from a file whose parts, between `// -----` lines, may each be a module."""

from __future__ import annotations

from bisect import bisect
from typing import Any

from irexplorer import ir
from irexplorer.ir.parser import SPLIT_LINE

_HOLDS_SCRIPTS = "transform.with_named_sequence"
_ONLY_DESCRIPTIVE = ("sym_name", "mhlo.", "jax.")


class SeveralPrograms(ir.Diagnostic):
    """The parts make sense only one at a time."""

    def __init__(self, op: ir.Op, message: str, cause: str) -> None:
        remedy = (
            "keep only the part that you mean; irx check and irx opt --split-input-file take each in turn"
        )
        super().__init__(op.location, message, cause=cause, remedy=remedy)


def join_parts(whole: ir.Module, source: ir.Source) -> None:
    """Put the functions of all parts side by side, unless the parts disagree."""
    was_written = isinstance(whole.location, ir.Span) and whole.location.end > 0
    if was_written or "// -----" not in source.text:
        return  # Inside one module, such a line is only a comment.
    lines = [found.start() for found in SPLIT_LINE.finditer(source.text)]
    parts = {op: bisect(lines, _start(op.location)) for op in whole.children()}
    if len(set(parts.values())) < 2:
        return
    programs = [op for op in parts if _HOLDS_SCRIPTS not in op.attributes]
    for op in programs:
        if _settings(op) != _settings(programs[0]):
            cause = "their modules have different attributes, or are from different steps of a compilation"
            raise SeveralPrograms(op, "the parts of this file are not one program", cause)
    for module in programs:
        if isinstance(module, ir.Module):
            whole.attributes = _settings(module)
            for op in module.children():
                op.move_before(module)
                parts[op] = parts[module]
            module.erase()
    _check_names(whole, parts)


def _check_names(whole: ir.Module, parts: dict[ir.Op, int]) -> None:
    part_of_name: dict[str, int] = {}
    for op in whole.children():
        name = op.attributes.get("sym_name")
        if isinstance(name, str) and part_of_name.setdefault(name, parts[op]) != parts[op]:
            cause = "its '// -----' lines separate several programs, or dumps of one after several passes"
            raise SeveralPrograms(op, f"two parts of this file define @{name}", cause)


def _settings(op: ir.Op) -> dict[str, Any]:
    attributes = op.attributes if isinstance(op, ir.Module) else {}
    return {key: value for key, value in attributes.items() if not key.startswith(_ONLY_DESCRIPTIVE)}


def _start(location: ir.Location) -> int:
    return location.start if isinstance(location, ir.Span) else 0
