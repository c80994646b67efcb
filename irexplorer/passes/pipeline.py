"""The default pipeline: every phase, in order.

Each phase's folder lists its steps and why they stand there.
"""

from collections.abc import Mapping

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
from irexplorer.rewrite import Pipeline


def default_pipeline(
    target: str = "cpu", devices: Mapping[str, str] | None = None, cpu: str = "host"
) -> Pipeline:
    return Pipeline(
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
