"""Choose a device for all that the user did not place, and transfer each tensor to where it is used.

    %b = transfer %x to @gpu    ==>    %b = transfer %x to @gpu
    %y = dispatch(%b, %w)              %v = transfer %w to @gpu
                                       %y = dispatch(%b, %v) {stream.affinity = @gpu}

Three rules decide, in this order:
  1. An affinity that the user gave holds. Arguments and results without one are on the default device.
  2. Work goes where its inputs are. If they differ, it follows the one that was transferred last.
  3. What has no placed input, such as a constant, goes to a device that uses it.
A loop-carried value, a function's argument or a global is placed in the same way, and stays on one device.
`transfers.py` then gets each tensor to the devices that need it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from irexplorer.analysis.devices import affinity_of
from irexplorer.analysis.junctions import Use, host_code, in_order, junctions
from irexplorer.dialects import flow, hal, stream, util
from irexplorer.ir import Module, Op, TensorType, Value
from irexplorer.passes.stream.transfers import RESHAPING, Courier, is_constant
from irexplorer.rewrite import Declined, Reason, active_journal, module_pass, rewriting

_WORK = flow.Dispatch | flow.TensorSplat | flow.TensorEmpty | flow.TensorClone | flow.TensorStore


@dataclass(eq=False)
class _Site:
    """An op or a junction: it takes its tensors on one device, and leaves its results there."""

    owner: Op
    inputs: list[Use]
    affinity: Any = None
    recency: int = 0
    """How late in the program the user's choice stands that put it on its device."""
    leader: _Site | None = None
    """The site that it followed there: one of its inputs', or else a user's."""
    follows_input: bool = False


@module_pass("irexplorer-stream-place-on-devices")
def place_on_devices(module: Module) -> None:
    sites, home = _find_sites(module)
    _choose_devices(sites, home)
    for site in sites if active_journal() else ():
        _why_there(site, home).answer("device", assign_device, site.owner)
    for site in sites:
        site.affinity = site.affinity or affinity_of(site.owner)
        _record(site)
    courier = Courier(module, {value: site.affinity for value, site in home.items()})
    for op in [site.owner for site in sites if isinstance(site.owner, flow.TensorTransfer)]:
        if op.is_placed and courier.adopt(op):
            Reason("the program asks for it").answer("transfer", Courier.adopt, op)
        elif op.is_placed:
            Declined("the device has the tensor already, or gets it more cheaply").answer(
                "transfer", drop_transfer, op
            )
            with rewriting(drop_transfer, op):
                drop_transfer(op, courier)
    for site in sites:
        for use in site.inputs:
            if not isinstance(use.op, flow.TensorTransfer) and courier.is_elsewhere(use.value, site.affinity):
                with rewriting(transfer_input, use.op):
                    transfer_input(use, site.affinity, courier)


def homes_apart_from(module: Module, ignored: Collection[Op]) -> dict[Value, hal.Placement]:
    """Where tensors would live if these initializers had no say. It lacks those that nothing else places."""
    sites, home = _find_sites(module)
    _choose_devices([site for site in sites if site.owner.enclosing(util.Initializer) not in ignored], home)
    return {value: site.affinity for value, site in home.items() if site.affinity}


def _choose_devices(sites: list[_Site], home: dict[Value, _Site]) -> None:
    for site in sites:
        placed = [each for use in site.inputs if (each := home.get(use.value)) and each.affinity]
        if site.affinity is None and placed:
            leader = max(placed, key=lambda each: each.recency)
            # What is computed once had better live with its users than with its inputs.
            if leader.recency or not isinstance(site.owner, util.Global) or site.owner.mutable:
                site.affinity, site.recency = leader.affinity, leader.recency
                site.leader, site.follows_input = leader, True
    for site in reversed(sites):
        for source in filter(None, (home.get(use.value) for use in site.inputs)):
            if source.affinity is None and site.affinity is not None:
                source.affinity, source.leader = site.affinity, site


def _why_there(site: _Site, home: dict[Value, _Site]) -> Reason:
    op, leader = site.owner, site.leader
    place = site.affinity or affinity_of(op)
    device = place.device if place else "the default device"
    if leader and site.follows_input:
        places = (source.affinity for use in site.inputs if (source := home.get(use.value)))
        if all(each is None or each.device == device for each in places):
            return Reason("it is on {} because its input from {} is there", device, leader.owner)
        template = "its inputs are on several devices; it is on {} because the one from {} was placed last"
        return Reason(template, device, leader.owner)
    if leader:
        return Reason("it is on {} because {} uses it there, and no input ties it down", device, leader.owner)
    if isinstance(op, flow.TensorTransfer) or _stated_affinity(op):
        return Reason("it is on {} because that is its stated affinity", device)
    if site.affinity:
        return Reason("it is on {} because arguments and results are on the default device", device)
    return Reason("it is on {}, the default, because nothing that it touches is placed", device)


