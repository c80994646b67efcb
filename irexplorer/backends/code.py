"""Final code as a reader sees it, whichever back end made it."""

from typing import NamedTuple


class CodeLine(NamedTuple):
    text: str
    op: int | None = None
    """The id of the op that this line was made for."""
