"""Tables whose rows have names, set to the left, and then figures, set to the right."""

from collections.abc import Sequence
from html import escape
from operator import call

Table = list[tuple[str, ...]]
"""Its heading and its rows."""


def as_text(table: Table, figures: int) -> str:
    """The last `figures` columns hold figures."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    aligners = [str.ljust] * (len(widths) - figures) + [str.rjust] * figures
    return "\n".join("  ".join(map(call, aligners, row, widths)) for row in table)


def as_html(table: Table, figures: int) -> str:
    def row(cells: Sequence[str], tag: str) -> str:
        names, numbers = cells[:-figures], cells[-figures:]
        left = (f'<{tag} style="text-align: left; white-space: pre">{escape(name)}</{tag}>' for name in names)
        right = (f"<{tag}>{escape(number)}</{tag}>" for number in numbers)
        return f"<tr>{''.join(left)}{''.join(right)}</tr>"

    body = "".join(row(cells, "td") for cells in table[1:])
    return f"<table><thead>{row(table[0], 'th')}</thead><tbody>{body}</tbody></table>"
