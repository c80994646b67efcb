"""Compile a vm module into a program that the runtime can load.

The host program only calls the runtime and does a little arithmetic, so LLVM does not optimise it:
that would take longer than all its calls ever will. It is compiled for the plainest processor of
this architecture. Read-only data never passes through LLVM; the code finds it in a table.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from irexplorer.analysis.device_queries import device_patterns
from irexplorer.analysis.weight_uses import read_after_loading
from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.host_functions import Layout, translate_function
from irexplorer.dialects import hal, vm
from irexplorer.ir import Module, Parameter, ScalarType
from irexplorer.runtime import ProgramImage, Signature, drivers
from irexplorer.runtime.calling.reflection import signature_of
from irexplorer.runtime.cpu import Cpu, describe_cpu
from irexplorer.runtime.module import WeightUse


def compile_host(module: Module, cpu: Cpu | None = None) -> ProgramImage:
    """The loadable form of a module that has been through the whole pipeline, by default for `host_cpu`."""
    layout = Layout(module)
    functions = [op for op in module.children() if isinstance(op, vm.Func) and op.body.blocks]
    exported = {op.function.leaf for op in module.children() if isinstance(op, vm.Export)}
    variables = [op for op in module.children() if isinstance(op, vm.Global)]
    rodata = [op for op in module.children() if isinstance(op, vm.Rodata)]
    called = [op for op in functions if op.sym_name not in (vm.INITIALIZER_NAME, vm.DEINITIALIZER_NAME)]
    # The runtime is spared a call to a function that only returns.
    busy = [op.sym_name for op in functions if not isinstance(op.body.entry.first, vm.Return)]
    special = {name: layout.symbols[name] for name in busy if name in exported}
    return ProgramImage(
        host_code=toolchain.object_file(translate_host(module), cpu or host_cpu(), optimize=False),
        exports={layout.symbols[op.sym_name]: _signature(op) for op in functions if op.is_public},
        initializer=special.get(vm.INITIALIZER_NAME),
        deinitializer=special.get(vm.DEINITIALIZER_NAME),
        rodata=[np.empty(0, np.uint8) if isinstance(op.value, Parameter) else op.contents for op in rodata],
        weights=_weight_uses(module, rodata),
        global_is_reference=[isinstance(op.type, vm.CountedType) for op in variables],
        stateful=any(function.walk(vm.GlobalStore) for function in called),
        device_patterns=device_patterns(module),
        device_globals=[number for number, op in enumerate(variables) if op.type == vm.RefType(hal.DEVICE)],
    )


def translate_host(module: Module) -> str:
    """The host program as LLVM IR. It is compiled for `host_cpu`, without optimisation."""
    for op in module.children():
        pending = isinstance(op, vm.Initializer) or (
            isinstance(op, vm.Global) and op.initial_value is not None
        )
        if op.dialect != "vm" or pending:
            raise op.error(
                f"{op.name} has not been through the whole pipeline", remedy="run the vm phase first"
            )
    layout = Layout(module)
    declarations: dict[str, str] = {}
    functions = [op for op in module.children() if isinstance(op, vm.Func) and op.body.blocks]
    definitions = [translate_function(function, layout, declarations) for function in functions]
    return "\n".join([*definitions, *declarations.values(), ""])


def host_cpu() -> Cpu:
    """The processor that host programs are compiled for."""
    return describe_cpu("generic")


def _weight_uses(module: Module, rodata: Sequence[vm.Rodata]) -> list[WeightUse]:
    held = [(at, op.sym_name, op.value) for at, op in enumerate(rodata) if isinstance(op.value, Parameter)]
    if not held:
        return []
    is_for_gpus = {drivers.wants_vulkan([pattern]) for pattern in device_patterns(module)} == {True}
    kept = read_after_loading(module, copied_to_devices=is_for_gpus)
    return [WeightUse(position, parameter.weight, name in kept) for position, name, parameter in held]


def _signature(function: vm.Func) -> Signature:
    """The runtime passes each argument as the signature says, so the function's own type must agree."""
    signature, actual = signature_of(function), function.function_type
    for declared, types in ((signature.parameters, actual.inputs), (signature.results, actual.results)):
        if [each.shape is None for each in declared] != [isinstance(type_, ScalarType) for type_ in types]:
            raise function.error(f"the type of {function.reference} does not fit its signature {signature}")
    return signature
