"""A user's schedule becomes part of the module, so the cache, the trace and every step's text all have it."""

from __future__ import annotations

import os

from irexplorer import ir
from irexplorer.api.inputs import sources
from irexplorer.errors import Error

ScheduleSource = str | bytes | os.PathLike[str] | sources.IR | ir.Module


def read_schedule(schedule: object) -> ir.Module:
    """The sequences of text, a `Path`, or what `%%mlir` binds, in a module of their own."""
    from irexplorer.dialects.transform import NamedSequence
    from irexplorer.passes import transform

    if not isinstance(schedule, str | bytes | os.PathLike | sources.IR | ir.Module):
        raise Error(
            f"a schedule cannot be a value of type {type(schedule).__name__}",
            remedy="pass a transform script: text, a pathlib.Path, or a name bound by %%mlir",
        )
    given = sources.load(schedule)
    library = ir.Module(ir.Block(), attributes={transform.HOLDS_SCRIPTS: ir.UNIT}, location=given.location)
    for sequence in given.walk(NamedSequence):
        sequence.place(library.body.entry)
    if not library.children():
        raise Error(
            "this schedule has no transform.named_sequence",
            remedy="start from the one that the compiler chose: print(ix.trace(program).schedule())",
        )
    ir.verify(library)
    return library


def with_schedule(module: ir.Module, schedule: object) -> ir.Module:
    """Put a schedule, if there is one, into the module, in place of any that it has."""
    if schedule is None:
        return module
    # A program that the cache has, and that has no schedule, imports no pass.
    from irexplorer.passes import transform
    from irexplorer.passes.pipeline import default_pipeline

    library = read_schedule(schedule)
    if all(step.pass_ is not transform.apply_schedules for step in default_pipeline().remaining(module)):
        raise Error(
            "it is too late for a schedule: this step's kernels have theirs already",
            remedy="give the original program, or a step before the phase executable-configurations",
        )
    transform.drop_schedule(module)
    library.place(module.body.entry)
    return module
