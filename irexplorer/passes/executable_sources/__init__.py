"""The `executable-sources` phase: decide which targets each kernel is compiled for, and how it is called."""

from collections.abc import Mapping

from irexplorer.passes import preprocessing
from irexplorer.passes.executable_sources.assign_constant_ordinals import assign_constant_ordinals
from irexplorer.passes.executable_sources.materialize_interfaces import materialize_interfaces
from irexplorer.passes.preprocessing.verify_initialization_order import verify_initialization_order
from irexplorer.rewrite import Step


def steps(target: str = "cpu", devices: Mapping[str, str] | None = None, cpu: str = "host") -> list[Step]:
    """The phase. The options matter only to a program that starts here, and so has no devices yet."""
    return [
        Step(verify_initialization_order, why="hoisting and scheduling have added initializers of their own"),
        *preprocessing.device_steps_again(target, devices, cpu),
        Step(
            materialize_interfaces,
            why="every dispatch now has its device and its buffers, and no code is generated yet",
        ),
        Step(assign_constant_ordinals, why="the layouts exist now, and the back ends read only those"),
    ]
