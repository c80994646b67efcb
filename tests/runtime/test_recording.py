import time

import numpy as np

import irexplorer as ix
from irexplorer.api.measuring import profiling
from irexplorer.runtime.device import Command, CommandBuffer, Device, Interval
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.native import address_of
from irexplorer.runtime.native.jit import callback

# No result depends on the work, so the host program need never wait for it.
STORE = """
util.global private mutable @kept = dense<0.0> : tensor<4xf32>
func.func @main(%x: tensor<4xf32>) {
  %y = stablehlo.tanh %x : tensor<4xf32>
  util.global.store %y, @kept : tensor<4xf32>
  return
}
func.func @read() -> tensor<4xf32> {
  %y = util.global.load @kept : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""

TWO_DEVICES = """
func.func @main(%x: tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@a>}) -> tensor<4xf32> {
  %y = stablehlo.tanh %x : tensor<4xf32>
  %moved = flow.tensor.transfer %y : tensor<4xf32> to #hal.device.promise<@b>
  %z = stablehlo.exponential %moved : tensor<4xf32>
  return %z : tensor<4xf32>
}
"""

X = np.ones(4, np.float32)
pending = []


@callback
def submit_later(context: Context, device: Device, commands: CommandBuffer) -> int:
    command = Command(commands.first)
    while command:
        if command.interval:
            pending.append(Interval(command.interval))
        command = Command(command.next)
    return 1


@callback
def wait_and_read_timestamps(context: Context, device: Device, ticket: int) -> None:
    while pending:
        interval = pending.pop()
        interval.start = time.time_ns()
        interval.end = interval.start + 7000


def test_a_driver_may_give_its_times_when_it_is_waited_for():
    trace = ix.trace(STORE)
    trace.profile(X)
    device = Device(profiling._timed[trace].loaded._instance.device)
    device.submit, device.wait = address_of(submit_later), address_of(wait_and_read_timestamps)
    assert {event.seconds for event in trace.profile(X).events} == {7e-6}
    assert not pending


def test_each_command_is_timed_on_its_own_device():
    events = ix.trace(TWO_DEVICES, devices={"a": "cpu", "b": "cpu"}).profile(X).events
    dispatches = [(event.site.computes, event.site.device) for event in events if event.site.kernel]
    assert dispatches == [("tanh", "a"), ("exponential", "b")]
