"""Load each executable once for each device, when the program loads, and not at every call.

    %e = hal.executable.lookup device(%d) executable(@k)    ==>    %e = util.global.load @__d_executable_0_k

An initializer sets the global. It loads the first variant whose format the device supports, and
fails with a message if there is none.
Why it is correct: a device global never changes, and an executable has no state.
Relies on: each lookup's device being one known global.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from irexplorer.analysis.devices import Devices
from irexplorer.dialects import arith, hal, scf, util
from irexplorer.ir import (
    Block,
    Builder,
    Module,
    SymbolRef,
    Symbols,
    Value,
    i1,
    i32,
    i64,
    symbols_in,
    unique_name,
)
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.runtime import Status

Lookups = Mapping[hal.Executable, Sequence[hal.ExecutableLookup]]

NO_VARIANT = -1
ANY_QUEUE = -1


@module_pass("iree-hal-materialize-resource-caches")
def materialize_resource_caches(module: Module) -> None:
    devices, symbols, names = Devices(module), Symbols(), set(symbols_in(module))
    lookups: dict[util.Global, dict[hal.Executable, list[hal.ExecutableLookup]]] = defaultdict(dict)
    for op in host_ops(module):
        if isinstance(op, hal.ExecutableLookup):
            executable = symbols.require(op, op.executable, hal.Executable, "executable")
            lookups[_device_of(op, devices)].setdefault(executable, []).append(op)
    for device, own in lookups.items():
        with rewriting(cache_executables, device):
            cache_executables(device, own, names)


def _device_of(lookup: hal.ExecutableLookup, devices: Devices) -> util.Global:
    match devices.held_by(lookup.device):
        case [device] if device.initial_value is not None:
            return device
        case [device]:
            raise lookup.error(f"the device {device.reference} has no initial value")
    raise lookup.error(
        f"it is not known on which device {lookup.executable} is looked up",
        remedy="load the device straight from its global",
    )


def cache_executables(device: util.Global, lookups: Lookups, names: set[str]) -> None:
    """Keep the executables that a device needs in globals, which one initializer sets."""
    outside, inside = Builder.after(device), Builder(Block(), origin=device)
    handle = inside(util.GlobalLoad(device.reference, hal.DEVICE))
    prefix = device.sym_name if device.sym_name.startswith("__") else f"__{device.sym_name}"
    for number, (executable, users) in enumerate(lookups.items()):
        name = unique_name(f"{prefix}_executable_{number}_{executable.sym_name}", names)
        names.add(name)
        cache = outside.add(util.Global(name, "private", hal.EXECUTABLE)).reference
        inside.add(util.GlobalStore(_load(inside, device, handle, executable), cache))
        for lookup in users:
            lookup.replace_with([Builder.before(lookup)(util.GlobalLoad(cache, hal.EXECUTABLE))])
    inside.add(util.Return([]))
    outside.add(util.Initializer(inside.block))


def _load(build: Builder, device: util.Global, handle: Value, executable: hal.Executable) -> Value:
    variants = executable.variants
    chosen = arith.constant(build, NO_VARIANT)
    for number, variant in reversed(list(enumerate(variants))):  # backwards, so that the first one wins
        query = build.add(hal.DeviceQuery(handle, "hal.executable.format", variant.binary_format, i1, i1))
        chosen = build(arith.Select(query.value, arith.constant(build, number), chosen))
    cases = [_create(build, handle, SymbolRef.to(executable.sym_name, each.sym_name)) for each in variants]
    message = (
        f"HAL device `{device.sym_name}` does not support any variant of executable `{executable.sym_name}`;"
        f" available formats: [{', '.join(variant.binary_format for variant in variants)}]"
    )
    return build(
        scf.IndexSwitch(chosen, list(range(len(cases))), _fail(build, message), cases, [hal.EXECUTABLE])
    )


def _create(outer: Builder, device: Value, variant: SymbolRef) -> Block:
    build = outer.inside(Block())
    build.add(
        scf.Yield([build(hal.ExecutableCreate(device, arith.constant(build, ANY_QUEUE, i64), variant, []))])
    )
    return build.block


def _fail(outer: Builder, message: str) -> Block:
    build = outer.inside(Block())
    build.add(util.StatusCheckOk(arith.constant(build, Status.UNAVAILABLE, i32), message))
    build.add(scf.Yield([build(util.NullOp(hal.EXECUTABLE))]))
    return build.block
