"""The report of `%ibench` and `irx bench`, as text and as HTML with no script."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from typing import Final

from irexplorer.trace.performance.benchmark import Roof, Timing
from irexplorer.trace.performance.profile import Profile, Rated, Total
from irexplorer.trace.performance.units import duration, figure
from irexplorer.views.reports.roofline import Roofline
from irexplorer.views.text.highlight import shorten

_COLUMNS: Final = ("#", "Kernel", "Runs", "Time", "Share", "GFLOP/s", "GB/s", "Of the roof")
_NAME_COLUMNS: Final = ("Kernel", "Layer")
_MOST_ROWS: Final = 12
_LONGEST_NAME: Final = 56
_CACHED: Final = "Over 100% of the bandwidth means that the data came from a cache."


@dataclass(frozen=True, repr=False)
class Benchmark(Timing):
    """The times of a function's calls; and, where they can be had, its kernels and its device's limits."""

    profile: Profile | None = None
    """The timed call behind the table of kernels."""
    roof: Roof | None = None
    """The device's limits: `gigaflops_per_second` and `gigabytes_per_second`."""
    remarks: tuple[str, ...] = ()
    is_brief: bool = False

    @property
    def gigaflops_per_second(self) -> float | None:
        """Of the median call."""
        return self._work.gigaflops_per_second

    @property
    def gigabytes_per_second(self) -> float | None:
        """Of the median call."""
        return self._work.gigabytes_per_second

    @property
    def share_of_peak(self) -> float | None:
        """The median call's rate of arithmetic, as a share of the device's peak."""
        rate = self.gigaflops_per_second
        return None if rate is None or not self.roof else rate / self.roof.gigaflops_per_second

    def __repr__(self) -> str:
        parts = ["\n".join(filter(None, [super().__repr__(), self._rates(), self.warning]))]
        if table := self._table():
            parts.append(_text_table(table))
        if chart := self._chart():
            parts.append(chart.text())
        return "\n\n".join(filter(None, [*parts, "\n".join(self._notes())]))

    def _repr_html_(self) -> str:
        median, _, spread = super().__repr__().partition(" a call")
        lines = [
            f"<b>{median}</b> a call{spread}",
            self._rates(),
            self.warning and f"⚠ <b>{self.warning}</b>",
        ]
        parts = [f"<p>{'<br>'.join(filter(None, lines))}</p>"]
        if table := self._table():
            head = _html_row(table[0], table[0], "th")
            body = "".join(_html_row(table[0], row, "td") for row in table[1:])
            parts.append(f'<table style="margin-left: 0"><thead>{head}</thead><tbody>{body}</tbody></table>')
        if chart := self._chart():
            # An `img`, since Jupyter strips `svg` from a notebook that it does not trust.
            image = f"data:image/svg+xml;base64,{b64encode(chart.svg().encode()).decode()}"
            parts.append(f'<div><img alt="The kernels on a roofline" src="{image}"></div>')
        if notes := self._notes():
            parts.append(f'<p style="opacity: 0.75">{"<br>".join(map(escape, notes))}</p>')
        return "".join(parts)

    @property
    def _work(self) -> Rated:
        if not self.profile:
            return Rated(self.median, None, None)
        return _together(self.profile.kernels, self.median)

    @property
    def _kernels(self) -> list[Total]:
        """Those on show."""
        return self.profile.kernels if self.profile and not self.is_brief else []

    def _rates(self) -> str:
        flops, bytes_, roof = self.gigaflops_per_second, self.gigabytes_per_second, self.roof
        rates = [
            (flops, "GFLOP/s", "peak", roof.gigaflops_per_second if roof else None),
            (bytes_, "GB/s", "bandwidth", roof.gigabytes_per_second if roof else None),
        ]
        return "; ".join(
            f"{figure(rate)} {unit}" + (f", {_percent(rate / limit)} of the {name}" if limit else "")
            for rate, unit, name, limit in rates
            if rate
        )

    def _table(self) -> list[tuple[str, ...]]:
        """Its heading and its rows; or nothing."""
        shown, rest = self._kernels[:_MOST_ROWS], self._kernels[_MOST_ROWS:]
        rows = [self._row(str(number), each.name, each.runs, each) for number, each in enumerate(shown, 1)]
        if rest:
            work = _together(rest, sum(each.seconds for each in rest))
            rows.append(self._row("", f"{len(rest)} more", sum(each.runs for each in rest), work))
        if not (rows and self.profile and self.profile.layers):
            return [_COLUMNS, *rows] if rows else []
        layers = [shorten(self.profile.layers_using(each.name), _LONGEST_NAME) for each in shown]
        named = zip_longest([_COLUMNS, *rows], ["Layer", *layers], fillvalue="")
        return [(*row[:2], layer, *row[2:]) for row, layer in named]

    def _row(self, number: str, name: str, runs: int, work: Rated) -> tuple[str, ...]:
        limit = self.roof.limit_of(work) if self.roof else None
        rates = work.gigaflops_per_second, work.gigabytes_per_second
        return (
            number,
            shorten(name, _LONGEST_NAME),
            f"{runs:,}",
            duration(work.seconds),
            f"{work.seconds / (sum(each.seconds for each in self._kernels) or 1):.1%}",
            *("unknown" if rate is None else figure(rate) if rate else "-" for rate in rates),
            f"{_percent(limit[1])} of {limit[0]}" if limit else "-",
        )

    def _chart(self) -> Roofline | None:
        chart = Roofline(self.roof, self._kernels) if self.roof else None
        return chart if chart and chart.points else None

    def _notes(self) -> list[str]:
        notes = list(self.remarks)
        if self.profile and not self.is_brief:
            notes += self.profile.remarks
            if 0 < self.profile.busy_seconds < 0.7 * self.median and not self.warning:
                inside = duration(self.profile.busy_seconds)
                notes.append(f"Kernels took {inside} of the call. The rest is the host's work.")
        if roof := self.roof:
            works = [self._work, *self._kernels[:_MOST_ROWS]]
            if any((work.gigabytes_per_second or 0) > roof.gigabytes_per_second for work in works):
                notes.append(_CACHED)
            if roof.was_busy or not self.is_brief:
                notes.append(str(roof))
        return notes


def _together(parts: Sequence[Rated], seconds: float) -> Rated:
    def total(amounts: list[float | None]) -> float | None:
        return None if None in amounts else sum(filter(None, amounts))

    return Rated(seconds, total([part.flops for part in parts]), total([part.bytes for part in parts]))


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 else f"{share:.1%}"


def _text_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    formats = [
        f"{{:{'<' if name in _NAME_COLUMNS else '>'}{width}}}"
        for name, width in zip(rows[0], widths, strict=True)
    ]
    return "\n".join("  ".join(formats).format(*row) for row in rows)


def _html_row(heading: Sequence[str], cells: Sequence[str], tag: str) -> str:
    def cell(position: int, text: str) -> str:
        side = "left" if heading[position] in _NAME_COLUMNS else "right"
        return f'<{tag} style="text-align: {side}; white-space: nowrap">{escape(text)}</{tag}>'

    return f"<tr>{''.join(cell(*each) for each in enumerate(cells))}</tr>"
