"""From a module to machine code."""

from __future__ import annotations

from dataclasses import replace

from irexplorer.api.options import Options
from irexplorer.api.program import Program, load_program
from irexplorer.api.storage.saved_programs import Compiled
from irexplorer.backends.llvm.host import compile_host, host_cpu
from irexplorer.collector import count_imports_as_old
from irexplorer.dialects import hal, vm
from irexplorer.errors import own_faults_reported
from irexplorer.ir import Module
from irexplorer.ir.parameter import weights_in
from irexplorer.passes.preprocessing.verify_initialization_order import verify_initialization_order
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime.cpu import describe_cpu
from irexplorer.weights import check_supplied


def build(module: Module, options: Options) -> Program:
    """Take a module, in place, through the rest of the pipeline, and load it."""
    if options.target == "interpreter":
        from irexplorer.interpreter import InterpretedModule

        check_supplied(weights_in(module))
        with own_faults_reported("loading the program"):
            from irexplorer.passes.input.import_ml_program import import_ml_program

            import_ml_program(module)  # It adds public functions: the accessors of globals.
            verify_initialization_order(module)
            return Program(InterpretedModule(module))
    return load_program(lower(module, options))


def lower(module: Module, options: Options) -> Compiled:
    """Take a module, in place, through the rest of the pipeline."""
    check_supplied(weights_in(module))
    steps = options.steps(module)
    count_imports_as_old()
    run_pipeline(module, steps)
    return finish(module, options)


def finish(module: Module, options: Options, *, loaded_here: bool = True) -> Compiled:
    """Compile the host program of a vm module: for this machine, or for the kind that its kernels are for."""
    cpu = host_cpu()
    if not loaded_here:
        cpu = replace(cpu, target_triple=describe_cpu(options.cpu).target_triple)
    with own_faults_reported("compiling the host program"):
        return Compiled(compile_host(module, cpu), options, cpu.executable_format, _executables(module))


def _executables(module: Module) -> list[int]:
    """The positions, among the read-only data, of the binaries that devices are asked to load."""
    loads = [call for call in module.walk(vm.Call) if call.callee.leaf == hal.ExecutableCreate.name]
    sources = [value.owner for call in loads for value in call.arguments]
    names = {source.rodata.leaf for source in sources if isinstance(source, vm.RodataRef)}
    rodata = [op for op in module.children() if isinstance(op, vm.Rodata)]
    return [position for position, op in enumerate(rodata) if op.sym_name in names]
