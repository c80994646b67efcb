"""Which device an op runs on, what that device may be, and which globals a device value may hold."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from irexplorer.analysis.junctions import junctions
from irexplorer.dialects import hal, util
from irexplorer.errors import did_you_mean
from irexplorer.ir import Module, Op, Value

DEFAULT_AFFINITY = "stream.affinity.default"
_AFFINITY_KEYS = ("affinity", "stream.affinity", DEFAULT_AFFINITY)


def affinity_of(op: Op) -> hal.Placement | None:
    """The op's own affinity, or else that of the nearest op around it, or else the module's default."""
    found = (outer.attributes.get(key) for outer in op.ancestors() for key in _AFFINITY_KEYS)
    return next((each for each in found if isinstance(each, hal.Placement)), None)


def choices_of(initial_value: object) -> Iterator[hal.DeviceAttr]:
    """The ways in which a device global may get its device, in the order that they are tried."""
    if isinstance(initial_value, hal.DeviceSelect):
        for choice in initial_value.choices:
            yield from choices_of(choice)
    elif isinstance(initial_value, hal.DeviceAttr):
        yield initial_value


class Devices:
    """The device globals of a module. Every list is in the order of declaration."""

    def __init__(self, module: Module) -> None:
        self._module = module
        self.globals = {
            op.sym_name: op
            for op in module.children()
            if isinstance(op, util.Global) and op.type is hal.DEVICE
        }

    def named(self, name: str, user: Op) -> util.Global:
        """The device of this name, or an error at `user`."""
        if name not in self.globals:
            raise user.error(
                f"there is no device named @{name}",
                cause=f"the program's devices are: {', '.join(self.globals) or 'none'}",
                remedy=did_you_mean(name, self.globals) or f'compile with devices={{"{name}": "cpu", ...}}',
            )
        return self.globals[name]

    def running(self, op: Op) -> util.Global:
        """The device on which an op runs. With no affinity anywhere, that is the first."""
        if affinity := affinity_of(op):
            return self.named(affinity.device.leaf, op)
        if not self.globals:
            raise op.error(
                f"{op.name} has no device to run on",
                cause="the module declares no device global",
                remedy="run iree-hal-assign-target-devices and iree-hal-materialize-target-devices first",
            )
        return next(iter(self.globals.values()))

    def executable_targets(self, device: util.Global) -> list[hal.ExecutableTarget]:
        """What kernels must be compiled for, whichever of its choices and fallbacks the device becomes."""
        reached = [device]
        targets: list[hal.ExecutableTarget] = []
        for each in reached:
            for choice in choices_of(each.initial_value):
                if isinstance(choice, hal.DeviceTarget):
                    targets += choice.executable_targets
                elif isinstance(choice, hal.DeviceFallback):
                    fallback = self.named(choice.device.leaf, each)
                    reached += [] if fallback in reached else [fallback]
        return list(dict.fromkeys(targets))

    def sole_target(self, backend: str) -> hal.ExecutableTarget | None:
        """The target for which every kernel will be compiled, if there is just one, with this back end."""
        targets = {target for device in self.globals.values() for target in self.executable_targets(device)}
        return only if len(targets) == 1 and (only := targets.pop()).backend == backend else None

    def fallbacks(self, device: util.Global) -> list[util.Global]:
        """The devices that this one may turn out to be, in the order that it tries them."""
        choices = choices_of(device.initial_value)
        names = dict.fromkeys(each.device.leaf for each in choices if isinstance(each, hal.DeviceFallback))
        return [self.named(name, device) for name in names]

    def held_by(self, value: Value) -> list[util.Global] | None:
        """The globals whose device `value` may be, or None if it may be any other.

        Control flow is read once, at the first question. A value that it passes on is unknown if made later.
        """
        reached, seen, found = [value], {value}, set()
        for each in reached:
            if isinstance(load := each.producer, util.GlobalLoad):
                device = self.globals.get(load.variable.leaf)
                if device is None or device.mutable:
                    return None
                found.add(device)
            elif each in self._sources:
                reached += [source for source in self._sources[each] if source not in seen]
                seen.update(self._sources[each])
            else:
                return None
        return [device for device in self.globals.values() if device in found] or None

    @cached_property
    def _sources(self) -> dict[Value, list[Value]]:
        """What each device value may be a copy of, where all of that can be seen."""
        return {
            target: [use.value for use in junction.sources]
            for junction in junctions(self._module, lambda type_: type_ is hal.DEVICE)
            if not junction.is_open
            for target in junction.targets
        }
