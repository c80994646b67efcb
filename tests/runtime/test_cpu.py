"""The CPU's description, its thread count, and kernels written by hand in LLVM IR."""

import ctypes
import itertools
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from irexplorer.backends.llvm import toolchain
from irexplorer.errors import Error
from irexplorer.runtime.cpu import Cpu, describe_cpu, seats, thread_count
from irexplorer.runtime.cpu.executable import table_source
from irexplorer.runtime.cpu.threads import cgroup_quotas
from irexplorer.runtime.direct import Kernels
from irexplorer.runtime.linking import linker

HEADER = "define i32 @kernel(ptr %constants, ptr %bindings, ptr %scratch, i32 %x, i32 %y, i32 %z) {"

# Adds 1 to element [z, y, x] of a 3-d array whose last two sizes are the constants.
COUNT_VISITS = """
  %sizes = load <2 x i32>, ptr %constants, align 4
  %height = extractelement <2 x i32> %sizes, i32 0
  %width = extractelement <2 x i32> %sizes, i32 1
  %plane = mul i32 %z, %height
  %row = add i32 %plane, %y
  %start = mul i32 %row, %width
  %index = add i32 %start, %x
  %array = load ptr, ptr %bindings
  %cell = getelementptr i32, ptr %array, i32 %index
  atomicrmw add ptr %cell, i32 1 monotonic
  ret i32 0
"""


def load(body, cpu=None, declarations="", features=None):
    cpu = cpu or describe_cpu()
    table = table_source(["@kernel"], features or cpu.cpu_features)
    return Kernels(toolchain.object_file(f"{HEADER}{body}}}\n{declarations}\n{table}", cpu))


def visits(kernels, x, y, z):
    counts = np.zeros((z, y, x), np.int32)
    kernels.dispatch(0, (x, y, z), [y, x], [counts])
    return counts


@pytest.mark.parametrize("grid", [(1, 1, 1), (2, 1, 1), (3, 5, 7), (100_000, 1, 1), (4, 0, 2)])
def test_each_workgroup_runs_once(grid):
    assert (visits(load(COUNT_VISITS), *grid) == 1).all()


def test_threads_can_dispatch_at_once():
    kernels = load(COUNT_VISITS)
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda size: (visits(kernels, size, 3, 1) == 1).all(), range(1, 600)))


def test_a_failing_workgroup_fails_the_dispatch_and_not_the_next():
    kernels = load("%bad = icmp eq i32 %x, 900\n %status = select i1 %bad, i32 11, i32 0\n ret i32 %status")
    with pytest.raises(Error, match="outside its buffer"):
        kernels.dispatch(0, (1000, 1, 1), [], [])
    kernels.dispatch(0, (900, 1, 1), [], [])


