"""The default pipeline: every phase, in order.

Each phase's folder lists its steps and why they stand there.
"""

from collections.abc import Mapping

from irexplorer.ir import Module
from irexplorer.passes import (
    abi,
    codegen,
    dispatch_creation,
    executable_sources,
    flow,
    global_optimization,
    hal,
    preprocessing,
    stream,
    transform,
    vm,
)
from irexplorer.passes import input as input_phase
from irexplorer.passes.codegen.memory.hoist_allocations import hoist_allocations
from irexplorer.passes.hal.serialize_executables import serialize_executables
from irexplorer.rewrite import POSITION, Pipeline, Step
from irexplorer.rewrite.passes import DeferredPass
from irexplorer.rewrite.pipeline import INSERTED

# It has no position, so a text never claims to be past it: any text may have been edited since.
_GUARD = Step(
    DeferredPass("irexplorer-guard-kernels", "irexplorer.passes.hal.guards"),
    why="these kernels may have been edited, as text or by your pass, and are about to become binaries",
    phase="hal",
)
_KERNEL_HOLDERS = ("flow.", "stream.executable", "hal.executable")


class _Default(Pipeline):
    """Adds a step for kernels that the compiler has not made, from start to finish, in this run."""

    def remaining(self, module: Module, after: str | None = None, through: str | None = None) -> list[Step]:
        steps = super().remaining(module, after, through)
        last = (hoist_allocations, serialize_executables)
        places = [place for place, step in enumerate(steps) if step.phase == "hal" and step.pass_ in last]
        is_foreign = after or POSITION in module.attributes or any(map(self._may_change_kernels, steps))
        if places and (is_foreign or _has_own_kernels(module)):
            steps.insert(places[0], _GUARD)
        return steps

    def _may_change_kernels(self, step: Step) -> bool:
        """Whether it is a user's step, and comes after the checks that keep a kernel within its buffers."""
        return INSERTED in step.position and step.phase not in ("input", "abi", "preprocessing")


def _has_own_kernels(module: Module) -> bool:
    return any(op.regions and op.name.startswith(_KERNEL_HOLDERS) for op in module.walk())


def default_pipeline(
    target: str = "cpu", devices: Mapping[str, str] | None = None, cpu: str = "host"
) -> Pipeline:
    return _Default(
        {
            "input": input_phase.STEPS,
            "abi": abi.STEPS,
            "preprocessing": preprocessing.steps(target, devices, cpu),
            "global-optimization": global_optimization.STEPS,
            "dispatch-creation": dispatch_creation.STEPS,
            "flow": flow.STEPS,
            "stream": stream.STEPS,
            "executable-sources": executable_sources.steps(target, devices, cpu),
            "executable-configurations": [*transform.STEPS, *codegen.CONFIGURATION_STEPS],
            "executable-targets": codegen.TARGET_STEPS,
            "hal": hal.STEPS,
            "vm": vm.STEPS,
        }
    )
