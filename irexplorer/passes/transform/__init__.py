"""Schedules that users write, in the transform dialect.

Most programs have none, so the interpreter and the dialect are imported only when one is met.
"""

from typing import Final

from irexplorer.dialects import func
from irexplorer.ir import Module, Op
from irexplorer.rewrite import Step, module_pass

HOLDS_SCRIPTS: Final = "transform.with_named_sequence"
"""Marks a module of sequences."""
SCRIPTED: Final = "irexplorer.scripted"
"""Marks a kernel whose script has begun, and which therefore gets no default schedule."""


def schedules_in(module: Op) -> list[Op]:
    """The modules of sequences directly inside, and any sequences that stand there by themselves."""
    return [
        op
        for op in module.children()
        if op.dialect == "transform" or (isinstance(op, Module) and HOLDS_SCRIPTS in op.attributes)
    ]


def has_one_script_for_all(module: Op) -> bool:
    """Whether every kernel will get `@__transform_main`, which was written for none of them by name."""
    if not schedules_in(module):
        return False
    from irexplorer.passes.transform.running import MAIN, entry_points, sequences_in

    return entry_points(sequences_in(module)) == [MAIN]


@module_pass("iree-transform-dialect-interpreter")
def interpret_schedule(module: Module, *, entry_point: str = "__transform_main") -> None:
    """Run the sequence `@__transform_main` on the module that holds it.

    If a transform does not apply, the module stays as it was.
    """
    from irexplorer.passes.transform.running import run_on_module

    run_on_module(module, entry_point)


@module_pass("iree-transform-dialect-drop-schedule")
def drop_schedule(module: Module) -> None:
    """Remove the scripts from a module, and leave the payload."""
    for op in schedules_in(module):
        op.erase()


@module_pass("iree-codegen-apply-user-schedules")
def apply_schedules(module: Module) -> None:
    """Run on each kernel the sequence that has its name, or else `@__transform_main`.

    Each transform is a step of its own. A kernel for which there is no sequence gets the default schedule.
    """
    if schedules_in(module):
        from irexplorer.passes.transform.running import run_on_kernels

        run_on_kernels(module)


@module_pass("iree-codegen-finish-user-schedules")
def finish_schedules(module: Module) -> None:
    """Turn each linalg op that a script has left into plain loops around scalar arithmetic.

    Nothing is tiled, fused or vectorised here, so all of a kernel's speed is its script's doing.
    """
    executables = [op for op in module.children() if op.name == "hal.executable"]
    for function in (
        each for op in executables for each in op.walk(func.Func) if SCRIPTED in each.attributes
    ):
        from irexplorer.passes.transform.running import finish

        finish(function)


STEPS = [
    Step(apply_schedules, why="the target is known now, and each kernel is still one whole"),
    Step(finish_schedules, why="before the default schedules, which go to any linalg op that is left"),
]
