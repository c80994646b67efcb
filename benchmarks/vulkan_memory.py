"""Check that calls, and cycles of compiling and dropping, leave host and device memory flat on Vulkan.

    python benchmarks/vulkan_memory.py [calls] [cycles]

It prints both at five points of each run. The exit status is 1 if device memory or the number of Vulkan
objects grew after the first point.
"""

import gc
import sys
import time
from collections.abc import Callable

import numpy as np
import psutil

import irexplorer as ix
from irexplorer.runtime import vulkan

POINTS = 5
WEIGHTS = np.random.default_rng(0).random((128, 128), np.float32)
X = np.ones((8, 128), np.float32)


def layer(x: np.ndarray) -> np.ndarray:
    return np.maximum(x @ WEIGHTS, 0).sum(axis=1)


def stays_flat(name: str, count: int, action: Callable[[], object]) -> bool:
    held = []
    for point in range(1, POINTS + 1):
        start = time.perf_counter()
        for _ in range(count // POINTS):
            action()
        each = (time.perf_counter() - start) / (count // POINTS)
        gc.collect()
        counters = vulkan.counters()
        held.append((counters["device_bytes"], counters["resources"]))
        print(
            f"{point * (count // POINTS):5} {name:6}  {1e3 * each:8.3f} ms each"
            f"  host {psutil.Process().memory_info().rss / 2**20:6.1f} MiB"
            f"  device {held[-1][0] / 2**20:5.1f} MiB in {held[-1][1]} objects",
            flush=True,
        )
    return len(set(held)) == 1


def main(calls: int = 1000, cycles: int = 100) -> int:
    print(vulkan.adapters()[0].describe())
    program = ix.compile(layer, X, target="vulkan", cache=False)
    flat = stays_flat("calls", calls, lambda program=program: np.asarray(program(X)))
    del program
    flat &= stays_flat(
        "cycles", cycles, lambda: np.asarray(ix.compile(layer, X, target="vulkan", cache=False)(X))
    )
    return 0 if flat else 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
