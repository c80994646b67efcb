"""What the Memory and Timeline tabs draw. `extension/src/protocol/performance.ts` has the same types."""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Final

from irexplorer.trace.performance import memory
from irexplorer.trace.performance.profile import Profile, Rated, lanes_of
from irexplorer.trace.performance.sites import Site
from irexplorer.trace.performance.units import size
from irexplorer.views.labels import shape

MOST_BUFFERS: Final = 3000
MOST_REGIONS: Final = 200
MOST_KERNELS: Final = 500
MOST_LAYERS: Final = 3000
# Arguments and constants are drawn only where they crowd nothing out.
_MOST_WITH_INPUTS: Final = 12
_LONGEST_NAME: Final = 120


@dataclass(frozen=True)
class Command:
    name: str
    kind: str
    computes: str
    op: int | None
    """What a click selects."""
    ops: list[int]
    """The selections that light it."""
    layers: list[str]
    """Those that its main op was made in, from the outermost."""


@dataclass(frozen=True)
class Buffer:
    first: int
    last: int
    """Steps count on through all regions."""
    offset: int | None
    size: int
    is_dynamic: bool
    given: str
    shape: str
    writers: list[int]
    readers: list[int]
    """Both are positions among the commands."""


@dataclass(frozen=True)
class Region:
    label: str
    first: int
    steps: int
    arena: int


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    hint: str


@dataclass(frozen=True)
class Memory:
    figures: list[Figure]
    remarks: list[str]
    regions: list[Region]
    buffers: list[Buffer]
    commands: list[Command]


@dataclass(frozen=True)
class Kernel:
    name: str
    runs: int
    rates: tuple[float, float | None, float | None]
    about: str = ""
    """The layers that use a kernel, or a layer's class."""
    depth: int = 0


@dataclass(frozen=True)
class Timeline:
    function: str
    seconds: float
    busy_seconds: float
    remarks: list[str]
    lanes: list[str]
    commands: list[Command]
    events: list[tuple[int, int, float, float, float | None, float | None]]
    """The command, the lane, the start, and then seconds, GFLOP/s and GB/s."""
    kernels: list[Kernel]
    layers: list[Kernel]
    """The same for the model's layers, each before those inside it."""


class _Commands:
    """Numbers sites as they are first mentioned."""

    def __init__(self) -> None:
        self._numbers: dict[Site, int] = {}

    def number(self, site: Site) -> int:
        return self._numbers.setdefault(site, len(self._numbers))

    def listed(self) -> list[Command]:
        return [
            Command(
                site.name[:_LONGEST_NAME],
                site.kind,
                site.computes,
                site.op,
                sorted(site.ops),
                [layer.name[:_LONGEST_NAME] for layer in site.layers],
            )
            for site in self._numbers
        ]


def timeline_view(profile: Profile) -> Timeline:
    commands = _Commands()
    names, lanes = lanes_of(profile)
    events = [
        (commands.number(event.site), lane, event.start, *_rates(event))
        for event, lane in zip(profile.events, lanes, strict=True)
    ]
    kernels = [
        Kernel(
            each.name[:_LONGEST_NAME],
            each.runs,
            _rates(each),
            profile.layers_using(each.name)[:_LONGEST_NAME],
        )
        for each in profile.kernels
    ]
    layers = [
        Kernel(each.name[:_LONGEST_NAME], each.runs, _rates(each), each.kind[:_LONGEST_NAME], each.depth)
        for each in profile.layers[:MOST_LAYERS]
    ]
    remarks = [f"The table has the {MOST_KERNELS} slowest kernels."] * (len(kernels) > MOST_KERNELS)
    return Timeline(
        profile.function[:_LONGEST_NAME],
        profile.seconds,
        profile.busy_seconds,
        profile.remarks + remarks,
        [name[:_LONGEST_NAME] for name in names],
        commands.listed(),
        events,
        kernels[:MOST_KERNELS],
        layers,
    )


def _rates(work: Rated) -> tuple[float, float | None, float | None]:
    flops, bytes_ = work.gigaflops_per_second, work.gigabytes_per_second
    return work.seconds, flops and float(f"{flops:.3g}"), bytes_ and float(f"{bytes_:.3g}")


def memory_view(plan: memory.MemoryPlan | None, sites: Mapping[int, Site]) -> Memory:
    if plan is None:
        remark = "Memory is laid out in the stream phase, and that pass is not part of this trace."
        return Memory([], [remark], [], [], [])
    largest = set(heapq.nlargest(MOST_REGIONS, range(len(plan.regions)), lambda at: plan.regions[at].arena))
    shown = [region for at, region in enumerate(plan.regions) if at in largest]
    several = len({region.function for region in shown}) > 1
    regions: list[Region] = []
    placed: list[tuple[int, memory.Buffer]] = []
    for region in shown:
        first = regions[-1].first + regions[-1].steps if regions else 0
        words = [region.function[:_LONGEST_NAME]] * several + ["each trip of a loop"] * region.in_loop
        regions.append(Region(", ".join(words), first, region.steps, region.arena))
        placed += [(first, buffer) for buffer in region.buffers]
    if any(region.arena for region in shown) or len(placed) > _MOST_WITH_INPUTS:
        placed = [each for each in placed if not each[1].given]
    kept = heapq.nlargest(MOST_BUFFERS, placed, lambda each: each[1].size)
    commands = _Commands()

    def numbers(ops: Iterable[int]) -> list[int]:
        return [commands.number(sites[op]) for op in dict.fromkeys(ops) if op in sites]

    buffers = [
        Buffer(
            first + each.first,
            first + each.last,
            each.offset,
            each.size,
            each.is_dynamic,
            each.given,
            shape(each.type) if each.type else "",
            numbers(each.writers),
            numbers(each.readers),
        )
        for first, each in sorted(kept, key=lambda each: (each[0] + each[1].first, not each[1].given))
    ]
    return Memory(_figures(plan), _remarks(plan, len(buffers)), regions, buffers, commands.listed())


def _figures(plan: memory.MemoryPlan) -> list[Figure]:
    slices = [each for region in plan.regions for each in region.buffers if each.offset is not None]
    about = "≈ " if any(each.is_dynamic for each in slices) else ""
    peak = max((region.arena for region in plan.regions), default=0)
    unshared = max((region.without_reuse for region in plan.regions), default=0)
    figures = [
        Figure("Peak of temporaries", about + size(peak), "The largest arena: one block that they all share"),
        Figure("Without reuse", about + size(unshared), "If each temporary had bytes of its own"),
    ]
    for label, held in plan.held.items():
        parts = [size(held.static_bytes)] * bool(held.static_bytes) + ["?"] * held.is_dynamic
        hint = f"{held.tensors:,} tensor{'s' * (held.tensors != 1)}, outside the arena"
        figures.append(Figure(label, " + ".join(parts) or "none", hint))
    return figures if slices else figures[2:]


def _remarks(plan: memory.MemoryPlan, drawn: int) -> list[str]:
    buffers = [buffer for region in plan.regions for buffer in region.buffers if not buffer.given]
    remarks = []
    if not plan.regions:
        remarks.append("This program gives its device no work, so there is no memory to lay out.")
    elif all(buffer.offset is None for buffer in buffers):
        remarks.append("No temporaries: all that the kernels write is a result, or is kept for later work.")
    if any(buffer.is_dynamic for buffer in buffers):
        remarks.append(
            f"Dashed buffers get their size at run time. Here each ? counts as {memory.ASSUMED_SIZE}."
        )
    if drawn < len(buffers):
        remarks.append(f"Only the largest {drawn:,} of {len(buffers):,} buffers are drawn.")
    return remarks
