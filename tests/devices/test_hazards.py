"""The interpreter reports faults that are planted in correct programs, at each level from stream down."""

import functools

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import hal, stream, vm
from irexplorer.interpreter import run
from irexplorer.ir import parse

X = np.arange(6, dtype=np.float32).reshape(2, 3)
ASYNC, COMMANDS = "iree-stream-schedule-concurrency", "iree-stream-layout-slices"
HAL, VM = "iree-hal-conversion", -1


def function(x):
    there = ix.transfer(x + 1, "b")
    return there.sum(0), (there * there).max(0)


@functools.cache
def trace():
    return ix.trace(function, X, devices={"a": "cpu", "b": "cpu"})


def program(step):
    return parse(trace()[step].text)


def imports(module, name):
    """The ops that call one of the runtime's functions, as hal ops or from the vm."""
    calls = (op for op in module.walk() if isinstance(op, vm.Call | vm.VariadicCall | hal.RuntimeCall))
    return [op for op in calls if op.name == name or str(op.attributes.get("callee")) == f"@{name}"]


def assert_reported(module, *phrases):
    with pytest.raises(ix.Error) as raised:
        run(module, X)
    for phrase in phrases:
        assert phrase in str(raised.value)


@pytest.mark.parametrize("step", [ASYNC, COMMANDS, HAL, VM])
def test_the_program_is_correct_as_it_stands(step):
    np.testing.assert_array_equal(run(program(step), X), function(X))


@pytest.mark.parametrize(
    ("step", "reader", "writer"),
    [(ASYNC, "stream.async.transfer", "stream.async.dispatch"), (COMMANDS, "cmd.copy", "cmd.dispatch")],
)
def test_a_dropped_wait_between_devices(step, reader, writer):
    module = program(step)
    first = next(op for op in module.walk() if isinstance(op, stream.AsyncExecute | stream.CmdExecute))
    reached = stream.TimepointImmediate(stream.TIMEPOINT)
    reached.place(first.block, first)
    first.results[-1].replace_uses(reached.result)
    assert_reported(module, f"{reader} reads bytes 0 to 24", f"{writer} at ", "nothing waits")


@pytest.mark.parametrize("step", [ASYNC, COMMANDS])
def test_a_dropped_wait_by_the_host(step):
    module = program(step)
    [wait] = module.walk(stream.TimepointAwait)
    wait.replace_with(wait.resources)
    assert_reported(module, "stream.tensor.export reads", "writes them, and nothing waits")


@pytest.mark.parametrize("step", [HAL, VM])
def test_a_result_that_no_fence_was_awaited_for(step):
    module = program(step)
    imports(module, "hal.fence.await")[-1].erase()
    assert_reported(module, "func reads", "hal.command_buffer.copy_buffer at ", "nothing waits")


def test_a_missing_transfer():
    module = program("iree-stream-refine-usage")
    moved = module.walk(stream.AsyncTransfer)[0]
    moved.replace_with([moved.source])
    assert_reported(module, "runs on @b, but uses memory of @a", "comes from stream.async.dispatch at ")


def test_a_buffer_from_the_allocator_of_another_device():
    module = program(HAL)
    first, second = imports(module, "hal.device.queue.execute")[:2]
    second.set_operand(0, first.operands[0])
    assert_reported(module, 'runs on "local"[0], but uses memory of "local"[1]', "comes from hal.")


def test_concurrent_commands_that_write_the_same_bytes():
    module = program(COMMANDS)
    one, other = module.walk(stream.CmdConcurrent)[0].children()[:2]
    other.set_operands(one.operands)
    assert_reported(module, "stream.cmd.dispatch writes", "writes them, and they may run at once")


@pytest.mark.parametrize("step", [HAL, VM])
def test_a_dropped_barrier(step):
    module = program(step)
    imports(module, "hal.command_buffer.execution_barrier")[0].erase()
    assert_reported(module, "dispatch reads", "copy_buffer at ", "they may run at once")


@pytest.mark.parametrize(("early", "report"), [(True, "has been freed"), (False, "out of order")])
def test_memory_that_is_freed_too_soon(early, report):
    module = program(COMMANDS)
    [alloca], [dealloca] = module.walk(stream.ResourceAlloca), module.walk(stream.ResourceDealloca)
    user = dealloca.after.producer
    dealloca.set_operands(
        [alloca.results[1] if each is dealloca.after else each for each in dealloca.operands]
    )
    if early:
        dealloca.move_before(user)
    assert_reported(module, report, "stream.resource.dealloca", "stream.cmd.")
