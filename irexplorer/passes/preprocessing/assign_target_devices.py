"""Write the devices that the user asked for into the module.

    devices={"a": "cpu"}    ==>    module attributes {hal.device.targets = {a = #hal.device.alias<"local">}}

Each option is `kind` or `name=kind`, where a kind may have an ordinal, as in `vulkan:1` or `vulkan[1]`.
`kind,kind` or `kind|kind` is one device with two choices.
Leaves alone: a module that lists its targets already, and the devices that a module declares
itself. If it declares any, it gets no unnamed one, and without `add_to_declared` no named one either.
"""

import re

from irexplorer.analysis.devices import Devices
from irexplorer.dialects import hal
from irexplorer.errors import Error
from irexplorer.ir import Dictionary, Module
from irexplorer.passes.preprocessing.kinds import kind_named, known_kinds
from irexplorer.rewrite import module_pass

TARGETS = "hal.device.targets"


@module_pass("iree-hal-assign-target-devices")
def assign_target_devices(
    module: Module, *, target_devices: tuple[str, ...] = ("cpu",), add_to_declared: bool = True
) -> None:
    declared = Devices(module).globals
    split = [option.rpartition("=")[::2] for option in target_devices]
    wanted = [(name, _device(choices)) for name, choices in split]
    named = {name: device for name, device in wanted if name}
    if named and len(named) != len(wanted):
        raise Error("either every device needs a name of its own, or none may have one")
    if TARGETS in module.attributes or (declared and not add_to_declared):
        return
    if missing := {name: device for name, device in named.items() if name not in declared}:
        module.set_attribute(TARGETS, Dictionary(missing))
    elif wanted and not declared:
        module.set_attribute(TARGETS, tuple(device for _, device in wanted))


def _device(text: str) -> hal.DeviceAttr:
    choices = tuple(map(_alias, re.split(r"[,|]", text)))
    return choices[0] if len(choices) == 1 else hal.DeviceSelect(choices)


def _alias(text: str) -> hal.DeviceAlias:
    found = re.fullmatch(r"\s*([\w-]+)(?::([0-9]{1,6})|\[([0-9]{1,6})\])?\s*", text)
    if not found or not (kind := kind_named(found[1])):
        raise Error(f"there is no kind of device named '{text}'", remedy=known_kinds())
    return hal.DeviceAlias(kind.device_id, int(ordinal) if (ordinal := found[2] or found[3]) else None)
