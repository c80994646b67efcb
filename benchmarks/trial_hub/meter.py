"""Watch the memory and processor time of a hub's processes."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from trial_hub.hub import Hub


@dataclass
class Use:
    megabytes: float = 0
    """The peak of PSS, which divides each shared page among the processes that share it."""
    seconds: float = 0
    """Processor time since the processes began, that of their finished children included."""


def use_of(processes: list[psutil.Process]) -> Use:
    use = Use()
    for process in processes:
        with suppress(psutil.Error):
            use.seconds += sum(process.cpu_times()[:4])
            use.megabytes += process.memory_full_info().pss / 1e6
    return use


@contextmanager
def metering(hub: Hub, interval: float) -> Iterator[dict[str, Use]]:
    """The use by each owner of processes, and by "all" together. It is whole when the block ends."""
    peaks: dict[str, Use] = defaultdict(Use)
    is_over = threading.Event()

    def sample() -> None:
        uses = {owner: use_of(processes) for owner, processes in hub.processes().items()}
        uses["all"] = Use(
            sum(use.megabytes for use in uses.values()), sum(use.seconds for use in uses.values())
        )
        for owner, use in uses.items():
            peaks[owner] = Use(
                max(peaks[owner].megabytes, use.megabytes), max(peaks[owner].seconds, use.seconds)
            )

    def watch() -> None:
        while not is_over.wait(interval):
            sample()
        sample()

    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            yield peaks
        finally:
            is_over.set()
        watching.result()
