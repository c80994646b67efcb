"""Name each kernel after the costliest thing that it does.

    @main_dispatch_3    ==>    @main_dispatch_3_matmul_128x512x784_f32

The name gives the kind of op, the trip count of each of its loops (`D` if dynamic) and the type that it
computes. It changes nothing else, but it is what profiles and assembly listings will show.
"""

import math
from collections import defaultdict

from irexplorer.analysis.junctions import host_code
from irexplorer.analysis.loop_nests import panel_widths, slides_window
from irexplorer.dialects import arith, flow, linalg, scf, tensor
from irexplorer.dialects.executables import ExportLike
from irexplorer.ir import DYNAMIC, Module, Op, SymbolRef
from irexplorer.rewrite import module_pass, rewriting

# A dynamic loop is taken to be about this long when ops are compared.
_ASSUMED_EXTENT = 128


@module_pass("iree-flow-annotate-dispatches")
def annotate_dispatches(module: Module) -> None:
    sites: dict[tuple[str, ...], list[flow.Dispatch]] = defaultdict(list)
    for function in host_code(module):
        for dispatch in function.walk(flow.Dispatch):
            sites[dispatch.entry_point.path].append(dispatch)
    for executable in module.children():
        if isinstance(executable, flow.Executable) and not executable.is_public:
            for export in executable.exports:
                # Any other name was chosen by someone, or by an earlier run of this pass.
                if export.sym_name == executable.sym_name:
                    with rewriting(rename, export):
                        rename(export, sites[executable.sym_name, export.sym_name])


def rename(export: ExportLike, sites: list[flow.Dispatch]) -> None:
    """Add a summary of the kernel to its name."""
    function = export.function
    if function and (summary := _summary(function)):
        export.sym_name = function.sym_name = f"{export.sym_name}_{summary}"
        for site in sites:
            site.entry_point = SymbolRef.to(site.entry_point.root, export.sym_name)


def _summary(function: Op) -> str | None:
    ops = function.regions[0].entry.ops
    main = max((op for op in ops if isinstance(op, linalg.Structured)), key=_cost, default=None)
    if main is not None:
        loops = "x".join("D" if extent == DYNAMIC else str(extent) for extent in main.extents)
        return "_".join(filter(None, [_kind(main), loops, str(main.outputs[0].type.element)]))
    for kind in (scf.For, scf.While, tensor.InsertSlice, tensor.ExtractSlice):
        if any(isinstance(op, kind) for op in ops):
            return "loop" if kind.name.startswith("scf") else kind.name.removeprefix("tensor.")
    return None


def _cost(op: linalg.Structured) -> tuple[int, int, int]:
    trips = math.prod(_ASSUMED_EXTENT if extent == DYNAMIC else extent for extent in op.extents)
    return trips, len(op.reduction_loops), len(op.scalar_body.ops)


def _kind(op: linalg.Structured) -> str:
    if not isinstance(op, linalg.Generic):
        return op.name.removeprefix("linalg.")
    body = op.scalar_body.ops[:-1]
    if op.reduction_loops:
        return _reduction_kind(op, body)
    if any(isinstance(inner, tensor.Extract) for inner in body):
        return "gather"
    if body or len(op.inputs) != 1:
        return "elementwise"
    if panel_widths(op):
        return "pack"
    source, target = op.maps[:2]
    if len(source.results) < len(target.results):
        return "broadcast"
    return "copy" if source == target else "transpose"


def _reduction_kind(op: linalg.Generic, body: list[Op]) -> str:
    multiplies = any(isinstance(inner, arith.MulF | arith.MulI) for inner in body)
    loops = [map_.dims for map_ in op.input_maps]
    if slides_window(op):
        return "conv" if multiplies else "pooling"
    if not multiplies or len(loops) != 2 or not (loops[0] - loops[1] and loops[1] - loops[0]):
        return "reduction"
    return "batch_matmul" if (loops[0] & loops[1]) - set(op.reduction_loops) else "matmul"
