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

from irexplorer.api.compiling import compile_bytes
from irexplorer.api.measuring.machine_load import LoadWatch
from irexplorer.api.options import Options
from irexplorer.backends.llvm.probes import LINE_BYTES, Probe, compile_probes, flops_per_trip
from irexplorer.ir.strings import plural
from irexplorer.runtime.cpu import describe_cpu, thread_count
from irexplorer.runtime.direct import Kernels
from irexplorer.trace.performance.benchmark import BUSY_SHARE, Roof

_SECONDS_FOR_A_LIMIT: Final = 0.12
_WORKGROUPS_FOR_A_THREAD: Final = 128
_TRIPS: Final = 7000
_MEMORY_BYTES: Final = 256 << 20  # well beyond most caches
_CHUNK_BYTES: Final = 1 << 20
_GPU_ELEMENTS: Final = 16 << 20  # half of the largest binding that every Vulkan device allows
_GPU_CHAINS: Final = 8
_GPU_LINKS: Final = 64
_GPU_RUN_SECONDS: Final = 0.005


@dataclass(frozen=True)
class Exercise:
    """Something that runs and gives its seconds, and how many FLOPs or bytes that comes to."""

    run: Callable[[], float]
    amount: int

    @staticmethod
    def of(call: Callable[[], object], amount: int) -> Exercise:
        """Timed by the host's clock."""
        return Exercise(lambda: _seconds_of(call), amount)

    def rate(self) -> float:
        """Run once, and give the billions in a second."""
        return self.amount / self.run() / 1e9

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


def multiply_adds(cpu: str = "host", trips: int = _TRIPS) -> Exercise:
    """Nothing but multiply-adds, in the vectors of `cpu`, on all the pool's threads.

    The usual run is about 2 ms, so that even a busy machine leaves some undisturbed. What Python
    takes to launch one would show in that, and is taken off.
    """
    workgroups, ones = _WORKGROUPS_FOR_A_THREAD * thread_count(), np.ones(64, np.float32)

    def seconds(count: int) -> float:
        return _seconds_of(lambda: _probes(cpu).dispatch(Probe.MULTIPLY_ADD, (count, 1, 1), [trips], [ones]))

    launch = min(seconds(0) for _ in range(20))
    return Exercise(
        lambda: seconds(workgroups) - launch, workgroups * trips * flops_per_trip(describe_cpu(cpu))
    )


def _seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@functools.cache
def _probes(cpu: str) -> Kernels:
    return Kernels(compile_probes(describe_cpu(cpu)))


def _cpu_roof(cpu: str) -> Roof:
    memory = np.ones(_MEMORY_BYTES, np.uint8)
    arguments = (_MEMORY_BYTES // _CHUNK_BYTES, 1, 1), [_CHUNK_BYTES // LINE_BYTES], [memory]
    read = functools.partial(_probes(cpu).dispatch, Probe.READ, *arguments)
    update = functools.partial(_probes(cpu).dispatch, Probe.UPDATE, *arguments)
    bandwidth = max(
        Exercise.of(read, memory.size).best_rate(), Exercise.of(update, 2 * memory.size).best_rate()
    )
    device = f"{plural(thread_count(), 'thread')} with {8 * describe_cpu(cpu).native_vector_size}-bit vectors"
    return Roof(device, multiply_adds(cpu).best_rate(), bandwidth)


def _vulkan_roof(target: str) -> Roof:
    """A GPU's probes are ordinary programs. The first grows until it keeps the whole device busy."""
    for elements in (_GPU_ELEMENTS >> shift for shift in (8, 4, 0)):
        arithmetic = _on_gpu(target, _chains(), elements, 2 * _GPU_CHAINS * _GPU_LINKS)
        if arithmetic.run() > _GPU_RUN_SECONDS:
            break
    memory = _on_gpu(target, ["%y = arith.negf %x : f32"], _GPU_ELEMENTS, 8)
    return Roof(target, arithmetic.best_rate(), memory.best_rate())


def _on_gpu(target: str, body: list[str], elements: int, amount_for_each: int) -> Exercise:
    """A launch can outlast the kernel, so the device's own timestamps count, if it has any."""
    program = compile_bytes(_elementwise(body, elements).encode(), "<input>", Options(target), use_cache=True)
    placed = program.to_device(np.ones(elements, np.float32))
    program(placed)

    def run() -> float:
        call = program.main.record([placed], site_count=1)
        return float(sum(each.end - each.start for each in call.commands) or call.nanoseconds) / 1e9

    return Exercise(run, elements * amount_for_each)


def _chains() -> list[str]:
    """Each value is made from the one `_GPU_CHAINS` before it, and the last of each chain are added up."""
    last = _GPU_CHAINS * _GPU_LINKS
    lines = [f"%v{n} = arith.constant {n + 2}.0 : f32" for n in range(_GPU_CHAINS)]
    lines += [f"%v{n + _GPU_CHAINS} = math.fma %v{n}, %x, %x : f32" for n in range(last)]
    sums = [f"%v{last}", *(f"%sum{n}" for n in range(1, _GPU_CHAINS - 1)), "%y"]
    return lines + [
        f"{sums[n]} = arith.addf {sums[n - 1]}, %v{last + n} : f32" for n in range(1, _GPU_CHAINS)
    ]


def _elementwise(body: list[str], elements: int) -> str:
    """A program that makes `%y` of each `%x`."""
    tensor = f"tensor<{elements}xf32>"
    return f"""
        func.func @main(%in: {tensor}) -> {tensor} {{
          %empty = tensor.empty() : {tensor}
          %out = linalg.generic {{
            indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]
          }} ins(%in : {tensor}) outs(%empty : {tensor}) {{
          ^bb0(%x: f32, %unused: f32):
            {" ".join(body)}
            linalg.yield %y : f32
          }} -> {tensor}
          return %out : {tensor}
        }}"""
