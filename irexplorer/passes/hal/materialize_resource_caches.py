"""Load each executable once for each device, when the program loads, and not at every call.

    %e = hal.executable.lookup device(%d) executable(@k)    ==>    %e = util.global.load @__d_executable_0_k

An initializer sets the global. It loads the first variant whose format and condition the device meets, and
fails with a message if there is none. A device that has fallen back to another shares that one's executables.
Why it is correct: a device global never changes, and an executable has no state.
Runs after: `irexplorer-split-device-uses`, so that each lookup's device is one known global.
"""

import itertools
from dataclasses import dataclass, field

from irexplorer.analysis.devices import Devices
from irexplorer.analysis.load_order import LoadOrder
from irexplorer.dialects import hal, scf, util
from irexplorer.ir import Block, Builder, Module, Op, Symbols, Value
from irexplorer.passes.hal.device_globals import Names, read
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.passes.hal.load_executable import (
    ConstantFunctions,
    copy_body,
    first_that_holds,
    load_executable,
    unsupported,
)
from irexplorer.rewrite import module_pass, rewriting


@dataclass
class Cache:
    """One executable on one device."""

    lookups: list[hal.ExecutableLookup] = field(default_factory=list)
    is_required: bool = False
    """Whether the program must fail to load if the device supports no variant."""
    variable: util.Global = field(init=False)
    constants: ConstantFunctions = field(init=False)


Caches = dict[hal.Executable, Cache]


@module_pass("iree-hal-materialize-resource-caches")
def materialize_resource_caches(module: Module) -> None:
    devices, order, names = Devices(module), LoadOrder(module), Names(module)
    caches = _looked_up(module, devices, order)
    _extend_to_fallbacks(caches, devices)
    for device, own in caches.items():
        if own:
            with rewriting(cache_executables, device):
                fallbacks = {each: caches[each] for each in devices.fallbacks(device)}
                cache_executables(device, order.set_by(device), own, fallbacks, names)
    for executable in dict.fromkeys(itertools.chain(*caches.values())):
        with rewriting(erase_load_time_code, executable):
            erase_load_time_code(executable)


def _looked_up(module: Module, devices: Devices, order: LoadOrder) -> dict[util.Global, Caches]:
    caches: dict[util.Global, Caches] = {device: {} for device in devices.globals.values()}
    symbols = Symbols()
    for op in host_ops(module):
        if isinstance(op, hal.ExecutableLookup):
            executable = symbols.require(op, op.executable, hal.Executable, "executable with variants")
            cache = caches[_device_of(op, devices, order)].setdefault(executable, Cache())
            cache.lookups.append(op)
            cache.is_required |= not op.optional
    return caches


def _device_of(lookup: hal.ExecutableLookup, devices: Devices, order: LoadOrder) -> util.Global:
    match devices.held_by(lookup.device):
        case [device] if device.initial_value is None:
            raise lookup.error(f"the device {device.reference} has no initial value")
        case [device] if not order.is_ready(device, lookup):
            raise lookup.error(f"an initializer uses {device.reference}, which is declared after it")
        case [device]:
            return device
    raise lookup.error(
        f"it is not known on which device {lookup.executable} is looked up",
        remedy="declare the devices as immutable globals, and run irexplorer-split-device-uses first",
    )


def _extend_to_fallbacks(caches: dict[util.Global, Caches], devices: Devices) -> None:
    """A fallback stands above its dependants, so one walk upwards follows a chain of any length."""
    above = list(caches)
    while above:
        device = above.pop()
        for fallback in devices.fallbacks(device) if caches[device] else ():
            if fallback not in above:
                raise device.error(
                    f"{device.reference} falls back to {fallback.reference}, which is not a device above it"
                )
            for executable, cache in caches[device].items():
                caches[fallback].setdefault(executable, Cache()).is_required |= cache.is_required


def cache_executables(
    device: util.Global, setter: Op, caches: Caches, fallbacks: dict[util.Global, Caches], names: Names
) -> None:
    """Keep the executables that a device needs in globals, which one initializer sets."""
    outside, inside = Builder.after(setter), Builder(Block(), origin=device)
    for number, (executable, cache) in enumerate(caches.items()):
        suffix = f"executable_{number}_{executable.sym_name}"
        cache.variable = names.declare(outside, device, suffix, hal.EXECUTABLE)
        for lookup in cache.lookups:
            lookup.replace_with([Builder.before(lookup)(read(cache.variable))])
    outside.add(util.Initializer(inside.block))
    for executable, cache in caches.items():
        cache.constants = _outline_constant_blocks(outside, executable, cache.variable.sym_name, names)

    handle = inside(read(device))
    if fallbacks:
        matches = [inside(util.CmpEq(handle, inside(read(each)))) for each in fallbacks]
        default, *cases = (inside.inside(Block()) for _ in range(1 + len(fallbacks)))
        for case, theirs in zip(cases, fallbacks.values(), strict=True):
            _share_all(case, caches, theirs)
        _load_all(default, device, handle, caches)
        for branch in (default, *cases):
            branch.add(scf.Yield([]))
        chosen, blocks = first_that_holds(inside, matches), [case.block for case in cases]
        inside.add(scf.IndexSwitch(chosen, list(range(len(cases))), default.block, blocks, []))
    else:
        _load_all(inside, device, handle, caches)
    inside.add(util.Return([]))


def _load_all(build: Builder, device: util.Global, handle: Value, caches: Caches) -> None:
    for executable, cache in caches.items():
        failure = unsupported(device, executable) if cache.is_required else None
        loaded = load_executable(build, handle, executable, cache.constants, failure)
        build.add(util.GlobalStore(loaded, cache.variable.reference))


def _share_all(build: Builder, caches: Caches, theirs: Caches) -> None:
    for executable, cache in caches.items():
        build.add(util.GlobalStore(build(read(theirs[executable].variable)), cache.variable.reference))


def _outline_constant_blocks(
    build: Builder, executable: hal.Executable, prefix: str, names: Names
) -> ConstantFunctions:
    numbers = itertools.count()

    def outline(block: hal.ExecutableConstantBlock) -> util.Func:
        name = names.fresh(f"{prefix}_constant_block_{next(numbers)}")
        function = util.Func(name, "private", block.function_type, copy_body(block, util.Return))
        return Builder(build.block, build.anchor, block).add(function)

    return {
        variant: [outline(op) for op in hal.ExecutableConstantBlock.all_of(variant)]
        for variant in executable.variants
    }


def erase_load_time_code(executable: hal.Executable) -> None:
    """Erase an executable's conditions and constant blocks, of which each device now has a copy."""
    for op in [op for variant in executable.variants for op in variant.children()]:
        if isinstance(op, hal.ExecutableCondition | hal.ExecutableConstantBlock):
            op.erase()
