"""Cut a list of work into parts for one device each, and order them so that the devices overlap.

    h = f(x) on a     y = g(h) on b     z = k(h) on a     y + z on a        [h]  [y] [z]  [y + z]

A part starts when all that it waits for is done, and others can use its results only when all of it is done.
So two pieces of work share a part only if as many changes of device lie behind each, and as many ahead.
Above, `z` would delay `y` if it went with `h`, and be delayed by `y` if it went with the sum.
On one device there are no changes, and so there is one part.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from irexplorer.analysis.devices import Devices, affinity_of, choices_of
from irexplorer.dialects import hal, stream
from irexplorer.ir import Op
from irexplorer.passes.stream.regions import prerequisites
from irexplorer.runtime.cpu.driver import DEVICE_ID as CPU_ID


@dataclass(eq=False)
class Partition:
    """Work for one device, and the partitions that it must wait for."""

    affinity: hal.Placement | None
    changes_behind: int
    changes_ahead: int
    work: list[stream.Work] = field(default_factory=list)
    after: set[Partition] = field(default_factory=set)


def partition(work: Sequence[stream.Work], devices: Devices) -> list[Partition]:
    """The partitions, in the order in which to submit them."""
    place: dict[Op, hal.Placement | None] = {op: affinity_of(op) for op in work}
    needs: dict[Op, list[Op]] = {}
    behind: dict[Op, int] = {}
    for op in work:
        needs[op] = [each for each in prerequisites(op) if each in needs]
        behind[op] = max((behind[each] + (place[each] != place[op]) for each in needs[op]), default=0)
    ahead = dict.fromkeys(place, 0)
    for op in reversed(work):
        for each in needs[op]:
            ahead[each] = max(ahead[each], ahead[op] + (place[each] != place[op]))

    parts: dict[tuple[hal.Placement | None, int, int], Partition] = {}
    part_of: dict[Op, Partition] = {}
    for op in work:
        key = (place[op], behind[op], ahead[op])
        part = part_of[op] = parts.get(key) or parts.setdefault(key, Partition(*key))
        part.work.append(op)
        part.after |= {part_of[each] for each in needs[op]} - {part}
    return _in_submission_order(list(parts.values()), devices)


def _in_submission_order(parts: list[Partition], devices: Devices) -> list[Partition]:
    """Of the parts that are ready, first submit those that let the host go straight on to the next.

    The host itself waits when one device needs another, and it does the work of the CPU if there is just one.
    Nor does it wait for a part that it has already seen finish.
    """
    on_cpu = {part: _is_cpu(part.affinity, devices) for part in parts}
    cpus = {part.affinity for part in parts if on_cpu[part]}
    on_host = {part for part in parts if on_cpu[part] and len(cpus) == 1}

    ordered: dict[Partition, None] = {}
    finished = set(on_host)

    def awaited(part: Partition) -> list[Partition]:
        return [each for each in part.after if each.affinity != part.affinity and each not in finished]

    def cost(part: Partition) -> tuple[bool, bool, int, int]:
        return bool(awaited(part)), part in on_host, part.changes_behind, -part.changes_ahead

    while len(ordered) < len(parts):
        ready = min(
            (part for part in parts if part not in ordered and part.after <= ordered.keys()), key=cost
        )
        for last in awaited(ready):  # A device finishes its parts in the order submitted.
            earlier = list(ordered)[: list(ordered).index(last)]
            finished.update(each for each in earlier if each.affinity == last.affinity)
            finished.add(last)
        ordered[ready] = None
    return list(ordered)


def _is_cpu(place: hal.Placement | None, devices: Devices) -> bool:
    device = devices.globals.get(place.device.leaf) if place else None
    first = next(choices_of(device.initial_value), None) if device else None
    return isinstance(first, hal.DeviceTarget | hal.DeviceAlias) and first.device_id == CPU_ID
