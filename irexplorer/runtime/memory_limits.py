"""How much more memory this process can use.

Linux grants almost any allocation, and kills the process when it touches more than the machine or its
container has. So a large allocation asks here first. Other systems refuse or swap by themselves, and
`malloc` itself keeps to a limit on the address space.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Final

from irexplorer.errors import Error
from irexplorer.runtime.cgroups import groups_of, read

SYSTEM = Path("/")
"""The folder that holds `proc` and `sys`."""
UNLIMITED: Final = 1 << 62
WORTH_ASKING: Final = 32 << 20
"""Asking reads some files, which takes far less time than touching this many bytes."""
_KEPT_FOR_PYTHON: Final = 32 << 20
# For each version: the limit, what is in use, and the prefix of the statistics that include subgroups.
_FILES: Final = (
    ("memory.max", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)


def room() -> int:
    """The bytes that can still be touched. Cached files count as free, since the system would drop them."""
    machine = _table(SYSTEM / "proc/meminfo")
    rooms = [1024 * (machine.get("MemAvailable", UNLIMITED) + machine.get("SwapFree", 0))]
    for group in groups_of("memory", SYSTEM / "proc/self/cgroup", SYSTEM / "sys/fs/cgroup"):
        for limit_file, usage_file, prefix in _FILES:
            if (limit := _number(group / limit_file, UNLIMITED)) < UNLIMITED:
                statistics = _table(group / "memory.stat")
                cached = sum(statistics.get(f"{prefix}{kind}_file", 0) for kind in ("active", "inactive"))
                rooms.append(limit - _number(group / usage_file, 0) + cached)
    return max(0, min(UNLIMITED, *rooms) - _KEPT_FOR_PYTHON)


def shortage(size: int) -> str | None:
    """Why that many bytes cannot be had, if they cannot."""
    if size < WORTH_ASKING or size <= (left := room()):
        return None
    return f"{size:,} bytes are needed, and this process can have {left:,} more"


def require(size: int, activity: str) -> None:
    """Raise unless that many bytes can be had."""
    if cause := shortage(size):
        raise Error(f"there is not enough memory for {activity}", cause=cause, remedy="use smaller tensors")


def _number(path: Path, default: int) -> int:
    text = read(path).strip()
    return int(text) if text.isdecimal() else default


def _table(path: Path) -> dict[str, int]:
    return {name: int(number) for name, number in re.findall(r"^(\w+):? +([0-9]+)", read(path), re.MULTILINE)}
