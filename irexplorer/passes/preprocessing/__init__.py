"""The `preprocessing` phase: turn the compile options into device globals."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from irexplorer.passes.preprocessing.assign_target_devices import assign_target_devices
from irexplorer.passes.preprocessing.materialize_target_devices import materialize_target_devices
from irexplorer.passes.preprocessing.resolve_device_aliases import resolve_device_aliases
from irexplorer.passes.preprocessing.resolve_device_promises import resolve_device_promises
from irexplorer.passes.preprocessing.verify_devices import verify_devices
from irexplorer.passes.preprocessing.verify_initialization_order import verify_initialization_order
from irexplorer.rewrite import Pass, Step


def steps(target: str = "cpu", devices: Mapping[str, str] | None = None, cpu: str = "host") -> list[Step]:
    """The phase for one device of the kind `target`, or for the named `devices`."""
    wanted = tuple(_options(devices)) if devices else (target,)
    return [
        Step(
            assign_target_devices,
            why="from here on the options are part of the program, so its text is all that a pass needs",
            options={"target_devices": wanted},
        ),
        Step(materialize_target_devices, why="an affinity needs a global to refer to"),
        Step(resolve_device_promises, why="the devices that the program expected now exist"),
        Step(
            resolve_device_aliases,
            why="before any optimisation, which may ask what hardware it is working for",
            options={"cpu": cpu},
        ),
        Step(verify_devices, why="so that a device that cannot work is reported before time is spent on it"),
        Step(verify_initialization_order, why="before any pass moves or folds a load of a global"),
    ]


def device_steps_again(target: str, devices: Mapping[str, str] | None, cpu: str) -> list[Step]:
    """The steps that declare and check devices, for a later phase. They add none if there are some."""
    why = "again, for text that was written or edited after preprocessing"
    assign, *others, _ = (replace(step, why=why) for step in steps(target, devices, cpu))
    return [replace(assign, options={**assign.options, "add_to_declared": False}), *others]


def with_device_flags(given: Sequence[Step], targets: Sequence[str], default: str | None) -> list[Step]:
    """The steps, told what IREE's `--iree-hal-target-device` and `--iree-hal-default-device` say."""
    options: dict[Pass, dict[str, object]] = {
        assign_target_devices: {"target_devices": tuple(targets)} if targets else {},
        materialize_target_devices: {"default_device": default} if default else {},
    }
    return [replace(step, options={**step.options, **options.get(step.pass_, {})}) for step in given]


def _options(devices: Mapping[str, str]) -> Iterator[str]:
    """Each further "cpu" asks for a CPU device of its own, so that their work can overlap."""
    cpus = [name for name, kind in devices.items() if kind == "cpu"]
    for name, kind in devices.items():
        yield f"{name}=cpu:{cpus.index(name)}|cpu" if name in cpus[1:] else f"{name}={kind}"
