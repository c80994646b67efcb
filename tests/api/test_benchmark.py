"""Benchmarks: what they count, and how they report it. No test depends on how long anything takes."""

import re
from base64 import b64decode
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.api.measuring import roofs
from irexplorer.api.measuring.benchmarking import benchmark
from irexplorer.api.measuring.machine_load import count_ticks
from irexplorer.backends.llvm import probes, toolchain
from irexplorer.runtime.cpu import describe_cpu
from irexplorer.runtime.direct import Kernels
from irexplorer.trace.performance.benchmark import Roof, Timing
from irexplorer.trace.performance.profile import Total
from irexplorer.views.reports.benchmark import Benchmark
from irexplorer.views.reports.roofline import Roofline

ROOF = Roof("a test", 100, 10)
KERNELS = [Total(0.004, 2e8, 2e6, "<b>product", 2), Total(0.001, 1e6, 8e6, "add", 1)]


def report(kernels):
    profile = SimpleNamespace(kernels=kernels, layers=[], remarks=[], busy_seconds=0.005)
    return Benchmark((0.005,) * 3, 0.0, profile, ROOF)


def test_each_kernel_is_held_against_its_nearer_limit():
    text = repr(report(KERNELS))
    assert "40.2 GFLOP/s, 40% of the peak; 2 GB/s, 20% of the bandwidth" in text
    assert re.search(r"1  <b>product +2 +4 ms +80.0% +50 +0.5 +50% of peak", text)
    assert re.search(r"2  add +1 +1 ms +20.0% +1 +8 +80% of bandwidth", text)


def test_the_html_has_a_picture_and_keeps_names_as_text():
    html = report(KERNELS)._repr_html_()
    picture = ElementTree.fromstring(b64decode(re.search('base64,(.*?)"', html)[1]))
    add, product = ((float(dot.get("cx")), float(dot.get("cy"))) for dot in picture.findall("{*}circle"))
    assert product[0] > add[0]
    assert product[1] < add[1]
    assert "&lt;b&gt;product" in html


def test_unknown_work_has_no_rate_and_no_place():
    kernels = [
        Total(0.001, None, None, "search", 1),
        Total(0.001, 0, 64, "copy", 1),
        Total(0, 1, 1, "tiny", 1),
    ]
    assert not Roofline(ROOF, kernels).points
    assert report(kernels).share_of_peak is None
    assert "unknown" in repr(report(kernels))


@pytest.mark.parametrize(
    ("timing", "words"),
    [
        (Timing((1, 1, 1), 0.4), "took 40% of"),
        (Timing((1, 2, 3)), "vary widely"),
        (Timing((1, 1, 1), 0.1), "None"),
    ],
)
def test_a_busy_machine_is_reported(timing, words):
    assert words in str(timing.warning)


def test_only_our_processors_count_towards_the_load():
    statistics = "cpu  9 9 9 9\ncpu0 1 0 2 30 4 0 0 5 99 0\ncpu1 7 7 7 7 7 7 7 7 0 0\nintr 5\n"
    assert count_ticks(statistics, {0}) == (42, 34)


@pytest.mark.parametrize(
    ("name", "instruction"),
    [("x86-64-v3", r"vfmadd\w+\s+%ymm"), ("neoverse-n1", r"fmla\s"), ("x86-64-v2", "mulps")],
)
def test_the_probe_of_the_peak_does_the_work_that_it_counts(name, instruction):
    cpu = describe_cpu(name)
    loop = re.search(r"(?s)(\.?LBB\w+):.*?\1\n", toolchain.assembly(probes._multiply_add(cpu), cpu))[0]
    assert len(re.findall(instruction, loop)) * cpu.native_vector_size // 2 == probes.flops_per_trip(cpu)


def test_the_probe_of_the_bandwidth_touches_each_byte_once():
    memory = np.ones(3 * 5 * probes.LINE_BYTES // 4 + 1, np.int32)
    Kernels(probes.compile_probes(describe_cpu())).dispatch(probes.Probe.UPDATE, (3, 1, 1), [5], [memory])
    assert set(memory[:-1]) == {2}
    assert memory[-1] == 1


def test_a_program_has_a_table_only_while_its_source_gives_the_same_code(monkeypatch):
    monkeypatch.setitem(roofs._best, ("cpu", "host"), ROOF)
    steps, x = [np.negative], np.ones(8, np.float32)

    def function(x):
        return steps[0](x)

    program = ix.compile(function, x, dynamic={"x": {0: "n"}})
    result = benchmark(program, None, [x], budget=0)
    assert [(each.flops, each.bytes) for each in result.profile.kernels] == [(8, 64)]
    assert result.roof == ROOF
    steps[0] = np.square
    assert "give its source" in repr(benchmark(program, None, [x], budget=0))
