"""The IR at one moment, for reading."""

from collections import defaultdict
from functools import cached_property
from typing import Final

from irexplorer.ir import Listing, Op, Printer, Value

LARGEST_SHOWN_CONSTANT: Final = 16


class Snapshot:
    """Some IR that will not change, with what views look up in it."""

    def __init__(self, root: Op) -> None:
        self.root = root

    @cached_property
    def ops(self) -> dict[int, Op]:
        """Every op by its id, in the order printed."""
        return {op.id: op for op in self.root.walk()}

    @cached_property
    def names(self) -> dict[Value, str]:
        """Each value's name in the text. A graph needs no more, and this is far quicker than printing."""
        return Printer().names(self.root)

    @cached_property
    def listing(self) -> Listing:
        """The text, without the elements of large constants."""
        return Printer(elide_above=LARGEST_SHOWN_CONSTANT).listing(self.root)

    @cached_property
    def _own_lines(self) -> dict[Op | None, list[int]]:
        numbers = defaultdict(list)
        for number, owner in enumerate(self.listing.owners):
            numbers[owner].append(number)
        return numbers

    def lines_of(self, op: Op) -> list[str]:
        """The lines of one op and of all inside it, without the indentation that they share."""
        own = self._own_lines.get(op)
        lines = self.listing.lines[own[0] : own[-1] + 1] if own else []
        indent = min((len(line) - len(line.lstrip()) for line in lines), default=0)
        return [line[indent:] for line in lines]
