"""Who dispatches each kernel, and so what the host may promise it about its buffers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from irexplorer.dialects import hal, stream, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Module, SymbolRef, Value, i32


def dispatch_sites(module: Module) -> dict[SymbolRef, list[stream.CmdDispatch]]:
    """The dispatches that name each export."""
    sites = defaultdict(list)
    for site in module.walk(stream.CmdDispatch):
        for entry_point in site.entry_points:
            sites[entry_point].append(site)
    return sites


def derive_layout(kernel: FunctionLike, sites: Sequence[stream.CmdDispatch]) -> hal.PipelineLayout:
    """The layout that suits every site. A binding is read-only only if no site writes to it."""
    types = kernel.function_type.inputs
    for type_ in types:
        if type_ not in (i32, stream.BINDING):
            raise kernel.error(f"a kernel can take only i32 and {stream.BINDING}, not {type_}")
    constants, bindings = types.count(i32), types.count(stream.BINDING)
    for site in sites:
        if (len(site.scalars), len(site.resources)) != (constants, bindings):
            raise site.error(f"{kernel.reference} takes {constants} scalars and {bindings} bindings")
    return hal.PipelineLayout(constants, tuple(_binding(sites, position) for position in range(bindings)))


def _binding(sites: Sequence[stream.CmdDispatch], position: int) -> hal.PipelineBinding:
    return hal.PipelineBinding(
        read_only=bool(sites) and all(site.accesses[position] == stream.Access.READ for site in sites),
        indirect=any(_may_change(site.resources[position]) for site in sites),
    )


def _may_change(captured: Value) -> bool:
    """Whether commands that are run again may find another buffer here."""
    execute = captured.block.parent
    assert isinstance(execute, stream.CmdExecute)
    resource = execute.resources[captured.index]
    is_fixed = isinstance(resource.producer, util.GlobalLoad) and resource.producer.immutable
    return not (execute.once or is_fixed or resource.constant is not None)
