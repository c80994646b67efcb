"""The IR at one moment, for reading. Each thing is worked out when it is asked for, and only that."""

from __future__ import annotations

import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, Final

from irexplorer.ir import Block, IsolatedFromAbove, Listing, Op, Printer, Region, Value
from irexplorer.ir.attributes import Attribute

LARGEST_SHOWN_CONSTANT: Final = 16
_LARGEST_SHOWN_REGION: Final = 200
_STRING_OR_ALIAS: Final = re.compile(r'"(?:[^"\\]|\\.)*"|#[\w$.-]+')


def listing_of(root: Op, elide_above: int | None = None) -> Listing:
    """A failed pass, or an edited file, may leave ops that only the generic syntax can show."""
    try:
        return Printer(elide_above=elide_above).listing(root)
    except (AttributeError, TypeError, ValueError, LookupError, AssertionError):
        return Printer(elide_above=elide_above, generic=True, hints=False).listing(root)


class Snapshot:
    """Some IR that will not change, with what views look up in it."""

    def __init__(self, root: Op, release: Callable[[], None] | None = None) -> None:
        """`release` takes the ops back when the snapshot is dropped, unless it is told to `keep` them."""
        self.root = root
        self._release = weakref.finalize(self, release) if release else None
        self.names: Mapping[Value, str] = _Names(root)
        """Each value's name in the text. A graph needs no more, and this is far quicker than printing."""

    def keep(self) -> None:
        """Leave the ops whole for whoever may hold one."""
        if self._release:
            self._release.detach()

    @cached_property
    def ops(self) -> dict[int, Op]:
        """Every op by its id, in the order printed."""
        return {op.id: op for op in self.root.walk()}

    @cached_property
    def listing(self) -> Listing:
        """The text, without the elements of large constants."""
        return listing_of(self.root, elide_above=LARGEST_SHOWN_CONSTANT)

    def lines_of(self, op: Op) -> list[str]:
        """The text of one op, to be read by itself: aliases are spelled out, and a long region is counted."""
        # Cutting from the whole text is far quicker than printing, but not worth printing it all for.
        if "listing" in vars(self) and (lines := self._cuttings.lines_of(op)):
            return lines
        return _Excerpt(elide_above=LARGEST_SHOWN_CONSTANT, name_of=self.names.get).listing(op).lines

    @cached_property
    def _cuttings(self) -> _Cuttings:
        return _Cuttings(self.listing)


class _Cuttings:
    """The text of single ops, cut from that of the whole."""

    def __init__(self, listing: Listing) -> None:
        self._lines = listing.lines
        self._last = {op: at for at, op in enumerate(listing.owners)}
        self._first = {op: at for at, op in reversed(list(enumerate(listing.owners)))}
        self._aliases: dict[str, str] = {}
        for definition in listing.lines[: self._last.get(None, -1) + 1]:
            alias, _, meaning = definition.partition(" = ")
            self._aliases[alias] = self._spelled_out(meaning)

    def lines_of(self, op: Op) -> list[str] | None:
        """None if the op reads differently by itself: it is long, or its name or all of it is left out."""
        if op not in self._first or op.dialect in ("builtin", op.parent and op.parent.default_dialect):
            return None
        lines = self._lines[self._first[op] : self._last[op] + 1]
        if len(lines) > _LARGEST_SHOWN_REGION:
            return None
        indent = len(lines[0]) - len(lines[0].lstrip())
        return [self._spelled_out(line[indent:]) for line in lines]

    def _spelled_out(self, text: str) -> str:
        if "#" not in text:
            return text
        return _STRING_OR_ALIAS.sub(lambda found: self._aliases.get(found[0], found[0]), text)


class _Names(Mapping[Value, str]):
    """Names the values of one function when the first of them is looked up."""

    def __init__(self, root: Op) -> None:
        self._root = root
        self._known: dict[Value, str] = {}
        self._named: set[Op] = set()

    def __getitem__(self, value: Value) -> str:
        if value not in self._known:
            self._name(self._scope_of(value))
        return self._known[value]

    def __iter__(self) -> Iterator[Value]:
        self._name(self._root)
        return iter(self._known)

    def __len__(self) -> int:
        self._name(self._root)
        return len(self._known)

    def _scope_of(self, value: Value) -> Op:
        holder = value.owner.parent
        around = list(holder.ancestors()) if holder else []
        if self._root not in around:
            return self._root
        return next(op for op in around if op is self._root or IsolatedFromAbove in op.traits)

    def _name(self, scope: Op) -> None:
        if scope not in self._named:
            self._named.add(scope)
            names = Printer().names(scope)
            # An op's results take their names from the scope around it.
            for result in scope.results if scope is not self._root else ():
                del names[result]
            self._known |= names


class _Excerpt(Printer):
    def attribute(self, attribute: Any) -> str:
        if isinstance(attribute, Attribute) and attribute.alias is not None:
            return attribute.format(self.attribute)
        return super().attribute(attribute)

    def label(self, block: Block) -> str:
        return f"^bb{block.region.blocks.index(block)}" if block.region else super().label(block)

    def region(self, region: Region, **options: bool) -> None:
        size = sum(len(op.walk()) for block in region.blocks for op in block.ops)
        if size <= _LARGEST_SHOWN_REGION:
            super().region(region, **options)
            return
        self.write("{")
        self.newline(extra_indent=1)
        self.write(f"// {size:,} ops")
        self.newline()
        self.write("}")
