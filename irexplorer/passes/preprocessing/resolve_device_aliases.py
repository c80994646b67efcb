"""Spell out what each device is: its id, and the hardware that its kernels are compiled for.

    #hal.device.alias<"local">  ==>  #hal.device.target<"local", [#hal.executable.target<"llvm-cpu", ...>]>

The target lists the processor's features, vector width and caches, from which later passes choose
tile sizes. It has no thread count: a compiled program does not depend on one.
A target that was written by hand, or by IREE, gains whatever facts it lacks.
"""

from dataclasses import replace

from irexplorer.analysis.devices import Devices
from irexplorer.dialects import hal
from irexplorer.ir import Dictionary, IntegerAttr, Module, index
from irexplorer.passes.preprocessing.kinds import kind_named
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-hal-resolve-device-aliases")
def resolve_device_aliases(module: Module, *, cpu: str = "host") -> None:
    for device in Devices(module).globals.values():
        written = device.initial_value
        if isinstance(written, hal.DeviceAttr) and (expanded := expand(written, cpu)) != written:
            with rewriting(expand, device):
                device.initial_value = expanded


def expand(device: hal.DeviceAttr, cpu: str) -> hal.DeviceAttr:
    """Replace the short name of a device by its full description."""
    match device:
        case hal.DeviceSelect(choices):
            return hal.DeviceSelect(tuple(expand(choice, cpu) for choice in choices))
        case hal.DeviceAlias(name, ordinal) if kind := kind_named(name):
            config = Dictionary({} if ordinal is None else {"ordinal": IntegerAttr(ordinal, index)})
            return hal.DeviceTarget(kind.device_id, (kind.complete({}, cpu, ordinal or 0),), config)
        case hal.DeviceTarget(name, written) if (kind := kind_named(name)) and name == kind.device_id:
            targets = [
                kind.complete(each.settings, cpu, device.ordinal) if each.backend == kind.backend else each
                for each in written
            ]
            return replace(
                device, executable_targets=tuple(targets or [kind.complete({}, cpu, device.ordinal)])
            )
    return device
