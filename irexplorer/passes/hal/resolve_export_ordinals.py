"""Replace the name of each dispatched kernel by its number.

    hal.executable.export.ordinal target(@k::@cpu::@f)    ==>    arith.constant 0 : index

A loaded executable is a table of kernels, so a dispatch finds its own with no search.
"""

from irexplorer.dialects import arith, hal
from irexplorer.ir import Builder, Module, Symbols, Value
from irexplorer.passes.hal.host_code import Conversion, host_ops
from irexplorer.rewrite import module_pass

converts = Conversion[Symbols]()


@module_pass("iree-hal-resolve-export-ordinals")
def resolve_export_ordinals(module: Module) -> None:
    converts.apply(host_ops(module), Symbols())


@converts
def use_ordinal(op: hal.ExportOrdinal, build: Builder, symbols: Symbols) -> list[Value]:
    """An export's ordinal is known at compile time."""
    export = symbols.require(op, op.target, hal.ExecutableExport, "export")
    if export.ordinal is None:
        raise export.error(f"{export.reference} has no ordinal", remedy="give it one, as in ordinal(0)")
    return [arith.constant(build, export.ordinal)]