def test_an_ordinal_is_checked():
    with pytest.raises(Error, match="a dispatch failed"):
        load("ret i32 0").dispatch(1, (1, 1, 1), [], [])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_many_threads_and_a_forked_child():
    script = f"""
import os, runpy
test = runpy.run_path({__file__!r})
kernels = test["load"](test["COUNT_VISITS"])
def check():
    assert all((test["visits"](kernels, size, 2, 1) == 1).all() for size in range(1, 300))
check()
if not os.fork():
    check()
    os._exit(0)
assert os.wait()[1] == 0
check()
"""
    environment = {**os.environ, "IRX_NUM_THREADS": "7", "PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], env=environment, check=True, timeout=120)


@pytest.mark.skipif(sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs affinities")
@pytest.mark.parametrize("is_set_meanwhile", [False, True])
def test_a_sleeping_worker_shuns_the_callers_processor_and_then_has_its_affinity_back(is_set_meanwhile):
    allowed = os.sched_getaffinity(0)
    callers = max(allowed)

    def act_as_worker():
        processors = (ctypes.c_int64 * 2)(callers)
        seat = seats.create_seat(1, ctypes.addressof(processors))
        seat.thread = seats.current_thread()
        seats.shun_caller(seat)
        asleep = os.sched_getaffinity(0)
        if is_set_meanwhile:
            os.sched_setaffinity(0, {callers})
        seats.stop_shunning(seat)
        return asleep, os.sched_getaffinity(0)

    with ThreadPoolExecutor(1) as thread:
        asleep, awake = thread.submit(act_as_worker).result()
    assert asleep == allowed - {callers}
    assert awake == ({callers} if is_set_meanwhile else allowed)
    assert os.sched_getaffinity(0) == allowed


def test_a_linker_lasts_as_long_as_its_libraries(monkeypatch):
    code = linker.compile_for_this_process("define i32 @seven() { ret i32 7 }")
    monkeypatch.setattr(linker, "_numbers", itertools.count(1 << 40, linker._LIBRARIES_FOR_A_LINKER))
    library = linker.Library(code, ["seven"])
    its_linker = weakref.ref(linker._linker((1 << 40) // linker._LIBRARIES_FOR_A_LINKER))
    linker.Library(code, ["seven"])
    assert ctypes.CFUNCTYPE(ctypes.c_int32)(library["seven"])() == 7
    del library
    assert its_linker() is None


@pytest.mark.skipif(sys.platform != "linux", reason="only ELF files name the missing symbol")
def test_an_undefined_symbol_is_refused_by_name():
    with pytest.raises(Error, match="it calls no_such_helper, which"):
        load("%status = call i32 @no_such_helper()\n ret i32 %status", None, "declare i32 @no_such_helper()")


def test_code_for_missing_features_is_refused():
    with pytest.raises(Error, match="needs warp-drive"):
        load("ret i32 0", features="+warp-drive")


def test_invalid_llvm_ir_is_an_error():
    with pytest.raises(Error, match="LLVM IR is invalid"):
        load("%a = add i32 %a, 1\n ret i32 %a")


CONVERT = """
  %from = load ptr, ptr %bindings
  %second = getelementptr ptr, ptr %bindings, i32 1
  %to = load ptr, ptr %second
  %source = getelementptr {0}, ptr %from, i32 %x
  %target = getelementptr {1}, ptr %to, i32 %x
  %value = load {0}, ptr %source
  %converted = {2} {0} %value to {1}
  store {1} %converted, ptr %target
  ret i32 0
"""
DTYPES = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}


@pytest.mark.parametrize(
    ("source", "target"), [("half", "float"), ("float", "half"), ("double", "half"), ("float", "bfloat")]
)
def test_16_bit_floats_convert_without_instructions_for_them(source, target):
    widening = source == "half"
    with np.errstate(all="ignore"):
        every = np.arange(1 << 16, dtype=np.uint16).view(DTYPES[source if widening else target])
        values = every.astype(DTYPES[source])
        if not widening:
            ties = values[:-1] / 2 + values[1:] / 2
            extremes = np.array([1e-45, 65520, 3.4e38], values.dtype)
            values = np.concatenate(
                [values, ties, np.nextafter(ties, 0), np.nextafter(ties, ties * 2), extremes]
            )
        expected = values.astype(DTYPES[target])
    actual = np.zeros_like(expected)
    kernels = load(
        CONVERT.format(source, target, "fpext" if widening else "fptrunc"), describe_cpu("generic")
    )
    kernels.dispatch(0, (len(values), 1, 1), [], [values, actual])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(actual.astype(float), expected.astype(float))


@pytest.mark.parametrize(
    ("name", "vector_size", "registers"),
    [("x86-64-v2", 16, 16), ("x86-64-v3", 32, 16), ("x86-64-v4", 64, 32), ("apple-m1", 16, 32)],
)
def test_named_cpus(name, vector_size, registers):
    cpu = describe_cpu(name)
    assert (cpu.native_vector_size, cpu.vector_registers) == (vector_size, registers)
    assert Cpu.from_config({"cpu": name}) == cpu
    assert "kernel" in toolchain.assembly(f"{HEADER}{COUNT_VISITS}}}", cpu)


def test_an_unknown_cpu_lists_the_known_ones():
    with pytest.raises(Error, match="x86-64-v3"):
        describe_cpu("z80")


@pytest.mark.parametrize("text", ["0", "-1", "two", "1.5", "99999999999"])
def test_a_bad_thread_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("IRX_NUM_THREADS", text)
    with pytest.raises(Error, match="IRX_NUM_THREADS"):
        thread_count()


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, [3]),
        ("0::/", {"cpu.max": "50000 100000"}, [1]),
        (
            "4:memory:/x\n3:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [2],
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_cgroup_quotas(tmp_path, membership, files, quotas):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(cgroup_quotas(tmp_path / "membership", tmp_path)) == quotas


def test_host_stands_for_this_processor_in_a_target():
    assert Cpu.from_config({"cpu": "host"}) == describe_cpu()


def test_a_processor_that_llvm_does_not_know_gets_plain_code():
    unknown = Cpu.from_config({"cpu": "made-up", "cpu_features": ""})
    assert toolchain.object_file("define i64 @same(i64 %x) { ret i64 %x }", unknown)
