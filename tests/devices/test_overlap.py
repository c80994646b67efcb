"""Independent work on two devices is handed to both before the host waits for either."""

import ctypes
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime import vulkan
from irexplorer.runtime.cpu import driver as cpu_driver
from irexplorer.runtime.device import FINISHED, HOST_MEMORY, Command, CommandBuffer, CommandKind, Device
from irexplorer.runtime.native import Array

X = np.arange(8, dtype=np.float32) / 8
ENTRY = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 3)


def diamond(x):
    shared = x + 1
    return ix.transfer(np.exp(ix.transfer(shared, "b")), "a") + np.tanh(shared[::-1]).sum()


@contextmanager
def watched(program):
    """Log each submission that has a kernel in it, each copy that a driver is given, and each wait."""
    state, log, restore = program._loaded._instance.state, [], []

    def watch(device, name):
        submit, wait = ENTRY(device.submit), ENTRY(device.wait)

        @ENTRY
        def on_submit(context, device, commands):
            command, kinds = Command(CommandBuffer(commands).first), set()
            while command:
                kinds.add(command.kind)
                command = Command(command.next)
            ticket = submit(context, device, commands)
            verb = "run" if ticket == FINISHED else "start"
            log.append(f"{verb} {name}" if CommandKind.DISPATCH in kinds else f"copy {name}")
            return ticket

        @ENTRY
        def on_wait(context, device, ticket):
            log.append(f"wait {name}")
            return wait(context, device, ticket)

        restore.append((device, device.submit, device.wait, on_submit, on_wait))
        device.submit, device.wait = (
            ctypes.cast(each, ctypes.c_void_p).value for each in (on_submit, on_wait)
        )

    for number in range(state.device_count):
        device = Device(Array[int](state.devices)[number])
        watch(device, "gpu" if device.memory != HOST_MEMORY else "cpu" if number == 0 else "other cpu")
    yield log
    for device, submit, wait, *_ in restore:
        device.submit, device.wait = submit, wait


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (
            "cpu",
            "cpu",
            "start cpu, start cpu, wait cpu, start other cpu, wait other cpu, start cpu, wait cpu",
        ),
        pytest.param(
            "cpu", "vulkan", "run cpu, start gpu, run cpu, wait gpu, run cpu", marks=pytest.mark.vulkan
        ),
        pytest.param(
            "vulkan",
            "cpu",
            "start gpu, start gpu, wait gpu, run cpu, start gpu, wait gpu",
            marks=pytest.mark.vulkan,
        ),
        pytest.param(
            "vulkan",
            "vulkan",
            "start gpu, start gpu, start gpu, start gpu, wait gpu",
            marks=pytest.mark.vulkan,
        ),
    ],
)
def test_the_order_of_submissions_and_waits(a, b, expected):
    program = ix.compile(diamond, X, devices={"a": a, "b": b})
    with watched(program) as log:
        np.testing.assert_allclose(program(X), diamond(X), rtol=1e-5)
    assert ", ".join(log) == expected


def test_one_cpu_device_runs_on_the_calling_thread_and_is_asked_nothing_twice():
    program = ix.compile(lambda x: x + 1, X)
    loaded = cpu_driver.counters()
    with watched(program) as log:
        program(X)
    assert log == ["run cpu"]
    assert cpu_driver.counters() == loaded
    assert min(loaded["queries"], loaded["executables"]) > 0


@pytest.mark.vulkan
def test_a_transfer_is_one_copy_and_has_its_place_in_the_profile():
    trace = ix.trace(lambda x: np.exp(ix.transfer(x, "b")), X, devices={"a": "cpu", "b": "vulkan"})
    program = trace.program
    program(X)
    before = vulkan.counters()
    with watched(program) as log:
        np.testing.assert_allclose(program(X), np.exp(X), rtol=1e-5)
    assert log == ["start gpu", "wait gpu"]
    assert (vulkan.counters() - before)["uploads"] == 1
    lanes = [(event.site.device, bool(event.site.kernel)) for event in trace.profile(X).events]
    assert lanes == [("b", False), ("b", True), ("a", False)]


FALLIBLE = """
func.func @main(%x: tensor<8xf32>, %at: tensor<8xi64>) -> tensor<8xf32> {
  %twice = arith.addf %x, %x : tensor<8xf32>
  %there = flow.tensor.transfer %twice : tensor<8xf32> to #hal.device.promise<@b>
  %empty = tensor.empty() : tensor<8xf32>
  %picked = linalg.generic
      {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      ins(%at : tensor<8xi64>) outs(%empty : tensor<8xf32>) {
    ^bb0(%position: i64, %unused: f32):
      %index = arith.index_cast %position : i64 to index
      %element = tensor.extract %there[%index] : tensor<8xf32>
      linalg.yield %element : f32
  } -> tensor<8xf32>
  return %picked : tensor<8xf32>
}
"""


def test_a_failure_on_a_queued_device_reaches_its_own_caller_alone():
    program = ix.compile(FALLIBLE, devices={"a": "cpu", "b": "cpu"})

    def call(turn):
        at = np.full(8, turn % 12)
        if at[0] < 8:
            np.testing.assert_array_equal(program(X, at), 2 * X[at])
        else:
            with pytest.raises(ix.Error, match="@main failed"):
                program(X, at)

    with ThreadPoolExecutor(3) as threads:
        assert len(list(threads.map(call, range(240)))) == 240


def test_work_whose_input_has_arrived_does_not_queue_behind_a_wait_for_other_work():
    def fans(x):
        first, second = np.exp(x), np.sin(ix.transfer(x, "b"))
        early = np.tanh(ix.transfer(first, "c"))
        return early, np.cos(ix.transfer(second, "d")), np.sqrt(ix.transfer(first, "e"))

    trace = ix.trace(fans, X, devices=dict.fromkeys("abcde", "cpu"))
    order = re.findall(
        r"async.execute on\(#hal.device.affinity<@(\w)>", trace["iree-stream-schedule-execution"].text
    )
    assert order.index("e") < order.index("d")
    np.testing.assert_allclose(trace.program(X), fans(X), rtol=1e-5, atol=1e-6)
