"""Ops that write to a tensor in place.

In a traced graph, whatever reads the tensor after `y = x.relu_()` reads `y`. So the op may simply be `relu`,
unless the write shows elsewhere: in an input of the graph, or in another view of the same memory. Only then
must PyTorch rewrite the graph without writes, which takes about as long again as exporting it.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import torch
from torch.fx import Node

aten = torch.ops.aten

# In training these update their running statistics, though their schemas do not say so.
_NORMS = (aten.batch_norm.default, aten.native_batch_norm.default, aten.instance_norm.default)
# Nor do these say that they may give back their very argument.
_MAY_PASS_ON = (
    "dropout",
    "type_as",
    "einsum",
    "broadcast_tensors",
    "meshgrid",
    "atleast_",
    "unsafe_",
    "sum_to_size",
)


@cache
def without_writing(op: Any) -> Any:
    """The op that gives as a new tensor what this one writes to its first argument, or else the op itself."""
    namespace, _, name = op._schema.name.partition("::")
    if not (op._schema.is_mutable and name.endswith("_")):
        return op
    stem = f"__{name[3:]}" if name.startswith("__i") else name[:-1]
    for packet in (
        getattr(getattr(torch.ops, namespace), each, None) for each in (f"{stem}_functional", stem)
    ):
        for overload in packet.overloads() if packet else ():
            if _parameters(twin := getattr(packet, overload)) == _parameters(op):
                return twin
    return op


def _parameters(op: Any) -> list[tuple[str, str]]:
    return [(each.name, str(each.type)) for each in op._schema.arguments]


def updates_statistics(node: Node) -> bool:
    return node.target in _NORMS and bool(node.args[5]) and node.args[3] is not None


def are_seen_elsewhere(module: Any) -> bool:
    """Whether some write in a graph, or in one within it, cannot be replaced by `without_writing`."""
    graphs = (each.graph for each in module.modules() if isinstance(each, torch.fx.GraphModule))
    return any(map(_has_shared_write, graphs))


def _has_shared_write(graph: Any) -> bool:
    positions = {node: position for position, node in enumerate(graph.nodes)}
    views: dict[Node, list[Node]] = {}
    """For each node, all those so far that may share its memory."""
    for node, position in positions.items():
        views[node] = [node]
        if updates_statistics(node):
            return True
        if isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable:
            if without_writing(node.target) is node.target or not isinstance(node.args[0], Node):
                return True
            for view in views[node.args[0]] if node.target is not aten.detach_.default else ():
                if view.op != "call_function" or any(positions[user] > position for user in view.users):
                    return True
        if _may_be_view(node):
            shared = list(dict.fromkeys([node, *(view for each in _viewed(node) for view in views[each])]))
            views.update(dict.fromkeys(shared, shared))
    return False


def _may_be_view(node: Node) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload):
        return bool(node.op == "call_function")  # It takes one of several results, or runs another graph.
    schema = node.target._schema
    if schema.name == "aten::lift_fresh_copy":
        return False
    return any(each.alias_info for each in schema.returns) or any(
        name in schema.name for name in _MAY_PASS_ON
    )


def _viewed(node: Node) -> list[Node]:
    is_plain_view = isinstance(node.target, torch._ops.OpOverload) and isinstance(node.args[0], Node)
    return (
        [node.args[0]] if is_plain_view else [each for each in node.all_input_nodes if each.op != "get_attr"]
    )
