"""Where the time of one call went."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from html import escape
from pathlib import Path
from typing import Final, TypeVar

from irexplorer.analysis.kernel_work import Work, work_of
from irexplorer.errors import Error
from irexplorer.ir.origin import Path as Layers
from irexplorer.runtime.host.recording import Recording, TimedCommand
from irexplorer.trace.performance.layers import pattern_of
from irexplorer.trace.performance.sites import Site
from irexplorer.trace.performance.tables import Table, as_html, as_text
from irexplorer.trace.performance.units import duration, figure

Key = TypeVar("Key")

_COLUMNS: Final = ("Runs", "Time", "Share", "GFLOP/s", "GB/s")
_MOST_ROWS: Final = 20
_LONGEST_NAME: Final = 64


@dataclass(frozen=True)
class Rated:
    """Some work and its time. An amount that depends on the data is `None`, and so is its rate."""

    seconds: float
    flops: float | None
    bytes: float | None

    @property
    def gigaflops_per_second(self) -> float | None:
        return None if self.flops is None or not self.seconds else self.flops / self.seconds / 1e9

    @property
    def gigabytes_per_second(self) -> float | None:
        return None if self.bytes is None or not self.seconds else self.bytes / self.seconds / 1e9


@dataclass(frozen=True)
class Event(Rated):
    """One run of one command, which began `start` seconds into the call."""

    start: float
    site: Site


@dataclass(frozen=True)
class Total(Rated):
    """All runs of one kernel, or all copies, or all fills."""

    name: str
    runs: int


@dataclass(frozen=True)
class LayerTotal(Total):
    """The commands of a layer of the model, and of those in it. A fused kernel counts for its main op's."""

    kind: str
    depth: int
    """How many layers it is inside."""


