"""Benchmark a function: time whole calls, then its kernels, and measure the limits of its device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from irexplorer.api.exploring.tracing import ProgramTrace, record
from irexplorer.api.inputs import sources
from irexplorer.api.inputs.schedules import with_schedule
from irexplorer.api.measuring.origins import origin_of
from irexplorer.api.measuring.profiling import profile
from irexplorer.api.measuring.roofs import roof_of
from irexplorer.api.measuring.timing import USUAL_SECONDS, measure
from irexplorer.api.program import Program
from irexplorer.errors import Error
from irexplorer.frontends.importing import Request
from irexplorer.runtime.array import is_on_host
from irexplorer.runtime.calling.nested_calls import flat
from irexplorer.runtime.calling.nesting import build
from irexplorer.runtime.calling.signature import Signature
from irexplorer.views.reports.benchmark import Benchmark

_NO_IR: Final = "This program's IR is not at hand. For a table of kernels and a roofline, give its source."
_SEVERAL_DEVICES: Final = "There is no roofline, since the program runs on several kinds of device."


def benchmark(
    subject: Program | ProgramTrace,
    function: str | None,
    arguments: Sequence[object],
    budget: float = USUAL_SECONDS,
) -> Benchmark:
    """There is an argument for each parameter. They are copied to the device first, and that is not timed."""
    program = subject if isinstance(subject, Program) else subject.program
    call = flat(program[function])
    placed = [program.to_device(each) if each.ndim else each for each in call.signature.check(arguments)]
    timing = measure(lambda: call(*placed), budget)
    result = Benchmark(timing.seconds, timing.share_of_others)
    if program._compiled is None:  # The interpreter runs no kernels.
        return result
    trace = _traced_again(subject, call.signature, arguments) if isinstance(subject, Program) else subject
    if trace is None:
        return replace(result, remarks=(_NO_IR,))
    result = replace(result, profile=profile(trace, trace._options, placed, function))
    options = program._compiled.options
    target, *others = set((options.devices or {"": options.target}).values())
    if others:
        return replace(result, remarks=(_SEVERAL_DEVICES,))
    if is_on_host(program.to_device(np.zeros(1))):  # "vulkan,cpu" may have fallen back
        return replace(result, roof=roof_of("cpu", options.cpu))
    return replace(result, roof=roof_of(target if "vulkan" in target else "vulkan"))


def _traced_again(program: Program, signature: Signature, arguments: Sequence[object]) -> ProgramTrace | None:
    """A trace of the program's source, unless that has gone, or now compiles to other code."""
    source, schedule, dynamic = origin_of(program)
    if isinstance(source, ProgramTrace):
        return source
    if source is None or program._compiled is None:
        return None
    try:
        request = replace(_request_for(source, signature, arguments), dynamic=dynamic or {})
        module = with_schedule(sources.load(source, request), schedule)
        trace = record(module, program._compiled.options, passes=None)
        return trace if _machine_code(trace.program) == _machine_code(program) else None
    except Error:
        return None


def _request_for(source: object, signature: Signature, arrays: Sequence[object]) -> Request:
    """The arrays as examples, nested as the model takes them."""
    if not callable(source):
        return Request()
    if (convention := signature.convention) is None:
        return Request(tuple(arrays))
    examples = tuple(build(tree, arrays) for _, tree in convention.arguments)
    return Request(examples, {name: build(tree, arrays) for name, tree in convention.keywords})


def _machine_code(program: Program) -> list[bytes]:
    if (compiled := program._compiled) is None:
        return []
    kernels = [compiled.image.rodata[position].tobytes() for position in compiled.executables]
    return [bytes(compiled.image.host_code), *kernels]
