"""What a compiled program will do and how much memory it will need, counted without running it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import takewhile
from typing import Final

from irexplorer.analysis.kernel_work import Work, work_of
from irexplorer.dialects import arith, stream
from irexplorer.errors import Error
from irexplorer.ir import Op
from irexplorer.trace.performance.memory import Region, memory_plan
from irexplorer.trace.performance.sites import Site, last_stream_step, sites_of
from irexplorer.trace.performance.tables import Table, as_html, as_text
from irexplorer.trace.performance.units import size
from irexplorer.trace.steps import Trace

_FIGURES: Final = ("FLOPs", "Bytes moved")
_MOST_ROWS: Final = 20


@dataclass(frozen=True)
class Command:
    """A dispatch, a copy or a fill. An amount that only a run can tell is `None`."""

    name: str
    """Of its kernel, or else "copy" or "fill"."""
    computes: str
    """The ops of the input that it stands for."""
    flops: int | None
    bytes: int | None


@dataclass(frozen=True, repr=False)
class Plan:
    """The commands in a program's text, so one in a loop counts once. It prints as a table."""

    commands: list[Command]
    """Those of its functions."""
    at_load: list[Command]
    """Those of its initializers."""
    dispatches: int
    """How many of the commands launch a kernel."""
    executables: int
    """How many different ones those dispatches launch."""
    temporaries: int | None
    """The bytes of the largest arena that a call needs."""
    temporaries_without_reuse: int | None
    """The same if no two temporaries shared a byte."""

    @property
    def flops(self) -> int | None:
        """Of all the commands, or None if a count is unknown."""
        return _combined(sum, [command.flops for command in self.commands])

    @property
    def bytes(self) -> int | None:
        """What all the commands read and write, or None if a count is unknown."""
        return _combined(sum, [command.bytes for command in self.commands])

    def __repr__(self) -> str:
        return "\n\n".join([*(as_text(table, len(_FIGURES)) for table in self._tables()), self._summary()])

    def _repr_html_(self) -> str:
        tables = "".join(as_html(table, len(_FIGURES)) for table in self._tables())
        return f"{tables}<p>{escape(self._summary())}</p>"

    def _tables(self) -> list[Table]:
        parts = {"Once, at load": self.at_load, "In each call": self.commands}
        return [_table(heading, commands) for heading, commands in parts.items() if commands]

    def _summary(self) -> str:
        dispatches = f"{self.dispatches:,} dispatch{'es' * (self.dispatches != 1)}"
        executables = f"{self.executables:,} executable{'s' * (self.executables != 1)}"
        amounts = f"Bytes moved: {_size(self.bytes)}. Temporaries: {_size(self.temporaries)}."
        return f"A call has {dispatches} of {executables}. {amounts}"


def plan_of(trace: Trace) -> Plan:
    sites = sites_of(trace)
    if (memory := memory_plan(trace, sites)) is None:
        raise Error(
            "this trace has no plan",
            cause="commands and memory are planned in the stream phase, which it did not go through",
            remedy="trace the whole pipeline, for the CPU or for Vulkan",
        )
    ops = {op.id: op for op in last_stream_step(trace).module.walk() if op.id in sites}
    commands = {site: _command(site, ops[op]) for op, site in sites.items()}
    in_calls = (ops[op] for op, site in sites.items() if not site.is_at_load)
    launched = [op.entry_points[0].root for op in in_calls if isinstance(op, stream.CmdDispatch)]
    regions = [region for region in memory.regions if not region.is_at_load]
    return Plan(
        [command for site, command in commands.items() if not site.is_at_load],
        [command for site, command in commands.items() if site.is_at_load],
        len(launched),
        len(set(launched)),
        _largest(regions, lambda region: region.arena),
        _largest(regions, lambda region: region.without_reuse),
    )


def _command(site: Site, op: Op) -> Command:
    work = Work(None, None)
    if isinstance(op, stream.CmdCopy | stream.CmdFill):
        length = arith.constant_int(op.length)
        work = Work(0, length and length * (2 if isinstance(op, stream.CmdCopy) else 1))
    elif isinstance(op, stream.CmdDispatch) and site.kernel:
        known = takewhile(lambda scalar: scalar is not None, map(arith.constant_int, op.scalars))
        work = work_of(site.kernel, [scalar or 0 for scalar in known])
    return Command(site.name, site.computes, *work)


def _largest(regions: Iterable[Region], measure: Callable[[Region], int]) -> int | None:
    return _combined(max, [0, *(None if region.is_dynamic else measure(region) for region in regions)])


def _combined(combine: Callable[[list[int]], int], amounts: Sequence[int | None]) -> int | None:
    known = [amount for amount in amounts if amount is not None]
    return combine(known) if len(known) == len(amounts) else None


def _table(heading: str, commands: Sequence[Command]) -> Table:
    rows = [
        (each.name, each.computes, "unknown" if each.flops is None else f"{each.flops:,}", _size(each.bytes))
        for each in commands[:_MOST_ROWS]
    ]
    rest = [(f"{len(commands) - len(rows):,} more", "", "", "")] * (len(commands) > len(rows))
    return [(heading, "Computes", *_FIGURES), *rows, *rest]


def _size(bytes_: int | None) -> str:
    return "unknown" if bytes_ is None else size(bytes_)