def _find_sites(module: Module) -> tuple[list[_Site], dict[Value, _Site]]:
    """The sites, roughly in the order in which they run, and the site that makes each tensor."""
    sites: list[_Site] = []
    home: dict[Value, _Site] = {}
    fed_by: dict[Op, list[_Site]] = defaultdict(list)
    for junction in junctions(module, lambda type_: isinstance(type_, TensorType)):
        stated = _stated_affinity(junction.owner) if isinstance(junction.owner, util.Global) else None
        site = _Site(junction.owner, junction.sources, stated)
        home.update(dict.fromkeys(junction.targets, site))
        (fed_by[junction.sources[0].op] if junction.sources else sites).append(site)
    code = sorted(host_code(module), key=lambda op: not isinstance(op, util.Initializer))
    for op in (op for function in code for op in in_order(function)):
        if isinstance(op, RESHAPING) and op.source in home:
            home[op.result] = home[op.source]
        elif isinstance(op, _WORK | flow.TensorTransfer | hal.TensorImport | hal.TensorExport) or is_constant(
            op
        ):
            sites.append(_site_of(op, recency=len(sites) + 1))
            home.update(dict.fromkeys(op.results, sites[-1]))
        sites += fed_by.get(op, [])
    return sites, home


def _site_of(op: Op, recency: int) -> _Site:
    inputs = [Use(op, i) for i, value in enumerate(op.operands) if isinstance(value.type, TensorType)]
    _check_agreement(op)
    stated = op.target if isinstance(op, flow.TensorTransfer) else _stated_affinity(op)
    if stated is not None:
        return _Site(op, inputs, stated, recency)
    return _Site(op, inputs, affinity_of(op) if isinstance(op, hal.TensorImport | hal.TensorExport) else None)


def _stated_affinity(op: Op) -> Any:
    """The affinity written on the op or on one around it. The module's default does not count."""
    stated = (
        outer.attributes.get("affinity") or outer.attributes.get(stream.AFFINITY) for outer in op.ancestors()
    )
    return next(filter(None, stated), None)


def _check_agreement(op: Op) -> None:
    stated = (op.attributes.get(key) for key in ("target", "affinity", stream.AFFINITY))
    devices = dict.fromkeys(each.device for each in stated if isinstance(each, hal.Placement))
    if len(devices) > 1:
        raise op.error(
            f"{op.name} has contradictory affinities",
            cause=f"it is placed on {' and on '.join(map(str, devices))}, but its result can be on only one",
            remedy=f"remove its {stream.AFFINITY}, and transfer the result if another device needs it",
        )


def _record(site: _Site) -> None:
    op = site.owner
    if (isinstance(op, _WORK | util.Global) or is_constant(op)) and site.affinity != affinity_of(op):
        with rewriting(assign_device, op):
            assign_device(op, site.affinity)


def assign_device(op: Op, affinity: Any) -> None:
    """Put this on the device that holds its inputs, or else on one that needs its result."""
    op.set_attribute(stream.AFFINITY, affinity)


def transfer_input(use: Use, affinity: Any, courier: Courier) -> None:
    """This input is on another device, so bring it over, or share a copy that is here already."""
    original, copy = use.value, courier.bring(use.value, affinity, use.op)
    use.op.set_operand(use.position, copy)
    if active_journal():
        _explain_arrival(original, copy, use.op, courier)


def _explain_arrival(original: Value, copy: Value, user: Op, courier: Courier) -> None:
    maker, arrival = original.producer or original.block.parent, copy.producer
    while isinstance(arrival, RESHAPING):
        arrival = arrival.source.producer
    here, there = courier.device_of(copy), courier.device_of(original)
    if not isinstance(arrival, flow.TensorTransfer):
        template = "its input from {} is on {}, but {} can make it again, or has it already"
        Declined(template, maker, there, here).answer("transfer", transfer_input, user, maker)
        return
    template = "it runs on {}, and its input from {} is on {}"
    Reason(template, here, maker, there).answer("transfer", transfer_input, user, maker)
    template = "{} needs on {} a tensor that is on {}"
    Reason(template, user, here, there).answer("transfer", transfer_input, arrival, user)


def drop_transfer(op: flow.TensorTransfer, courier: Courier) -> None:
    """The device has this tensor already, or can get it more cheaply than by this transfer."""
    op.replace_with([courier.bring(op.source, op.target, op)])
