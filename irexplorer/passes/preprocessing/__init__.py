"""The `preprocessing` phase: turn the compile options into device globals, and guard `?` sizes."""

from collections.abc import Mapping

from irexplorer.passes.preprocessing.assign_target_devices import assign_target_devices
from irexplorer.passes.preprocessing.materialize_target_devices import materialize_target_devices
from irexplorer.passes.preprocessing.resolve_device_aliases import resolve_device_aliases
from irexplorer.passes.preprocessing.resolve_device_promises import resolve_device_promises
from irexplorer.passes.preprocessing.verify_devices import verify_devices
from irexplorer.rewrite import Step


def steps(target: str = "cpu", devices: Mapping[str, str] | None = None, cpu: str = "host") -> list[Step]:
    """The phase for one device of the kind `target`, or for the named `devices`."""
    wanted = tuple(f"{name}={kind}" for name, kind in devices.items()) if devices else (target,)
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
    ]
