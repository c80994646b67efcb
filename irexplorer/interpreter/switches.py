"""The meanings of the `hal` ops with which a program names its device and chooses code by it."""

from typing import Any

from irexplorer.analysis.devices import affinity_of
from irexplorer.dialects import hal
from irexplorer.interpreter.devices import CPU, device_of
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.meanings import meaning


@meaning
def resolve(op: hal.DeviceResolve, frame: Frame) -> Any:
    """Until the compile options have declared the devices, all work is the CPU's."""
    affinity = affinity_of(op)
    if not isinstance(affinity, hal.DeviceAffinity):
        return [CPU]
    return [frame.interpreter.globals[frame.interpreter.symbol(op, affinity.device)]]


@meaning
def switch(op: hal.DeviceSwitch, frame: Frame) -> list[Any]:
    if frame[op.device] is None:
        raise op.error("the device of this switch is null")
    device = device_of(frame[op.device])
    for condition, region in op.cases:
        if condition.holds(device.answer):
            return frame.run(region)
    if op.results:
        raise op.no_match(f'the device is "{device.device_id}", and the switch must give results')
    return []
