"""Decide at compile time the conditions of a switch that placement has already settled.

    util.global @d = #hal.device.target<"vulkan", ...>
    hal.device.switch<%d>                              ==>    the second region
      #hal.device.match.id<"local"> {...},
      #hal.device.match.id<"vulkan"> {...}

Why it is correct: a condition is decided only if it comes out the same for every target that the device
may have, and a device becomes that of a target only if it has the id, a format and the facts stated there.
Leaves alone: what no target states, and everything about a device that is untraced or given by its ordinal.
A switch with results that must run and cannot match is an error here, and not when the program runs.
"""

from collections.abc import Sequence

from irexplorer.analysis.devices import Devices, choices_of
from irexplorer.dialects import hal, util
from irexplorer.dialects.hal.matchers import unanimous
from irexplorer.dialects.hal.switches import Case, inline_certain_case, reachable, with_cases
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Builder, Module
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.rewrite import Declined, module_pass, rewriting

Targets = Sequence[hal.DeviceTarget | None]
"""What a device may be. None stands for a device of which nothing is known."""


@module_pass("irexplorer-fold-device-switches")
def fold_device_switches(module: Module) -> None:
    devices = Devices(module)
    switches = [op for op in host_ops(module) if isinstance(op, hal.DeviceSwitch)]
    # Outer ones first, since a switch in a region that is dropped cannot fail.
    for op, targets in [(op, _targets_of(op, devices)) for op in switches]:
        if op.is_placed:
            _fold(op, targets)


def _targets_of(op: hal.DeviceSwitch, devices: Devices) -> Targets:
    reached = list(devices.held_by(op.device) or ())
    if not reached:
        return [None]
    targets: list[hal.DeviceTarget | None] = []
    for device in reached:
        if device.mutable or device.initial_value is None:
            return [None]
        for choice in choices_of(device.initial_value):
            if isinstance(choice, hal.DeviceFallback):
                fallback = devices.named(choice.device.leaf, device)
                reached += [] if fallback in reached else [fallback]
            else:
                targets.append(choice if isinstance(choice, hal.DeviceTarget) else None)
    return targets


def _fold(op: hal.DeviceSwitch, targets: Targets) -> None:
    def known(condition: hal.Matcher) -> bool | None:
        return unanimous(None if target is None else condition.decide(target) for target in targets)

    cases = reachable(Case(condition.simplified(known), region) for condition, region in op.cases)
    if cases and known(hal.MatchAny(tuple(case.condition for case in cases))):
        cases[-1] = Case(hal.ALWAYS, cases[-1].region)  # One of them holds, so the last need not be tested.
    if not cases and op.results:
        if _must_run(op):
            raise op.no_match(f"the device is {_describe(targets)}, and the switch must give results")
        cases = [Case(hal.NEVER, op.regions[0])]
    if cases == op.cases and cases[0].condition != hal.ALWAYS:
        Declined("it depends on the device, which is {}", _describe(targets)).report(keep_possible_cases, op)
        return
    with rewriting(keep_possible_cases, op):
        keep_possible_cases(op, cases)


def keep_possible_cases(op: hal.DeviceSwitch, cases: Sequence[Case]) -> None:
    """Drop the regions that no target of the device runs. One that is certain replaces the switch."""
    if not cases:
        op.erase()
        return
    smaller = with_cases(op, Builder.before(op), cases)
    op.replace_with(smaller.results)
    if isinstance(results := inline_certain_case(smaller, Builder.before(smaller)), Sequence):
        smaller.replace_with(results)


def _must_run(op: hal.DeviceSwitch) -> bool:
    """Whether no branch stands between the start of a call, or of loading, and this op."""
    owner = op.parent
    is_entry = isinstance(owner, util.Initializer) or (isinstance(owner, FunctionLike) and owner.is_public)
    return owner is not None and is_entry and op.block is owner.regions[0].entry


def _describe(targets: Targets) -> str:
    names = ("not known until run time" if each is None else f'"{each.device_id}"' for each in targets)
    return " or ".join(dict.fromkeys(names))
