"""Finding the sequence for a module or a kernel, and running it so that a failure changes nothing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Final

from irexplorer.backends.allocations import check_buffers_fit
from irexplorer.dialects import func, hal, linalg, scf, transform
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.ir import UNIT, Diagnostic, Module, Op, clone
from irexplorer.ir.observer import Observer, observed_by
from irexplorer.passes import codegen
from irexplorer.passes.transform import SCRIPTED, drop_schedule, legality, schedules_in
from irexplorer.passes.transform.effects import TransformFailed
from irexplorer.passes.transform.handles import describe
from irexplorer.passes.transform.interpreter import Interpreter, on_a_copy
from irexplorer.passes.transform.tiles import lower_to_loops
from irexplorer.rewrite.journal import active_journal

MAIN: Final = "__transform_main"
Sequences = Mapping[str, transform.NamedSequence]


def sequences_in(module: Op) -> Sequences:
    """Copies, so that no transform can change or erase the script that is running."""
    with observed_by(None):
        library = Module.empty()
        for holder in schedules_in(module):
            for sequence in holder.walk(transform.NamedSequence):
                named_copy(sequence).place(library.body.entry)
    return {op.sym_name: op for op in library.walk(transform.NamedSequence)}


def named_copy(op: Op) -> Op:
    """A clone whose handles keep their names, by which errors and the explorer call them."""
    copies: dict[object, object] = {}
    copy = clone(op, copies)
    for old, new in copies.items():
        if name := getattr(old, "name", None):
            new.name = name  # type: ignore[attr-defined]
    return copy


def run_on_module(module: Module, entry_point: str) -> None:
    sequences = sequences_in(module)
    if entry_point not in sequences:
        raise module.error(
            f"there is no transform.named_sequence @{entry_point} to run",
            remedy=did_you_mean(entry_point, sequences)
            or "put one in a nested `module attributes {transform.with_named_sequence}`",
        )
    sequence = sequences[entry_point]
    failure = on_a_copy(module, lambda copy: Interpreter(sequence, copy, is_rehearsal=True).run())
    _unless(failure, Interpreter(sequence, module).run)


def _unless(failure: Error | None, run: Callable[[], None]) -> None:
    """A trace keeps the payload as it was before each transform, so there the script runs until it fails."""
    if failure is None or active_journal():
        run()
    if failure:
        raise failure


def kernels_in(module: Op) -> Iterator[tuple[func.Func, list[str]]]:
    """Each kernel, and the names of the sequences that would be for it, the most specific first."""
    for executable in (op for op in module.children() if isinstance(op, hal.Executable)):
        for variant in executable.walk(hal.ExecutableVariant):
            for export in variant.exports:
                if isinstance(function := export.function, func.Func):
                    name = export.sym_name
                    yield function, [f"{name}.{variant.sym_name}", name, executable.sym_name, MAIN]


def run_on_kernels(module: Module) -> None:
    sequences, kernels = sequences_in(module), list(kernels_in(module))
    _check_all_used(sequences, [names for _, names in kernels])
    chosen = {
        function: sequences[name]
        for function, names in kernels
        if (name := next(filter(sequences.__contains__, names), None))
    }
    failure = next(filter(None, (_rehearse(each, function) for function, each in chosen.items())), None)

    def run() -> None:
        drop_schedule(module)
        for function in chosen:
            function.set_attribute(SCRIPTED, UNIT)
        if journal := active_journal():
            journal.split_off(drop_schedule, 0.0, {})
        for function, sequence in chosen.items():
            Interpreter(sequence, function).run()

    _unless(failure, run)


def entry_points(sequences: Sequences) -> list[str]:
    """The names of the sequences that no other includes."""
    included = {op.callee.leaf for each in sequences.values() for op in each.walk(transform.Include)}
    return [name for name in sequences if name not in included]


def _check_all_used(sequences: Sequences, kernels: list[list[str]]) -> None:
    """A misspelt name must not mean the default schedule in silence."""
    known = {name for names in kernels for name in names}
    for name in entry_points(sequences):
        if name not in known | {MAIN}:
            listed = ", ".join(f"@{names[1]}" for names in kernels[:6]) or "none"
            raise sequences[name].error(
                f"there is no kernel named @{name}, and no sequence includes it",
                cause=f"this program's kernels are {listed}{', ...' if len(kernels) > 6 else ''}",
                remedy=did_you_mean(name, known) or f"name it after a kernel, or @{MAIN} to run it on each",
            )


def finish(function: func.Func) -> None:
    """A script may also just attach a `lowering_config`, and leave the work to the usual passes."""
    function.set_attribute(SCRIPTED, None)
    if not any("lowering_config" in op.attributes for op in function.walk(linalg.Structured)):
        lower_to_loops(function)
    elif any("mapping" in loop.attributes for loop in function.walk(scf.Loop)):
        raise function.error(
            "it both maps loops and attaches a lowering_config, whose levels map loops of their own",
            remedy="do one or the other",
        )


class _Blame(Observer):
    """Remembers which transform each op stems from, even after later passes have replaced it."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self.culprits: dict[int | None, tuple[Op, str]] = {}

    def op_derived(self, op: Op, origin: Op) -> None:
        step, known = self._interpreter.current, self.culprits.get(origin.id)
        # A buffer is the doing of the transform that asked for it, not of one that reshaped or lowered it.
        if known and (step is None or origin.name == "tensor.empty" or isinstance(step, _LOWERINGS)):
            self.culprits[op.id] = known
        elif step is not None:
            self.culprits[op.id] = step, describe(origin)


_LOWERINGS: Final = (transform.OneShotBufferize, transform.IreeBufferize, transform.Unroll, transform.Peel)


def alone(kernel: func.Func) -> tuple[Module, func.Func]:
    """A module with a copy of just this kernel's variant, and the kernel in it."""
    executable, variant = kernel.enclosing(hal.Executable), kernel.enclosing(hal.ExecutableVariant)
    assert executable is not None
    assert variant is not None
    module, copy = Module.empty(), clone(executable)
    copy.place(module.body.entry)
    for other in copy.variants:
        if other.sym_name != variant.sym_name:
            other.erase()
    return module, next(each for each in copy.walk(func.Func) if each.sym_name == kernel.sym_name)


def _rehearse(sequence: transform.NamedSequence, kernel: func.Func) -> Error | None:
    with observed_by(None):
        try:
            generate_code(sequence, *alone(kernel))
        except Error as error:
            return error
    return None


def generate_code(sequence: transform.NamedSequence, module: Module, kernel: func.Func) -> None:
    """Take a kernel through its script and all of code generation, where its buffers get their sizes."""
    interpreter = Interpreter(sequence, kernel, is_rehearsal=True)
    blame = _Blame(interpreter)
    with observed_by(blame):
        interpreter.run()
        try:
            with own_faults_reported(f"generating the code of @{kernel.sym_name}"):
                legality.check_workgroups(kernel)
                legality.check_threads(kernel)
                finish(kernel)
                for step in codegen.TARGET_STEPS:
                    step.run(module)
                check_buffers_fit(kernel)
        except Diagnostic as error:
            if culprit := blame.culprits.get(error.op):
                raise TransformFailed(*culprit, error) from error
            message = f"this script does not suit @{kernel.sym_name}: {error.message}"
            raise sequence.error(message, cause=error.cause, remedy=error.remedy) from error
