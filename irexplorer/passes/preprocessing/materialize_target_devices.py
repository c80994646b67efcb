"""Give each device a global, and choose the default one.

    hal.device.targets = {a = #alias}    ==>    stream.affinity.default = #hal.device.affinity<@a>
                                                util.global private @a = #alias : !hal.device

A device is then an ordinary value that is found once, at load time, and an affinity is just its name.
Device globals go to the top of the module, since every other initializer may need them.
"""

from irexplorer.analysis.devices import DEFAULT_AFFINITY, Devices
from irexplorer.dialects import hal, util
from irexplorer.ir import Builder, Dictionary, IntegerAttr, Module, symbols_in
from irexplorer.passes.preprocessing.assign_target_devices import TARGETS
from irexplorer.rewrite import module_pass

DEFAULT_DEVICE = "hal.device.default"


@module_pass("iree-hal-materialize-target-devices")
def materialize_target_devices(module: Module, *, default_device: str = "") -> None:
    declared = list(Devices(module).globals.values())
    first_other = next((op for op in module.children() if op not in declared), None)
    build = Builder(module.body.entry, first_other, module)
    for device in declared:
        if first_other and module.body.entry.position(device) > module.body.entry.position(first_other):
            device.move_before(first_other)
    made = [
        build.add(util.Global(name, "private", hal.DEVICE, value)) for name, value in _targets(module).items()
    ]
    if made:
        module.set_attribute(TARGETS, None)
    if (made or declared) and DEFAULT_AFFINITY not in module.attributes:
        default = _default(module, made + declared, module.attributes.get(DEFAULT_DEVICE, default_device))
        module.set_attribute(DEFAULT_AFFINITY, hal.DeviceAffinity(default.reference))
        module.set_attribute(DEFAULT_DEVICE, None)


def _targets(module: Module) -> dict[str, hal.DeviceAttr]:
    listed = module.attributes.get(TARGETS, ())
    if not isinstance(listed, Dictionary):
        entries = listed if isinstance(listed, tuple) else [listed]
        listed = {f"__device_{number}": value for number, value in enumerate(entries)}
    taken = symbols_in(module)
    for name, value in listed.items():
        if not isinstance(value, hal.DeviceAttr):
            raise module.error(f'{TARGETS} must list devices, such as #hal.device.alias<"local">')
        if name in taken:
            raise taken[name].error(f"@{name} is also the name of a device", remedy="rename one of the two")
    return dict(listed)


def _default(module: Module, devices: list[util.Global], wanted: object) -> util.Global:
    """The device that `wanted` names or numbers, or else the first."""
    text = str(wanted.value if isinstance(wanted, IntegerAttr) else wanted).removeprefix("@") or "0"
    numbered = {str(number): device for number, device in enumerate(devices)}
    return numbered.get(text) or Devices(module).named(text, module)
