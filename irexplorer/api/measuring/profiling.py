"""Time a traced program, command by command.

The kernels are the trace's own. The host program is compiled once more, with a call that names the site ahead
of each command, and loaded apart from `trace.program`, which so stays as fast as ever and keeps its globals.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Final
from weakref import WeakKeyDictionary

from irexplorer.api.options import Options
from irexplorer.api.program import load_image
from irexplorer.backends.llvm.host import compile_host
from irexplorer.dialects import arith, vm
from irexplorer.errors import Error, own_faults_reported
from irexplorer.interpreter import choose_function
from irexplorer.ir import Builder, FunctionType, Module, Op, SymbolRef, index
from irexplorer.runtime import Function, LoadedModule
from irexplorer.runtime.calling.signature import Signature
from irexplorer.runtime.host.recording import MARK_SITE
from irexplorer.trace import Trace
from irexplorer.trace.inputs import GENERATED_SIZE, fit, made_up
from irexplorer.trace.lineage import Lineage
from irexplorer.trace.performance.profile import Profile
from irexplorer.trace.performance.runs import runs_of
from irexplorer.trace.performance.sites import Site, sites_of

_MOST_CALLS: Final = 9
_BUDGET_SECONDS: Final = 0.3
_RECORDERS: Final = {
    "hal.command_buffer.dispatch": "dispatch",
    "hal.command_buffer.copy_buffer": "copy",
    "hal.command_buffer.fill_buffer": "fill",
}


@dataclass
class _Timed:
    """A program that names its sites, by their positions in `sites`."""

    loaded: LoadedModule
    sites: list[Site]
    last_call: tuple[Function, Sequence[object]] | None = None
    """The last that the user asked for, which the explorer's "Run again" repeats."""


_timed: WeakKeyDictionary[Trace, _Timed] = WeakKeyDictionary()


def signature_in(trace: Trace, options: Options, function: str | None) -> Signature:
    return choose_function(_program(trace, options).loaded.functions, function).signature


def profile(trace: Trace, options: Options, arguments: Sequence[object], function: str | None) -> Profile:
    """Warm up, time a few calls and keep the median one. There is an argument for each parameter."""
    timed = _program(trace, options)
    call = choose_function(timed.loaded.functions, function), arguments
    result = _measure(trace, *call)
    timed.last_call = call
    return result


def profile_examples(trace: Trace, options: Options, examples: Sequence[object]) -> Profile:
    """The same on the last arguments given, or those that the program was traced with, or made-up ones."""
    timed = _program(trace, options)
    if timed.last_call:
        return _measure(trace, *timed.last_call)
    functions = timed.loaded.functions
    return profile_unasked(
        trace, options, examples, None if "main" in functions else next(iter(functions), None)
    )


def profile_unasked(trace: Trace, options: Options, examples: Sequence[object], name: str | None) -> Profile:
    """The same on the arguments that the program was traced with, or else on made-up ones."""
    timed = _program(trace, options)
    function, timed.last_call = choose_function(timed.loaded.functions, name), None
    if not function.signature.parameters:
        return profile(trace, options, (), name)
    if fit(examples, function.signature):
        return _measure(trace, function, examples)
    with made_up_arguments(function.signature, "give your own: trace.profile(x, ...)") as (arguments, remark):
        return _measure(trace, function, arguments, remark)


@contextmanager
def made_up_arguments(signature: Signature, remedy: str) -> Iterator[tuple[list[Any], str]]:
    """Arguments, and a remark that says what they are. A failure within the block is put down to them."""
    remark = "The arguments were made up: small random floats, and zeros for integers."
    if any(None in (each.shape or ()) for each in signature.parameters):
        remark += f" Each ? size is {GENERATED_SIZE}."
    try:
        yield made_up(signature), remark
    except (Error, MemoryError) as error:
        cause = getattr(error, "message", "they do not fit in memory")
        raise Error("the program does not run on made-up arguments", cause=cause, remedy=remedy) from None


def _measure(trace: Trace, function: Function, arguments: Sequence[object], remark: str = "") -> Profile:
    sites = _timed[trace].sites
    function(*arguments)
    deadline = time.perf_counter() + _BUDGET_SECONDS
    recordings = [function.record(arguments, len(sites))]
    while len(recordings) < _MOST_CALLS and time.perf_counter() < deadline:
        recordings.append(function.record(arguments, len(sites)))
    recordings.sort(key=lambda each: each.nanoseconds)
    result = Profile(function.signature.name, recordings[(len(recordings) - 1) // 2], sites, remark)
    runs_of(trace).add(result)
    return result


def _program(trace: Trace, options: Options) -> _Timed:
    if options.target == "interpreter":
        raise Error("the interpreter runs no commands to time", remedy='trace with target="cpu"')
    if trace not in _timed:
        module = trace[-1].module
        if steps := options.steps(module):
            rest = Trace(module, steps)
            if rest.error:
                raise rest.error
            module, known = rest[-1].module, _sites_by_call(rest, before=trace)
        else:
            known = _sites_by_call(trace)
        sites = _mark_sites(module, known)
        with own_faults_reported("loading the program"):
            _timed[trace] = _Timed(load_image(compile_host(module), options.cpu), sites)
    return _timed[trace]


def _sites_by_call(trace: Trace, before: Trace | None = None) -> dict[int, Site]:
    """If `trace` only finishes the work of `before`, the sites name the ops of `before`, which is on show."""
    sites = sites_of(trace).values()
    if before is None:
        return {op: site for site in sites for op in site.ops}
    lineage, positions = Lineage(before), sorted({step.position for step in before})
    handed_over = {op.id for op in before[-1].module.walk()}

    def restated(site: Site) -> Site:
        last = site.ops & handed_over
        ops = frozenset().union(*(each for op in last for each in lineage.history(op, positions)))
        return replace(site, op=max(last, default=None), ops=ops, executables=site.executables & handed_over)

    restated_sites = {site: restated(site) for site in sites}
    return {op: restated_sites[site] for site in sites for op in site.ops}


def _mark_sites(module: Module, known: dict[int, Site]) -> list[Site]:
    """Put a call that gives the site's number ahead of each command."""
    numbers = {Site("copy of a result", "movement"): 0}
    calls = [op for op in module.walk() if isinstance(op, vm.Call | vm.VariadicCall)]
    for call in calls:
        if call.callee.leaf in _RECORDERS:
            site = known.get(call.id) or _bare_site(call, _RECORDERS[call.callee.leaf])
            build = Builder.before(call)
            number = arith.constant(build, numbers.setdefault(site, len(numbers)))
            build.add(vm.Call(SymbolRef.to(MARK_SITE), [number], []))
    Builder(module.body.entry).add(vm.Import(MARK_SITE, "private", FunctionType((index,), ())))
    return list(numbers)


def _bare_site(call: Op, name: str) -> Site:
    """The trace began after the stream phase, so there is no kernel to read."""
    if name == "dispatch" and isinstance(load := call.operands[1].owner, vm.GlobalLoad):
        name = load.target.leaf
    return Site(
        name, "movement" if name in _RECORDERS.values() else "elementwise", call.id, ops=frozenset([call.id])
    )
