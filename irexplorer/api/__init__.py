"""What `import irexplorer as ix` offers. Each function imports the compiler when it is first called.

Start with `compiling`: it takes a module from `inputs`, asks the cache in `storage`, has `building` run the
pipeline, and returns a `program`. Traces are in `exploring`, timing in `measuring`, and a user's own passes
in `extending`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from irexplorer.api.extending.changes import Change, changes_in
from irexplorer.api.measuring import origins
from irexplorer.api.options import Options, check_example_args
from irexplorer.api.storage import own_code
from irexplorer.collector import collector_paused

if TYPE_CHECKING:
    from irexplorer.api.exploring.comparing import Comparison
    from irexplorer.api.exploring.dumps import OpenedDump
    from irexplorer.api.exploring.tracing import ProgramTrace
    from irexplorer.api.extending.changes import PassSource
    from irexplorer.api.inputs.parameters import ParameterSource
    from irexplorer.api.inputs.schedules import ScheduleSource
    from irexplorer.api.inputs.sources import ProgramSource
    from irexplorer.api.program import Program
    from irexplorer.frontends.importing import Request
    from irexplorer.frontends.importing.request import DynamicAxes
    from irexplorer.ir import Module
    from irexplorer.notebook.explorer import Explorer
    from irexplorer.trace import Trace

ArrayT = TypeVar("ArrayT")

# Before any of the compiler is imported, so that the cache can tell if its files change afterwards.
own_code.remember_files()


def compile(
    source: ProgramSource,
    *example_args: object,
    kwargs: Mapping[str, object] | None = None,
    dynamic: DynamicAxes | None = None,
    target: str = "cpu",
    devices: Mapping[str, str] | None = None,
    cpu: str = "host",
    cache: bool = True,
    schedule: ScheduleSource | None = None,
    pipeline: Sequence[Change] | None = None,
    parameters: ParameterSource | None = None,
) -> Program:
    """Compile a program and load it. Call the result, or any public function as its attribute.

    source:       a NumPy or JAX function, a PyTorch or ONNX model, MLIR text, a `Path`, what `%%mlir` binds,
                  or a step of a trace. A step, or its text, carries on from its place in the pipeline.
    example_args: for a function or a model, one for each argument. Of arrays, only shapes and dtypes matter.
    kwargs:       examples of the arguments that it takes by keyword, as in {"attention_mask": mask}.
    dynamic:      the axes whose sizes may change from call to call, as in {"x": {0: "batch"}}.
    target:       "cpu"; "vulkan", or "vulkan:1" for the second GPU; "vulkan,cpu" for the first that there is;
                  or "interpreter" to run the IR as it stands, with no passes.
    devices:      names for the devices that the program places work on, as in {"a": "cpu", "b": "vulkan"}.
    cpu:          the processor to compile for, such as "x86-64-v3".
    cache:        whether to look for this compilation in the cache on disk, and to keep it there.
    schedule:     a script in the transform dialect that says how to tile and vectorise the kernels: text,
                  a `Path`, or what `%%mlir` binds. `trace.schedule()` gives the default one, to edit.
    pipeline:     changes to the passes, from `irexplorer.extend`: [after("input", my_rule), without("cse")].
    parameters:   data for the weights that the program names: a dict of arrays, or a .safetensors or .npz
                  file. A step's text needs none while its trace is alive.
    """
    from irexplorer import forks

    with forks.postponed(), collector_paused():
        from irexplorer.api.compiling import compile_source

        def read() -> Module:
            return _read(source, _request(example_args, kwargs, dynamic), schedule, parameters)

        check_example_args(source, example_args)
        options = Options(target, devices, cpu, changes_in(pipeline))
        is_as_given = schedule is None and dynamic is None and parameters is None
        program = compile_source(source if is_as_given else None, read, options, cache)
        origins.remember(program, source if parameters is None else None, schedule, dynamic)
        return program


def jit(
    function: Callable[..., Any] | None = None,
    /,
    *,
    dynamic: DynamicAxes | None = None,
    target: str = "cpu",
    devices: Mapping[str, str] | None = None,
    cpu: str = "host",
    cache: bool = True,
    schedule: ScheduleSource | None = None,
    pipeline: Sequence[Change] | None = None,
) -> Callable[..., Any]:
    """Make a function or a model compile itself whenever it is called with new shapes or dtypes.

    Write `@ix.jit`, or `@ix.jit(...)` with the options of `compile`. Arrays and numbers are traced. `None`,
    booleans and strings reach the function as they are, and each new value compiles it again.
    """
    from irexplorer.api.jitted import Jitted

    options = Options(target, devices, cpu, changes_in(pipeline))
    return (
        (lambda later: Jitted(later, options, cache, schedule, dynamic))
        if function is None
        else Jitted(function, options, cache, schedule, dynamic)
    )


def transfer(array: ArrayT, device: str) -> ArrayT:
    """The same array, on the device that `devices={...}` gives this name. Work that uses it goes on there.

    Outside a traced function it returns its argument, so the function still runs on NumPy arrays.
    """
    from irexplorer.frontends.numpy import placement

    return placement.transfer(array, device)


def trace(
    source: ProgramSource,
    *example_args: object,
    passes: PassSource | Sequence[PassSource] | None = None,
    kwargs: Mapping[str, object] | None = None,
    dynamic: DynamicAxes | None = None,
    target: str = "cpu",
    devices: Mapping[str, str] | None = None,
    cpu: str = "host",
    cache: bool = True,
    schedule: ScheduleSource | None = None,
    pipeline: Sequence[Change] | None = None,
    parameters: ParameterSource | None = None,
) -> ProgramTrace:
    """Compile a program and keep every step: `trace[0]` is the input, `trace["cse"]` that pass's first run.

    `passes`, such as "inline, canonicalize", runs those in place of the whole pipeline. The other arguments
    are those of `compile`, but the passes always run, whatever `cache` says. If one fails, the error's
    `trace` holds the steps before it.
    """
    from irexplorer import forks

    with forks.postponed():
        from irexplorer.api.exploring.tracing import record
        from irexplorer.api.inputs.sources import flat_examples

        check_example_args(source, example_args)
        options = Options(target, devices, cpu, changes_in(pipeline))
        request = _request(example_args, kwargs, dynamic)
        module = _read(source, request, schedule, parameters)
        return record(module, options, passes, flat_examples(module, request))


def _request(
    examples: tuple[object, ...], keywords: Mapping[str, object] | None, dynamic: DynamicAxes | None
) -> Request:
    from irexplorer.frontends.importing import Request

    return Request(examples, {} if keywords is None else keywords, {} if dynamic is None else dynamic)


def _read(
    source: ProgramSource,
    request: Request,
    schedule: ScheduleSource | None,
    parameters: ParameterSource | None,
) -> Module:
    from irexplorer.api.inputs import schedules, sources
    from irexplorer.api.inputs.parameters import with_parameters

    return schedules.with_schedule(with_parameters(sources.load(source, request), parameters), schedule)


def load(path: str | os.PathLike[str]) -> Any:
    """Open what `program.save("f.irx")` or `trace.save("t.irxtrace")` wrote, in any release up to this.

    A program is machine code, and loading it runs its initializers, so load only programs that you trust.
    Opening a trace runs nothing from the file. If a pass had failed, the trace's `error` says how.
    """
    from irexplorer import forks

    with forks.postponed():
        from irexplorer.api.storage.loading import load_file

        return load_file(path)


def open_dump(path: str | os.PathLike[str]) -> OpenedDump:
    """Open what a compiler built on MLIR printed for `--mlir-print-ir-after-all` or the like, as a trace.

    `path` is a file, gzipped or not, or the folder of `--mlir-print-ir-tree-dir`. Steps are read when they
    are asked for. `skipped` says what was left out, such as log lines or a last step that is cut off.
    """
    from irexplorer.api.exploring import dumps

    return dumps.open_dump(path)


def compare(first: Trace | str | os.PathLike[str], second: Trace | str | os.PathLike[str]) -> Comparison:
    """Two traces side by side, aligned by pass. A notebook shows a widget, and `print` a summary.

    Each may also be the path of a saved trace or of a dump. The result has `parting`, the two steps at which
    they first differ; `diff(step)`; and `time(*arguments)`, which measures both programs.
    """
    from irexplorer.api.exploring.comparing import Comparison, as_trace

    return Comparison(as_trace(first), as_trace(second))


def explore(
    source: ProgramSource | Trace | Comparison,
    *example_args: object,
    step: int | str | None = None,
    tab: str = "graph",
    **options: Any,
) -> Explorer:
    """A widget that steps through a trace, or through the compilation of a source with `trace`'s options.

    A path may also be that of a saved trace or of a dump. If a pass fails, the widget shows the steps
    before it. It opens on `step`, a number or a pass's name, and on `tab`: "graph", "text", "source", "llvm",
    "assembly", "spirv", "schedule", "memory" or "timeline".
    """
    from irexplorer.api.exploring import dumps
    from irexplorer.api.exploring.comparing import Comparison
    from irexplorer.api.exploring.tracing import PassFailed
    from irexplorer.api.storage.loading import load_trace, names_saved_file
    from irexplorer.errors import Error
    from irexplorer.notebook.explorer import Explorer
    from irexplorer.trace import Step, Trace
    from irexplorer.trace.bisection.finding import Finding

    if isinstance(source, Finding) and step is None and not options:
        return Explorer._of_finding(source, tab)
    if isinstance(source, Step):
        step = source.index if step is None else step
        source = source.trace
    if names_saved_file(source):
        source = load_trace(source)
    elif dumps.names_dump(source):
        source = dumps.open_dump(source)
    if not isinstance(source, Trace | Comparison):
        try:
            source = trace(source, *example_args, **options)
        except PassFailed as failure:
            # The step asked for may never have come.
            return Explorer(failure.trace, None, tab)
    elif options:
        raise Error(f"'{next(iter(options))}' cannot change a finished trace", remedy="pass it to ix.trace")
    return Explorer(source, step, tab)
