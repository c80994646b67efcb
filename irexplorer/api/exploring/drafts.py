"""The text of a step as it is offered for editing, and the way back from an edited text to a module."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Final

from irexplorer import ir
from irexplorer.api.inputs.source_text import tidy
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.rewrite import POSITION
from irexplorer.trace import Step
from irexplorer.trace.snapshot import LARGEST_SHOWN_CONSTANT
from irexplorer.views.parts import is_part, part_name
from irexplorer.views.text.highlight import shorten

_ALIAS = re.compile(r"#[\w$.-]+")
_LONGEST_QUOTE: Final = 200


class Draft:
    """A step's `text`, or that of one function or executable. Large constants appear by name only."""

    def __init__(self, step: Step, within: str | None = None) -> None:
        self.step = step
        self.within = within
        module = step.module
        self._position = module.attributes.get(POSITION)
        module.set_attribute(POSITION, None)
        printer = _NamingPrinter()
        listing = printer.listing(module)
        self._constants = {name: constant for constant, name in printer.constants.items()}
        part = None if within is None else _part(module, within)
        self.part = part.id if part else None
        listing = _listing_of(part, listing) if part else listing
        self.text = listing.text
        self._owners = [op.id if op else None for op in listing.owners]
        self.source: ir.Source | None = None
        """The text that was last read, into which its errors point."""

    def line_of(self, ops: Container[int | None]) -> int | None:
        """The number of the first line that belongs to one of these."""
        return next((number for number, op in enumerate(self._owners, start=1) if op and op in ops), None)

    def replaced(self, replacements: Mapping[str, str]) -> str:
        """The text with every occurrence of each key replaced, all at once."""
        for old in replacements:
            if not old or old not in self.text:
                raise self._not_found(old)
        if not replacements:
            return self.text
        olds = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
        return re.sub(olds, lambda found: replacements[found[0]], self.text)

    def read(self, text: str) -> ir.Module:
        """The whole module, verified, with `text` in the place of the draft's."""
        with own_faults_reported("reading the edit"):
            self.source = tidy(ir.Source(text, "<edit>"))
            module = ir.parse(self.source, constants=self._constants)
            if self.within is not None:
                module = self._around(module, self.within)
            elif POSITION not in module.attributes:
                module.set_attribute(POSITION, self._position)
            ir.verify(module)
        return module

    def _around(self, edited: ir.Module, name: str) -> ir.Module:
        module = self.step.module
        part = _part(module, name)
        for op in [edited] if isinstance(part, ir.Module) else edited.children():
            op.move_before(part)
        part.erase()
        return module

    def _not_found(self, old: str) -> Error:
        place = f"step {self.step.index}" + (f", within {self.within}" if self.within else "")
        lines = {line.strip()[:_LONGEST_QUOTE] for line in self.text.splitlines()}
        near = get_close_matches(old.strip()[:_LONGEST_QUOTE], lines, n=1)
        elision = f"constants of more than {LARGEST_SHOWN_CONSTANT} elements are not spelled out in it"
        return Error(
            f"{shorten(old, _LONGEST_QUOTE)!r} is not in the text of {place}",
            cause=elision if "dense<" in old and self._constants else None,
            remedy=f"the nearest line is: {near[0]}" if near else "copy it from print(step.text)",
        )


class _NamingPrinter(ir.Printer):
    def __init__(self) -> None:
        super().__init__(elide_above=LARGEST_SHOWN_CONSTANT)
        self.constants: dict[ir.DenseElements, str] = {}

    def attribute(self, attribute: Any) -> str:
        if not (isinstance(attribute, ir.DenseElements) and self._elides(attribute)):
            return super().attribute(attribute)
        name = self.constants.setdefault(attribute, f"elided_{len(self.constants)}")
        return f"dense_resource<{name}> : {attribute.type}"


def _part(module: ir.Module, name: str) -> ir.Op:
    """An executable answers to its own name, and to that of its only kernel."""
    parts = [op for op in module.children() if isinstance(op, ir.Symbol) and is_part(op)]
    named = {part_name(op): op for op in parts} | {op.sym_name: op for op in parts}
    if (part := named.get(str(name).removeprefix("@"))) is None:
        remedy = (
            did_you_mean(str(name), named) or f"it has {shorten(', '.join(named), _LONGEST_QUOTE) or 'none'}"
        )
        raise Error(f"this step has no function or executable named '{name}'", remedy=remedy)
    return part


def _listing_of(part: ir.Op, listing: ir.Listing) -> ir.Listing:
    """Cut from the text of the whole module, so that its aliases have the names that they have there."""
    own = [at for at, owner in enumerate(listing.owners) if owner is part]
    extent = slice(own[0], own[-1] + 1)
    lines = [line.removeprefix("  ") for line in listing.lines[extent]]
    definitions = [line for line, owner in zip(listing.lines, listing.owners, strict=True) if owner is None]
    aliases = _needed(definitions, lines)
    return ir.Listing(aliases + lines, [*(None for _ in aliases), *listing.owners[extent]], listing.names)


def _needed(definitions: Sequence[str], lines: Sequence[str]) -> list[str]:
    """An alias is defined above those that use it."""
    used = {name for line in lines for name in _ALIAS.findall(line)}
    needed = []
    for definition in reversed(definitions):
        name, *inner = _ALIAS.findall(definition)
        if name in used:
            used.update(inner)
            needed.append(definition)
    return needed[::-1]
