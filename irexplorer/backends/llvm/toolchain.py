"""Run LLVM: from IR as text to assembly or an object file.

Both come from the same steps, so the listing that a user reads is the code that runs.
Any number of threads may be in here at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm

from irexplorer import forks
from irexplorer.backends.llvm.emitter import FAILED_CHECK
from irexplorer.errors import Error
from irexplorer.runtime.cpu import Cpu
from irexplorer.runtime.linking.emission import emit_object

_idle_machines: dict[tuple[Cpu, bool], list[Any]] = {}


def assembly(source: str, cpu: Cpu, *, optimize: bool = True) -> str:
    """The machine code, as text."""
    with _prepared(source, cpu, optimize) as (module, machine):
        return str(machine.emit_assembly(module))


def object_file(source: str, cpu: Cpu, *, optimize: bool = True) -> bytes:
    """The machine code, ready for the runtime's linker."""
    with _prepared(source, cpu, optimize) as (module, machine):
        return emit_object(module, machine)


@contextmanager
def _prepared(source: str, cpu: Cpu, optimize: bool) -> Iterator[tuple[Any, Any]]:
    # A context never frees its types and constants, so each module gets one of its own.
    with (
        forks.postponed(may_be_helper=True),
        _machine(cpu, optimize) as machine,
        llvm.create_context() as context,
        _parse(source, context) as module,
    ):
        module.triple = cpu.target_triple
        module.data_layout = str(machine.target_data)
        if optimize:
            _optimize(module, machine, has_checks=f"\n{FAILED_CHECK}" in source)
        yield module, machine


def _parse(source: str, context: Any) -> Any:
    """Verify first: LLVM's later stages answer invalid IR by aborting the process."""
    try:
        module = llvm.parse_assembly(source, context)
    except RuntimeError as error:
        raise Error("the generated LLVM IR does not parse", cause=str(error).strip()) from None
    try:
        module.verify()
    except RuntimeError as error:
        module.close()
        raise Error("the generated LLVM IR is invalid", cause=str(error).strip()) from None
    return module


def _optimize(module: Any, machine: Any, *, has_checks: bool) -> None:
    """LLVM's standard pipeline is ten times as slow as tidying up, and pays only by removing checks."""
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    # Our own passes have vectorised and unrolled the code, where the user can watch.
    options.loop_vectorization = options.slp_vectorization = False
    options.loop_unrolling = options.loop_interleaving = False
    with llvm.create_pass_builder(machine, options) as builder:
        passes = builder.getModulePassManager() if has_checks else _tidying_passes()
        passes.run(module, builder)
        # llvmlite's own `close` picks the wrong base class's method, and so leaks the passes.
        llvm.NewPassManager._dispose(passes)
        passes.detach()


def _tidying_passes() -> Any:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # Small local buffers become registers.
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()  # A loop tests at its end, and so has one branch instead of two.
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    return passes


@contextmanager
def _machine(cpu: Cpu, optimize: bool) -> Iterator[Any]:
    """A target machine serves one thread at a time, and is slow to set up, so each is used again."""
    idle = _idle_machines.setdefault((cpu, optimize), [])
    try:
        machine = idle.pop()
    except IndexError:
        machine = _new_machine(cpu, optimize)
    try:
        yield machine
    finally:
        idle.append(machine)


def _new_machine(cpu: Cpu, optimize: bool) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        target = llvm.Target.from_triple(cpu.target_triple)
    except RuntimeError as error:
        raise Error(f"LLVM cannot compile for {cpu.target_triple}", cause=str(error).strip()) from None
    # LLVM takes a processor that it does not know for a 32-bit one, and then aborts.
    features = f"{cpu.cpu_features},+64bit".lstrip(",") if cpu.architecture == "x86_64" else cpu.cpu_features
    return target.create_target_machine(
        cpu.cpu, features, opt=2 if optimize else 0, reloc="pic", codemodel="small"
    )
