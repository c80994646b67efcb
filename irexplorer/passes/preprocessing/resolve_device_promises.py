"""Turn each promise of a device into an affinity to it.

    #hal.device.promise<@b>    ==>    #hal.device.affinity<@b>

A promise lets a program place work on a device that only the compile options will declare.
Runs after: `iree-hal-materialize-target-devices`, which declares them.
"""

from typing import Any

from irexplorer.analysis.devices import Devices
from irexplorer.dialects import hal
from irexplorer.ir import Dictionary, Module, Op
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-hal-resolve-device-promises")
def resolve_device_promises(module: Module) -> None:
    devices = Devices(module)
    for op in module.walk():
        for name, value in op.attributes.items():
            if (resolved := keep_promises(value, op, devices)) is not value:
                with rewriting(keep_promises, op):
                    op.set_attribute(name, resolved)


def keep_promises(value: Any, op: Op, devices: Devices) -> Any:
    """Point a promise at the global that now declares its device."""
    if isinstance(value, hal.DevicePromise):
        return hal.DeviceAffinity(devices.named(value.device.leaf, op).reference, value.queues)
    if isinstance(value, tuple):
        items = tuple(keep_promises(item, op, devices) for item in value)
        return value if items == value else items
    if isinstance(value, Dictionary):
        entries = Dictionary({name: keep_promises(item, op, devices) for name, item in value.items()})
        return value if entries == value else entries
    return value