class Profile:
    """One timed call. It prints as tables by kernel and by layer, and `save` writes it for Perfetto."""

    def __init__(self, function: str, recording: Recording, sites: Sequence[Site], remark: str = "") -> None:
        self.function = function
        self.seconds = recording.nanoseconds / 1e9
        """Of the whole call, the host's work between commands included."""
        work = cache(_work)
        self.events = [_event(each, sites[each.site], work) for each in recording.commands]
        """The `start`, `seconds`, `flops` and `bytes` of each run of a command."""
        self._runs = dict(zip(sites, recording.counts, strict=True))
        self.remarks = [remark] if remark else []
        if (total := sum(recording.counts)) > len(self.events):
            self.remarks.append(
                f"Only {len(self.events):,} of {total:,} commands were timed; the totals are scaled up."
            )

    @cached_property
    def kernels(self) -> list[Total]:
        """The slowest first."""
        by_name = _grouped(self._by_site.values(), lambda total: total.name)
        totals = [_sum(name, parts, sum(part.runs for part in parts)) for name, parts in by_name.items()]
        return sorted(totals, key=lambda total: -total.seconds)

    @cached_property
    def layers(self) -> list[LayerTotal]:
        """Each before those inside it, and otherwise in the order of their first commands."""
        members: dict[Layers, list[Total]] = defaultdict(list)
        for site, total in self._by_site.items():
            path = tuple(layer._replace(call=0) for layer in site.layers)
            for depth in range(len(path)):
                members[path[: depth + 1]].append(total)
        order = {path: number for number, path in enumerate(members)}
        totals = []
        for path in sorted(members, key=lambda path: [order[path[: at + 1]] for at in range(len(path))]):
            whole = _sum(path[-1].name, members[path], sum(part.runs for part in members[path]))
            totals.append(LayerTotal(**vars(whole), kind=path[-1].kind, depth=len(path) - 1))
        return totals

    def layers_using(self, kernel: str) -> str:
        """The layers whose work a kernel does, in few words."""
        return pattern_of(
            site.layers[-1].name for site in self._by_site if site.name == kernel and site.layers
        )

    @cached_property
    def busy_seconds(self) -> float:
        """The time of all commands together."""
        return sum(total.seconds for total in self.kernels)

    def seconds_of(self, ops: Iterable[int]) -> float:
        """The time of the commands in which any of these ops has a part. They may be of any step."""
        sites = {site for op in ops for site in self._sites_by_op.get(op, ())}
        return sum(self._by_site[site].seconds for site in sites)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.json` file in Chrome's trace format, which ui.perfetto.dev opens."""
        if not isinstance(path, str | os.PathLike) or Path(path).suffix.lower() != ".json":
            raise Error(f"cannot save a profile as {str(path)!r}", remedy="give a name that ends in .json")
        try:
            Path(path).write_text(chrome_trace(self), "utf-8")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            raise Error(f"cannot write {path}", cause=cause) from None

    def __repr__(self) -> str:
        tables = "\n\n".join(as_text(table, len(_COLUMNS)) for table in self._tables())
        return "\n".join(filter(None, [self._heading(), tables, *self.remarks]))

    def _repr_html_(self) -> str:
        tables = "".join(as_html(table, len(_COLUMNS)) for table in self._tables())
        return f"<p>{escape(' '.join([self._heading(), *self.remarks]))}</p>{tables}"

    def _heading(self) -> str:
        count = sum(self._runs.values())
        commands = f"{count:,} command{'s' * (count != 1)}"
        return f"@{self.function} took {duration(self.seconds)}: {duration(self.busy_seconds)} in {commands}."

    def _tables(self) -> list[Table]:
        shown, rest = self.kernels[:_MOST_ROWS], self.kernels[_MOST_ROWS:]
        others = [_sum(f"{len(rest)} more", rest, sum(total.runs for total in rest))] if rest else []
        kernels = [("Kernel", *_COLUMNS), *(self._row(total.name, total) for total in shown + others)]
        if not self.layers:
            return [kernels] if self.events else []
        users = ["Layer", *(self.layers_using(total.name)[:_LONGEST_NAME] for total in shown + others)]
        # A layer takes no longer than the one around it, so these are a tree too.
        slowest = set(
            map(id, sorted(self.layers, key=lambda total: (-total.seconds, total.depth))[:_MOST_ROWS])
        )
        layers = [
            self._row("  " * each.depth + each.name, each) for each in self.layers if id(each) in slowest
        ]
        return [
            [("Layer", *_COLUMNS), *layers],
            [(row[0], user, *row[1:]) for row, user in zip(kernels, users, strict=True)],
        ]

    def _row(self, name: str, total: Total) -> tuple[str, ...]:
        return (
            name[:_LONGEST_NAME],
            f"{total.runs:,}",
            duration(total.seconds),
            f"{total.seconds / (self.busy_seconds or 1):.1%}",
            _rate(total.gigaflops_per_second),
            _rate(total.gigabytes_per_second),
        )

    @cached_property
    def _by_site(self) -> dict[Site, Total]:
        return {
            site: _sum(site.name, events, self._runs[site], scale=self._runs[site] / len(events))
            for site, events in _grouped(self.events, lambda event: event.site).items()
        }

    @cached_property
    def _sites_by_op(self) -> dict[int, list[Site]]:
        sites = defaultdict(list)
        for site in self._by_site:
            for op in site.ops | site.executables:
                sites[op].append(site)
        return sites


def _work(site: Site, constants: tuple[int, ...]) -> Work:
    return work_of(site.kernel, constants) if site.kernel else Work(None, None)


def _event(command: TimedCommand, site: Site, work: Callable[[Site, tuple[int, ...]], Work]) -> Event:
    if command.length:
        amounts = Work(0, command.length * (1 if site.name == "fill" else 2))
    elif None in (amounts := work(site, ())):  # most kernels do the same work whatever their constants
        amounts = work(site, command.constants)
    return Event((command.end - command.start) / 1e9, *amounts, command.start / 1e9, site)


Part = TypeVar("Part", bound=Rated)


def _grouped(parts: Iterable[Part], key: Callable[[Part], Key]) -> dict[Key, list[Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[key(part)].append(part)
    return groups


def _sum(name: str, parts: Sequence[Rated], runs: int, scale: float = 1) -> Total:
    def together(amounts: list[float | None]) -> float | None:
        return None if None in amounts else scale * sum(filter(None, amounts))

    flops, bytes_ = together([part.flops for part in parts]), together([part.bytes for part in parts])
    return Total(scale * sum(part.seconds for part in parts), flops, bytes_, name, runs)


def _rate(rate: float | None) -> str:
    return "unknown" if rate is None else figure(rate) if rate else "-"


def lanes_of(profile: Profile) -> tuple[list[str], list[int]]:
    """The names of the lanes, and each event's lane. A device has more than one if its commands overlap."""
    ends: dict[tuple[str, int], float] = {}
    places = []
    for event in profile.events:
        device, row = event.site.device or "host", 0
        # Half a nanosecond, so that rounding does not make neighbours overlap.
        while ends.get((device, row), 0.0) > event.start + 5e-10:
            row += 1
        ends[device, row] = event.start + event.seconds
        places.append((device, row))
    numbers = {place: number for number, place in enumerate(sorted(ends))}
    return [device.lstrip("_") for device, _ in numbers], [numbers[place] for place in places]


def chrome_trace(profile: Profile) -> str:
    """The call as one track, and each lane as another. The format counts in microseconds."""
    names, lanes = lanes_of(profile)
    tracks = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": name}}
        for number, name in enumerate(["call", *names])
    ]
    call = {"name": f"@{profile.function}", "tid": 0, "ts": 0, "dur": round(profile.seconds * 1e6, 3)}
    commands = [
        {
            "name": event.site.name,
            "cat": event.site.kind,
            "tid": lane + 1,
            "ts": round(event.start * 1e6, 3),
            "dur": round(event.seconds * 1e6, 3),
            "args": {
                "op": event.site.op,
                "computes": event.site.computes,
                **({"layer": event.site.layers[-1].name} if event.site.layers else {}),
                "flops": event.flops,
                "bytes": event.bytes,
                "GFLOP/s": event.gigaflops_per_second,
                "GB/s": event.gigabytes_per_second,
            },
        }
        for event, lane in zip(profile.events, lanes, strict=True)
    ]
    slices = [{"ph": "X", "pid": 1, **each} for each in [call, *commands]]
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": tracks + slices})
