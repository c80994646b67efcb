"""Time the commands of one call.

A timed host program names its site just before it records each command, and the command then gets an
interval for its driver to fill in. A call that is not timed pays one test of a null pointer per command.
"""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, NamedTuple

from irexplorer.runtime.device import Command, CommandKind, Interval
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.native import WORD, Array, native, size_of
from irexplorer.runtime.native.system import calloc, free, memmove

MARK_SITE: Final = "vm.mark_site"
RUNTIME_SITE: Final = 0
"""The site of the runtime's own commands, which no host program names."""

# A long loop must not fill memory, nor hide what comes after it: past the limit, each site keeps a few runs.
EVENT_LIMIT: Final = 20_000
EVENTS_FOR_ANY_SITE: Final = 4


class Entry(Interval):
    """One timed command. A copy of its constants lies behind it."""

    next: Entry
    site: int
    length: int  # of a copy or a fill
    constant_count: int


class Log(Interval):
    """The entries of one call, and the interval of the call itself."""

    site: int  # of the next command
    counts: Array[int]  # for each site, how many commands it has recorded, timed or not
    site_count: int
    entry_count: int
    last: Entry  # each leads to the one before


@native
def mark_site(context: Context, site: int) -> None:
    """Say where in the program the next command comes from."""
    if context.log:
        Log(context.log).site = site


@native
def note(context: Context, command: Command) -> None:
    """Have a command timed, if the call is."""
    log = Log(context.log)
    if not log:
        return
    site = log.site
    log.site = RUNTIME_SITE
    log.counts[site] = log.counts[site] + 1
    if log.entry_count >= EVENT_LIMIT and log.counts[site] > EVENTS_FOR_ANY_SITE:
        return
    entry = Entry(calloc(1, size_of(Entry) + 4 * command.constant_count))
    entry.site = site
    entry.constant_count = command.constant_count
    memmove(entry + size_of(Entry), command.constants, 4 * command.constant_count)
    if command.kind != CommandKind.DISPATCH:
        entry.length = command.bindings[0].length
    entry.next = log.last
    log.last = entry
    log.entry_count += 1
    command.interval = entry


@native
def destroy_log(log: Log) -> None:
    """Free a log and its entries."""
    while log.last:
        entry = log.last
        log.last = entry.next
        free(entry)
    free(log)


@native
def create_log(site_count: int) -> Log:
    """An empty log, with its counts behind it."""
    log = Log(calloc(1, size_of(Log) + WORD * site_count))
    log.counts = Array[int](log + size_of(Log))
    log.site_count = site_count
    return log


class TimedCommand(NamedTuple):
    """One run of a command. Times are in nanoseconds since the call began."""

    site: int
    start: int
    end: int
    length: int
    constants: tuple[int, ...]


class Recording(NamedTuple):
    """What a timed call did."""

    nanoseconds: int
    commands: list[TimedCommand]
    counts: list[int]
    """For each site, how often it ran. `commands` may have fewer."""


@contextmanager
def new_log(site_count: int) -> Iterator[Log]:
    """A log for sites numbered below `site_count`, for the length of a `with` block."""
    log = Log(create_log(site_count))
    try:
        yield log
    finally:
        destroy_log(log)


def read(log: Log) -> Recording:
    """A Python copy of the log of a finished call, in order of starting."""
    commands = []
    entry = Entry(log.last)
    while entry:
        if entry.end:  # a driver with no timestamps leaves it zero
            constants = (ctypes.c_uint32 * entry.constant_count).from_address(entry + size_of(Entry))
            start = max(entry.start - log.start, 0)
            end = max(entry.end - log.start, start)
            commands.append(TimedCommand(entry.site, start, end, entry.length, tuple(constants)))
        entry = Entry(entry.next)
    counts = [Array[int](log.counts)[site] for site in range(log.site_count)]
    commands.sort(key=lambda each: (each.start, each.end))
    return Recording(max(log.end - log.start, 0), commands, counts)
