"""Give each of an executable's constants a place among those that its kernels are passed.

    hal.executable.constant.block -> (i32, i32) as ("a", "b")
    layout<constants = 3>                     ==>    layout<constants = 5>
    %b = hal.executable.constant.load "b"            %b = hal.interface.constant.load ordinal(4)

The runtime keeps what `hal.executable.create` was given, and passes it after each dispatch's own constants.
So the back ends and the drivers need no second way to hand a kernel a number.
Leaves alone: a kernel that reads none of them.
"""

from dataclasses import replace

from irexplorer.dialects import hal
from irexplorer.ir import Builder, Module, SymbolRef
from irexplorer.passes.hal.host_code import host_ops
from irexplorer.rewrite import module_pass, require_none, rewriting


@module_pass("irexplorer-hal-assign-constant-ordinals")
def assign_constant_ordinals(module: Module) -> None:
    for executable in [op for op in module.children() if isinstance(op, hal.Executable)]:
        for variant in executable.variants:
            if isinstance(variant, hal.ExecutableVariant) and variant.walk(hal.ExecutableConstantLoad):
                _check_creations(module, SymbolRef.to(executable.sym_name, variant.sym_name), variant)
                for export in variant.exports:
                    if export.function and export.function.walk(hal.ExecutableConstantLoad):
                        with rewriting(pass_executable_constants, export):
                            pass_executable_constants(export, hal.ExecutableConstantBlock.keys_of(variant))
                require_none(
                    variant,
                    lambda op: isinstance(op, hal.ExecutableConstantLoad),
                    cause="only an exported function is passed the executable's constants",
                )


def pass_executable_constants(export: hal.ExecutableExport, keys: list[str]) -> None:
    """Make room for the executable's constants after the dispatch's own, and read them from there."""
    assert export.function is not None
    old = export.layout
    export.layout = replace(old, constants=old.constants + len(keys))
    export.executable_constants = len(keys)
    for op in export.function.walk():
        if isinstance(op, hal.ExecutableConstantLoad):
            ordinal = old.constants + op.position_in(keys)
            op.replace_with([Builder.before(op)(hal.InterfaceConstantLoad(export.layout, ordinal))])
        elif op.attributes.get("layout") == old:
            op.set_attribute("layout", export.layout)


def _check_creations(module: Module, reference: SymbolRef, variant: hal.ExecutableVariant) -> None:
    """Host code that loads a variant by itself must pass all that the kernels will read."""
    keys = hal.ExecutableConstantBlock.keys_of(variant)
    for op in host_ops(module):
        if isinstance(op, hal.ExecutableCreate) and op.target == reference and len(op.constants) != len(keys):
            raise op.error(
                f"{reference} is given {len(op.constants)} constants, and not {len(keys)}",
                remedy=f"pass one for each of: {', '.join(keys)}",
            )
