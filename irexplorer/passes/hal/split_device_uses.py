"""Turn a lookup or a query on one of several devices into one for each, and a choice among them.

    %d = arith.select %c, @a, @b                    %e = if %d == @a { lookup device(@a) executable(@k) }
    %e = lookup device(%d) executable(@k)    ==>         else        { lookup device(@b) executable(@k) }

Each copy names one global, so the next two passes can move it to load time. What is left for each call is a
comparison of handles, however the device came there: by a select, a branch, a loop or a call.
A device that supports no variant fails only if the program picks it, so a lookup's copies are `optional`.
A lookup on an unknown device is compared with every device global, and fails at run time if none is equal.
Why it is correct: equal handles are the same device.
Leaves alone: a query on an unknown device, which can be asked where it stands.
"""

from collections.abc import Callable, Sequence

from irexplorer.analysis.devices import Devices
from irexplorer.analysis.load_order import LoadOrder
from irexplorer.dialects import hal, scf, util
from irexplorer.ir import Block, Builder, Module, Symbols, Value
from irexplorer.passes.hal.device_globals import read
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.passes.hal.load_executable import no_executable, require_executable, unsupported
from irexplorer.rewrite import Declined, module_pass, rewriting

Use = hal.DeviceQuery | hal.ExecutableLookup
OnDevice = Callable[[Builder, util.Global], Sequence[Value]]
Otherwise = Callable[[Builder], Sequence[Value]]


@module_pass("irexplorer-split-device-uses")
def split_device_uses(module: Module) -> None:
    devices, order, symbols = Devices(module), LoadOrder(module), Symbols()
    declared = [each for each in devices.globals.values() if each.initial_value and not each.mutable]
    uses = {op: devices.held_by(op.device) for op in host_ops(module) if isinstance(op, Use)}
    for op, held in uses.items():
        if isinstance(op, hal.ExecutableLookup):
            ready = [device for device in declared if order.is_ready(device, op)]
            is_closed = held is not None and set(held) <= set(ready)
            candidates = held if held and is_closed else ready
            if len(candidates) > (1 if is_closed else 0):
                executable = symbols.require(op, op.executable, hal.Executable, "executable with variants")
                with rewriting(split_lookup, op):
                    split_lookup(op, executable, candidates, is_closed)
        elif held is None:
            Declined("the device is not known to be any of the device globals").report(split_query, op)
        elif not all(order.is_ready(device, op) for device in held):
            Declined("it runs while the program loads, before its devices are set").report(split_query, op)
        elif len(held) > 1:
            with rewriting(split_query, op):
                split_query(op, held)


def split_query(query: hal.DeviceQuery, candidates: Sequence[util.Global]) -> None:
    """Ask whichever of the globals the device turns out to be."""

    def ask(build: Builder, device: util.Global) -> Sequence[Value]:
        return build.clone(query, {query.device: build(read(device))}).results

    *others, last = candidates
    query.replace_with(_choose(Builder.before(query), query, others, ask, lambda build: ask(build, last)))


def split_lookup(
    lookup: hal.ExecutableLookup,
    executable: hal.Executable,
    candidates: Sequence[util.Global],
    is_closed: bool,
) -> None:
    """Look the executable up on whichever of the globals the device turns out to be."""

    def look_up(build: Builder, device: util.Global) -> Sequence[Value]:
        found = build(hal.ExecutableLookup(build(read(device)), lookup.executable, optional=True))
        if not lookup.optional:
            require_executable(build, found, unsupported(device, executable))
        return [found]

    def otherwise(build: Builder) -> Sequence[Value]:
        if is_closed:
            return look_up(build, candidates[-1])
        names = ", ".join(f"`{device.sym_name}`" for device in candidates)
        failure = f"executable `{executable.sym_name}` was looked up on a HAL device that is none of: {names}"
        return [no_executable(build, failure)]

    compared = candidates[:-1] if is_closed else candidates
    lookup.replace_with(_choose(Builder.before(lookup), lookup, compared, look_up, otherwise))


def _choose(
    build: Builder, use: Use, compared: Sequence[util.Global], on_device: OnDevice, otherwise: Otherwise
) -> Sequence[Value]:
    if not compared:
        return otherwise(build)
    device, *rest = compared
    same, other = build.inside(Block()), build.inside(Block())
    same.add(scf.Yield(on_device(same, device)))
    other.add(scf.Yield(_choose(other, use, rest, on_device, otherwise)))
    is_same = build(util.CmpEq(use.device, build(read(device))))
    return build.add(scf.If(is_same, same.block, other.block, use.result_types)).results
