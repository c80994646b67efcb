"""Measure what a device can do at best: its peak of multiply-adds, and the bandwidth of its memory.

A data sheet would not know the clock that the processor holds, nor what a virtual machine is given. Each
limit is the best of many short runs, since whatever else the machine does can only slow a run down.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

import numpy as np

from irexplorer.api.compiling import compile_source
from irexplorer.api.machine_load import LoadWatch
from irexplorer.api.options import Options
from irexplorer.backends.llvm.probes import LINE_BYTES, Probe, compile_probes, flops_per_trip
from irexplorer.ir.strings import plural
from irexplorer.runtime.cpu import describe_cpu, thread_count
from irexplorer.runtime.direct import Kernels
from irexplorer.trace.benchmark import BUSY_SHARE, Roof

_SECONDS_FOR_A_LIMIT: Final = 0.12
_WORKGROUPS_FOR_A_THREAD: Final = 128
_TRIPS: Final = 20_000
_MEMORY_BYTES: Final = 256 << 20  # well beyond most caches
_CHUNK_BYTES: Final = 1 << 20
_GPU_BYTES: Final = 64 << 20  # half of the largest binding that every Vulkan device allows
_GPU_CHAINS: Final = 8
_GPU_LINKS: Final = 64
_GPU_RUN_SECONDS: Final = 0.005


@dataclass(frozen=True)
class Exercise:
    """Something to run, and how many FLOPs or bytes that comes to."""

    run: Callable[[], object]
    amount: int

    def rate(self) -> float:
        """Run once, and give the billions in a second."""
        start = time.perf_counter()
        self.run()
        return self.amount / (time.perf_counter() - start) / 1e9

    def best_rate(self) -> float:
        rates, deadline = [self.rate()], time.perf_counter() + _SECONDS_FOR_A_LIMIT
        while time.perf_counter() < deadline:
            rates.append(self.rate())
        return max(rates)


_best: dict[tuple[str, str], Roof] = {}


def roof_of(target: str = "cpu", cpu: str = "host") -> Roof:
    """The limits of one device. They are measured again each time, until the machine was quiet for it."""
    old = _best.get((target, cpu))
    if old is None or old.was_busy:
        watch = LoadWatch()
        new = _cpu_roof(cpu) if target == "cpu" else _vulkan_roof(target)
        _best[target, cpu] = Roof(
            new.device,
            max(new.gigaflops_per_second, (old or new).gigaflops_per_second),
            max(new.gigabytes_per_second, (old or new).gigabytes_per_second),
            was_busy=(watch.share_of_others() or 0) > BUSY_SHARE,
        )
    return _best[target, cpu]


def multiply_adds(cpu: str = "host") -> Exercise:
    """Some milliseconds of nothing but multiply-adds, in the vectors of `cpu`, on all the pool's threads."""
    workgroups, ones = _WORKGROUPS_FOR_A_THREAD * thread_count(), np.ones(64, np.float32)
    run = functools.partial(_probes(cpu).dispatch, Probe.MULTIPLY_ADD, (workgroups, 1, 1), [_TRIPS], [ones])
    return Exercise(run, workgroups * _TRIPS * flops_per_trip(describe_cpu(cpu)))


@functools.cache
def _probes(cpu: str) -> Kernels:
    return Kernels(compile_probes(describe_cpu(cpu)))


def _cpu_roof(cpu: str) -> Roof:
    memory = np.ones(_MEMORY_BYTES, np.uint8)
    arguments = (_MEMORY_BYTES // _CHUNK_BYTES, 1, 1), [_CHUNK_BYTES // LINE_BYTES], [memory]
    bandwidth = max(
        Exercise(
            functools.partial(_probes(cpu).dispatch, probe, *arguments), passes * memory.size
        ).best_rate()
        for probe, passes in [(Probe.READ, 1), (Probe.UPDATE, 2)]
    )
    device = f"{plural(thread_count(), 'thread')} with {8 * describe_cpu(cpu).native_vector_size}-bit vectors"
    return Roof(device, multiply_adds(cpu).best_rate(), bandwidth)


def _vulkan_roof(target: str) -> Roof:
    """A GPU's probes are ordinary programs. The first grows until a launch is a small part of its time."""
    program = compile_source(_gpu_probes(), (), Options(target), use_cache=True)

    def exercise(function: str, elements: int, amount_for_each: int) -> Exercise:
        run = functools.partial(program[function], program.to_device(np.ones(elements, np.float32)))
        run()
        return Exercise(run, elements * amount_for_each)

    for elements in (_GPU_BYTES // 4 >> shift for shift in (8, 6, 4, 2, 0)):
        arithmetic = exercise("multiply_add", elements, 2 * _GPU_CHAINS * _GPU_LINKS)
        if arithmetic.amount / arithmetic.rate() / 1e9 > _GPU_RUN_SECONDS:
            break
    return Roof(target, arithmetic.best_rate(), exercise("negate", _GPU_BYTES // 4, 8).best_rate())


def _gpu_probes() -> str:
    """In `multiply_add`, each value is made from the one `_GPU_CHAINS` before it."""
    last = _GPU_CHAINS * _GPU_LINKS
    lines = [f"%v{n} = arith.constant {n + 2}.0 : f32" for n in range(_GPU_CHAINS)]
    lines += [f"%v{n + _GPU_CHAINS} = math.fma %v{n}, %x, %x : f32" for n in range(last)]
    lines += [f"%sum0 = arith.negf %v{last} : f32"]
    lines += [f"%sum{n} = arith.addf %sum{n - 1}, %v{last + n} : f32" for n in range(1, _GPU_CHAINS)]
    negate = _elementwise("negate", ["%y = arith.negf %x : f32"], "%y")
    return negate + _elementwise("multiply_add", lines, f"%sum{_GPU_CHAINS - 1}")


def _elementwise(name: str, lines: list[str], result: str) -> str:
    body = "\n".join(lines)
    return f"""
        func.func @{name}(%in: tensor<?xf32>) -> tensor<?xf32> {{
          %out = linalg.generic {{
            indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]
          }} ins(%in : tensor<?xf32>) outs(%in : tensor<?xf32>) {{
          ^bb0(%x: f32, %unused: f32):
            {body}
            linalg.yield {result} : f32
          }} -> tensor<?xf32>
          return %out : tensor<?xf32>
        }}"""
