"""Decide how many threads to use: as many as the process can really run at once."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path

from irexplorer.errors import Error
from irexplorer.runtime.cgroups import groups_of, read

MAXIMUM_THREADS = 1024


def thread_count() -> int:
    """`IRX_NUM_THREADS` if it is set, else the CPUs that affinity and the cgroup's quota allow."""
    if requested := os.environ.get("IRX_NUM_THREADS", "").strip():
        return _parse_request(requested)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cpus, *cgroup_quotas(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))])


def _parse_request(text: str) -> int:
    if text.isascii() and text.isdigit() and len(text) < 10 and 1 <= int(text) <= MAXIMUM_THREADS:
        return int(text)
    raise Error(
        f"IRX_NUM_THREADS is {text!r}, which is not a number of threads",
        remedy=f"set it to a whole number from 1 to {MAXIMUM_THREADS}, or unset it",
    )


def cgroup_quotas(membership: Path, mount: Path) -> Iterator[int]:
    """The CPU quota of each cgroup that holds this process, from its own up to the root."""
    return filter(None, map(_quota, groups_of("cpu", membership, mount)))


def _quota(group: Path) -> int | None:
    version_1 = read(group / "cpu.cfs_quota_us") + " " + read(group / "cpu.cfs_period_us")
    match (read(group / "cpu.max") or version_1).split():
        case [quota, period] if quota.isdigit() and period.isdigit() and int(period):
            return math.ceil(int(quota) / int(period))
    return None
