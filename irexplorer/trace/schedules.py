"""The schedule of each kernel of a trace, as a script."""

from __future__ import annotations

from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.ir import Module, format_ir
from irexplorer.passes import transform
from irexplorer.trace.steps import Trace


def ready_module(trace: Trace) -> Module | None:
    """The IR just before the kernels get their schedules, if the trace passes that point."""
    for index, record in enumerate(trace.journal.passes):
        if record.step.phase == "executable-configurations":
            is_first = record.step.name == transform.apply_schedules.name or record.handles is not None
            return trace[index].module if is_first else None
    return None


def kernel_names(trace: Trace) -> list[str]:
    from irexplorer.passes.transform.running import kernels_in

    module = ready_module(trace)
    return list(dict.fromkeys(names[1] for _, names in kernels_in(module))) if module else []


def schedule_of(trace: Trace, kernel: str | None = None) -> str:
    """The user's sequences, if the program has any, and the default one for each kernel that they leave."""
    from irexplorer.passes.transform.running import kernels_in, sequences_in
    from irexplorer.passes.transform.scripts import default_scripts

    module = ready_module(trace)
    kernels = dict(kernels_in(module)) if module else {}
    if module is None or not kernels:
        raise Error(
            "this trace has no kernel to schedule",
            remedy="trace a program that computes on tensors, from its start, for cpu or vulkan",
        )
    wanted = [each for each, names in kernels.items() if kernel in (None, *names[:3])]
    if not wanted:
        known = [names[1] for names in kernels.values()]
        remedy = did_you_mean(str(kernel), known) or f"the kernels are {', '.join(known)}"
        raise Error(f"this program has no kernel named {kernel!r}", remedy=remedy)
    own = sequences_in(module)
    unscripted = [each for each in wanted if own.keys().isdisjoint(kernels[each])]
    with own_faults_reported("writing down the schedule"):
        scripts = [default_scripts(module, unscripted)] if unscripted else []
    if kernel is None or not unscripted:
        scripts += map(format_ir, own.values())
    return "\n".join(scripts)
