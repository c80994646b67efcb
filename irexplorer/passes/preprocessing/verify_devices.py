"""Check that every device is of a kind that we have, and that every affinity names one.

It changes nothing. Later passes can then look devices up without handling these faults.
"""

from irexplorer.analysis.devices import DEFAULT_AFFINITY, Devices, choices_of
from irexplorer.dialects import hal, stream, util
from irexplorer.ir import Module
from irexplorer.passes.preprocessing.kinds import kind_named, known_kinds
from irexplorer.rewrite import module_pass


@module_pass("iree-hal-verify-devices")
def verify_devices(module: Module) -> None:
    devices = Devices(module)
    earlier: set[str] = set()
    for name, device in devices.globals.items():
        for choice in choices_of(device.initial_value):
            _check_choice(device, choice, earlier)
        earlier.add(name)
    for op in module.walk():
        for name, value in op.attributes.items():
            if isinstance(value, hal.Placement):
                devices.named(value.device.leaf, op)
            elif name in (stream.AFFINITY, DEFAULT_AFFINITY) or (name == "affinity" and op.dialect == "hal"):
                raise op.error(
                    f"the affinity {value} does not name a device",
                    remedy="write it as #hal.device.promise<@name> or #hal.device.affinity<@name>",
                )


def _check_choice(device: util.Global, choice: hal.DeviceAttr, earlier: set[str]) -> None:
    if isinstance(choice, hal.DeviceFallback) and choice.device.leaf not in earlier:
        raise device.error(
            f"{device.reference} falls back to {choice.device}, which is not a device above it"
        )
    if not isinstance(choice, hal.DeviceTarget | hal.DeviceAlias):
        return
    kind = kind_named(choice.device_id)
    if kind is None or kind.device_id != choice.device_id:
        raise device.error(f'there is no device with the id "{choice.device_id}"', remedy=known_kinds())
    for target in choice.executable_targets if isinstance(choice, hal.DeviceTarget) else ():
        if target.backend != kind.backend:
            raise device.error(
                f'there is no back end "{target.backend}" for it', remedy=f'use "{kind.backend}"'
            )
