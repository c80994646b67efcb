"""Ask each device each question once, when the program loads.

    %ok, %n = hal.device.query<%d> key("a" :: "b")    ==>    %ok = util.global.load @__d_query_0_a_b_ok
                                                             %n = util.global.load @__d_query_0_a_b

Why it is correct: a device global never changes, and neither do its answers. Two queries share their
globals only if category, key, result type and default all agree.
Runs after: `iree-hal-materialize-resource-caches`, which asks about formats and conditions.
Leaves alone: a query on a device that is not one known global, or that runs before the global is set.
"""

import re
from collections.abc import Hashable, Sequence

from irexplorer.analysis.devices import Devices
from irexplorer.analysis.load_order import LoadOrder
from irexplorer.dialects import hal, scf, util
from irexplorer.ir import Block, Builder, Module, Op, Value
from irexplorer.passes.hal.device_globals import Names, read
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.rewrite import Declined, module_pass, rewriting


@module_pass("iree-hal-memoize-device-queries")
def memoize_device_queries(module: Module) -> None:
    devices, order, names = Devices(module), LoadOrder(module), Names(module)
    questions: dict[util.Global, dict[Hashable, list[hal.DeviceQuery]]] = {}
    for op in host_ops(module):
        if isinstance(op, hal.DeviceQuery):
            if isinstance(device := _device_of(op, devices, order), Declined):
                device.report(memoize_queries, op)
            else:
                question = op.category, op.key, op.value.type, op.default
                questions.setdefault(device, {}).setdefault(question, []).append(op)
    for device, own in questions.items():
        with rewriting(memoize_queries, device):
            memoize_queries(device, order.set_by(device), list(own.values()), names)


def _device_of(query: hal.DeviceQuery, devices: Devices, order: LoadOrder) -> util.Global | Declined:
    match devices.held_by(query.device):
        case [device] if order.is_ready(device, query):
            return device
        case [device]:
            return Declined("it runs while the program loads, before {} is set", device.reference)
        case None:
            return Declined("the device is not known to be any of the program's device globals")
    return Declined("the device may be any of several globals")


def memoize_queries(
    device: util.Global, setter: Op, groups: Sequence[Sequence[hal.DeviceQuery]], names: Names
) -> None:
    """Keep a device's answers in globals, which one initializer sets as soon as the device is known."""
    outside, inside = Builder.after(setter), Builder(Block(), origin=device)
    handle = inside(read(device))
    asking = inside if device.initial_value is not None else _unless_null(inside, handle)
    for number, queries in enumerate(groups):
        first = queries[0]
        suffix = f"query_{number}_" + re.sub(r"[^A-Za-z0-9]", "_", f"{first.category}_{first.key}")
        ok = names.declare(outside, device, f"{suffix}_ok", first.ok.type)
        value = names.declare(outside, device, suffix, first.value.type)
        answers = asking.clone(first, {first.device: handle}).results
        for answer, variable in zip(answers, (ok, value), strict=True):
            asking.add(util.GlobalStore(answer, variable.reference))
        for query in queries:
            query.replace_with([Builder.before(query)(read(variable)) for variable in (ok, value)])
    inside.add(util.Return([]))
    outside.add(util.Initializer(inside.block))


def _unless_null(build: Builder, device: Value) -> Builder:
    """A device that the program finds by itself may be missing, and the program then asks it nothing."""
    missing, present = Block(), Block()
    build.inside(missing).add(scf.Yield([]))
    end = build.inside(present).add(scf.Yield([]))
    build.add(scf.If(build(util.CmpEq(device, build(util.NullOp(hal.DEVICE)))), missing, present, []))
    return Builder(present, end, build.origin)
