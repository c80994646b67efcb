"""Replace the dispatch regions that need no kernel: those that only fill a tensor, or make no element at all.

    %y = dispatch.region { fill(0.0, empty) }    ==>    %y = tensor.splat 0.0

Every device can fill memory by itself, so there is one kernel less to compile. The stream phase can also see
what a splat is, and will fill new memory rather than copy one.
"""

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import flow, linalg, tensor
from irexplorer.ir import Builder, ComplexType, Module, is_pure
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("irexplorer-flow-drop-trivial-regions")
def drop_trivial_regions(module: Module) -> None:
    for function in host_code(module):
        apply_rules(function, [drop_empty_region, fill_without_kernel], erase_dead=False)


@rule
def drop_empty_region(op: flow.DispatchRegion, build: Builder) -> Outcome:
    """It takes no kernel to make tensors that have no elements."""
    if not all(0 in type_.shape for type_ in op.result_types) or not is_pure(op):
        return Declined("the region has elements to compute")
    return [build(tensor.Empty(op.sizes_of(result), result.type)) for result in op.results]


@rule
def fill_without_kernel(op: flow.DispatchRegion, build: Builder) -> Outcome:
    """A tensor of one value that the host already has is a splat."""
    fill = op.body.entry.terminator.operands[0].producer if len(op.results) == 1 else None
    if not isinstance(fill, linalg.Fill) or not is_pure(op):
        return Declined("the region does more than fill a tensor")
    value, type_ = fill.inputs[0], op.result.type
    if value.type is not type_.element or isinstance(value.type, ComplexType):
        return Declined("a device cannot fill a {} with a {} by itself", type_, value.type)
    if value.producer and op.contains(value):
        if value.constant is None:
            return Declined("the value is computed in the region")
        value = build.clone(value.producer).result
    return build(tensor.Splat(value, op.dims, type_))
