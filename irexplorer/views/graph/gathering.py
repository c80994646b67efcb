"""Gather the nodes of an acyclic graph by a key, so that the groups form no cycle either.

Nodes are taken in order. Each joins the latest group with its key, unless that group already leads, through
another, to something that the node needs. Then it starts a new one.
"""

from __future__ import annotations

import heapq
from collections.abc import Collection, Hashable, Iterator, Sequence
from functools import reduce
from operator import or_


def gather(keys: Sequence[Hashable | None], needs: Sequence[Collection[int]]) -> list[list[int]]:
    """The groups, each after all that it needs. A node needs only earlier ones. A keyless one is alone."""
    groups: list[list[int]] = []
    sources: list[set[int]] = []
    above: list[int] = []
    """For each group, a bit for each other that leads to it."""
    homes: list[int] = []
    latest: dict[Hashable, int] = {}
    for node, key in enumerate(keys):
        needed = {homes[each] for each in needs[node]}
        home = None if key is None else latest.get(key)
        if home is None or any(above[each] >> home & 1 for each in needed):
            home = latest[key] = len(groups)
            groups.append([])
            sources.append(set())
            above.append(0)
        groups[home].append(node)
        homes.append(home)
        sources[home] |= needed - {home}
        gained = reduce(or_, (above[each] | 1 << each for each in needed - {home}), 0) & ~above[home]
        above[home] |= gained
        if gained and len(groups[home]) > 1:
            above = [each | gained if each >> home & 1 else each for each in above]
    return [groups[each] for each in _in_order(sources)]


def _in_order(sources: Sequence[set[int]]) -> Iterator[int]:
    """A topological order that keeps to the given one where it can."""
    targets: list[list[int]] = [[] for _ in sources]
    for group, needed in enumerate(sources):
        for source in needed:
            targets[source].append(group)
    missing = list(map(len, sources))
    ready = [group for group, count in enumerate(missing) if not count]
    while ready:
        yield (group := heapq.heappop(ready))
        for target in targets[group]:
            missing[target] -= 1
            if not missing[target]:
                heapq.heappush(ready, target)
