"""Choose a device for all that the user did not place, and transfer each tensor to where it is used.

    %b = transfer %x to @gpu    ==>    %b = transfer %x to @gpu
    %y = dispatch(%b, %w)              %v = transfer %w to @gpu
                                       %y = dispatch(%b, %v) {stream.affinity = @gpu}

Three rules decide, in this order:
  1. An affinity that the user gave holds. Arguments and results without one are on the default device.
  2. Work goes where its inputs are. If they differ, it follows the one that was transferred last.
  3. What has no placed input, such as a constant, goes to a device that uses it.
A loop-carried value, a function's argument or a global is placed in the same way, and stays on one device.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from irexplorer.analysis.devices import affinity_of
from irexplorer.analysis.junctions import Use, host_code, in_order, junctions
from irexplorer.dialects import flow, hal, stream, util
from irexplorer.ir import Builder, Module, Op, TensorType, Value
from irexplorer.passes.flow.sizes import dynamic_sizes
from irexplorer.rewrite import module_pass, rewriting

_WORK = flow.Dispatch | flow.TensorSplat | flow.TensorEmpty | flow.TensorClone | flow.TensorStore


@dataclass(eq=False)
class _Site:
    """An op or a junction: it takes its tensors on one device, and leaves its results there."""

    owner: Op
    inputs: list[Use]
    affinity: Any = None
    recency: int = 0
    """How late in the program the user's choice stands that put it on its device."""


@module_pass("irexplorer-stream-place-on-devices")
def place_on_devices(module: Module) -> None:
    sites, home = _find_sites(module)
    for site in sites:
        placed = [each for use in site.inputs if (each := home.get(use.value)) and each.affinity]
        if site.affinity is None and placed:
            leader = max(placed, key=lambda each: each.recency)
            site.affinity, site.recency = leader.affinity, leader.recency
    for site in reversed(sites):
        for source in filter(None, (home.get(use.value) for use in site.inputs)):
            source.affinity = source.affinity or site.affinity
    for site in sites:
        site.affinity = site.affinity or affinity_of(site.owner)

    for site in sites:
        _record(site)
        for use in site.inputs:
            if not isinstance(use.op, flow.TensorTransfer) and _is_elsewhere(home.get(use.value), site):
                with rewriting(transfer_input, use.op):
                    transfer_input(use, site.affinity)
    transfers = [(site.owner, site) for site in sites if isinstance(site.owner, flow.TensorTransfer)]
    for op in [op for op, site in transfers if not _is_elsewhere(home.get(op.source), site)]:
        with rewriting(drop_transfer, op):
            drop_transfer(op)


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
    for op in (op for function in host_code(module) for op in in_order(function)):
        if isinstance(op, flow.TensorReshape | flow.TensorTieShape) and op.source in home:
            home[op.result] = home[op.source]
        elif isinstance(
            op, _WORK | flow.TensorTransfer | hal.TensorImport | hal.TensorExport
        ) or _is_constant(op):
            sites.append(_site_of(op, recency=len(sites) + 1))
            home.update(dict.fromkeys(op.results, sites[-1]))
        sites += fed_by.get(op, [])
    return sites, home


def _is_constant(op: Op) -> bool:
    return len(op.results) == 1 and isinstance(op.result.type, TensorType) and op.result.constant is not None


def _site_of(op: Op, recency: int) -> _Site:
    inputs = [Use(op, i) for i, value in enumerate(op.operands) if isinstance(value.type, TensorType)]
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


def _is_elsewhere(source: _Site | None, site: _Site) -> bool:
    # Queues of one device share its memory.
    devices = {getattr(each.affinity, "device", None) for each in (source or site, site)}
    return len(devices) > 1 and site.affinity is not None


def _record(site: _Site) -> None:
    op = site.owner
    if (isinstance(op, _WORK | util.Global) or _is_constant(op)) and site.affinity != affinity_of(op):
        with rewriting(assign_device, op):
            assign_device(op, site.affinity)


def assign_device(op: Op, affinity: Any) -> None:
    """Put this on the device that holds its inputs, or else on one that needs its result."""
    op.set_attribute(stream.AFFINITY, affinity)


def transfer_input(use: Use, affinity: Any) -> None:
    """This input is on another device, so bring it over."""
    build = Builder.before(use.op)
    moved = build(flow.TensorTransfer(use.value, dynamic_sizes(build, use.value), target=affinity))
    use.op.set_operand(use.position, moved)


def drop_transfer(op: flow.TensorTransfer) -> None:
    """The tensor is on that device already."""
    op.replace_with([op.source])
