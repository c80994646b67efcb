"""Has PyTorch write one op in terms of simpler ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any, NamedTuple

import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils import _pytree as pytree

from irexplorer.frontends.torch import writes
from irexplorer.frontends.torch.symbols import SYMBOLIC


class Parts(NamedTuple):
    module: Any
    inputs: Sequence[int]
    """Which leaves of the op's arguments the graph takes."""


def find(op: Any) -> list[Callable[..., Any]]:
    """The best first. An op that PyTorch runs as others gives ATen ops; its table often gives `prims`."""
    found = _OWN.get(op), op.decompose if op._can_decompose() else None, decomposition_table.get(op)
    return [each for each in found if each]


def decompose(op: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Parts | None:
    """The graph of an op's decomposition, for arguments that are tensors without data."""
    for decomposition in find(op):
        parts = _traced(decomposition, arguments, keywords)
        if parts and all(node.target is not op for node in parts.module.graph.nodes):
            return parts
    return None


def _traced(
    decomposition: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Parts | None:
    leaves, nesting = pytree.tree_flatten((arguments, keywords))
    places = [place for place, leaf in enumerate(leaves) if isinstance(leaf, (torch.Tensor, *SYMBOLIC))]

    def call(*traced: object) -> object:
        given = dict(zip(places, traced, strict=True))
        positional, named = nesting.unflatten([given.get(place, leaf) for place, leaf in enumerate(leaves)])
        # A graph's lists are immutable, and some decompositions write to theirs.
        positional = [list(each) if isinstance(each, list) else each for each in positional]
        results = decomposition(*positional, **named)
        if results is NotImplemented:
            raise NotImplementedError
        return tuple(results) if isinstance(results, tuple | list) else results

    inputs = [leaves[place] for place in places]
    mode = detect_fake_mode(inputs) or torch._subclasses.FakeTensorMode()
    fresh_symbols = mode.shape_env.ignore_fresh_unbacked_symbols() if mode.shape_env else nullcontext()
    with mode, fresh_symbols, enable_python_dispatcher(), torch.no_grad(), without_onednn():
        try:
            # The tracer tells inputs apart by identity, and an op may take one tensor twice.
            inputs = [each.detach() if torch.is_tensor(each) else each for each in inputs]
            module = make_fx(call)(*inputs)
            if writes.are_seen_elsewhere(module):
                module = make_fx(torch.func.functionalize(module))(*inputs)
        except Exception:  # A decomposition may cover only some arguments, and refuse the rest in any way.
            return None
    return Parts(module, places)


def without_onednn() -> Any:
    """With oneDNN on, a recurrent layer would become one opaque op of that library."""
    return torch.backends.mkldnn.flags(
        enabled=False, deterministic=None, allow_tf32=None, fp32_precision=None
    )


def _attention_backward(
    gradient: Any,
    query: Any,
    key: Any,
    value: Any,
    result: Any,
    log_sum: Any,
    dropout: float,
    causal: bool,
    attn_mask: Any = None,
    scale: float | None = None,
) -> tuple[Any, Any, Any]:
    """It computes the weights again, so the forward op need not keep anything."""
    scale = 1 / math.sqrt(query.shape[-1]) if scale is None else scale
    heads, group = key.shape[1], query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scores = query @ key.mT * scale + (0 if attn_mask is None else attn_mask)
    if causal:
        scores = scores.masked_fill(torch.ones_like(scores, dtype=torch.bool).triu(1), -math.inf)
    weights = torch.ops.aten._safe_softmax(scores, -1)
    for_scores = weights * (gradient @ value.mT - (gradient * result).sum(-1, keepdim=True)) * scale
    for_key, for_value = (
        each.unflatten(1, (heads, group)).sum(2) for each in (for_scores.mT @ query, weights.mT @ gradient)
    )
    return for_scores @ key, for_key, for_value


def _gradients(forward: Callable[..., Any], gradient: Any, *inputs: Any) -> Any:
    """A backward op, by autograd through the forward one in simpler terms."""
    with torch.enable_grad():
        inputs = tuple(each.detach().requires_grad_() for each in inputs)
        return torch.autograd.grad(forward(*inputs), inputs, gradient, materialize_grads=True)


def _grid_sample_backward(gradient: Any, x: Any, grid: Any, *options: Any) -> Any:
    forward = decomposition_table[torch.ops.aten.grid_sampler_2d.default]
    return _gradients(lambda *inputs: forward(*inputs, *options[:3]), gradient, x, grid)


def _edge_padding_backward(gradient: Any, x: Any, amounts: Sequence[int]) -> Any:
    for axis, before in enumerate(amounts[::2], 1):
        places = (torch.arange(gradient.shape[-axis]) - before).clamp(0, x.shape[-axis] - 1)
        shape = [*gradient.shape[: x.ndim - axis], *x.shape[-axis:]]
        gradient = gradient.new_zeros(shape).index_add(-axis, places, gradient)
    return gradient


def _weight_norm_backward(gradient: Any, direction: Any, length: Any, _: Any, dim: int) -> Any:
    return _gradients(lambda v, g: v * g / torch.norm_except_dim(v, 2, dim), gradient, direction, length)


def _distances_backward(gradient: Any, x: Any, y: Any, order: float, _: Any) -> Any:
    x = x.expand(*gradient.shape[:-2], -1, -1)
    return _gradients(lambda x: (x.unsqueeze(-2) - y.unsqueeze(-3)).norm(order, -1), gradient, x)[0]


def _masked_scatter_backward(gradient: Any, mask: Any, shape: Sequence[int]) -> Any:
    mask = mask.expand_as(gradient).flatten()
    places = torch.where(mask, mask.cumsum(0) - 1, count := math.prod(shape))
    return gradient.new_zeros(count + 1).index_put([places], gradient.flatten())[:count].reshape(shape)


def _bilinear(x: Any, y: Any, weight: Any, bias: Any = None) -> Any:
    product = torch.einsum("...i,oij,...j->...o", x, weight, y)
    return product if bias is None else product + bias


def _index_reduce(x: Any, dim: int, indices: Any, source: Any, reduce: str, include_self: bool = True) -> Any:
    shape = [-1 if axis == dim % source.ndim else 1 for axis in range(source.ndim)]
    places = indices.long().reshape(shape).expand_as(source)
    return x.scatter_reduce(dim, places, source, reduce, include_self=include_self)


def _take(x: Any, indices: Any) -> Any:
    return x.flatten()[indices.flatten()].reshape(indices.shape)


_OWN: dict[Any, Callable[..., Any]] = {
    torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward.default: _attention_backward,
    torch.ops.aten._cdist_backward.default: _distances_backward,
    torch.ops.aten._weight_norm_interface_backward.default: _weight_norm_backward,
    torch.ops.aten.grid_sampler_2d_backward.default: _grid_sample_backward,
    torch.ops.aten.masked_scatter_backward.default: _masked_scatter_backward,
    torch.ops.aten.replication_pad1d_backward.default: _edge_padding_backward,
    torch.ops.aten.replication_pad2d_backward.default: _edge_padding_backward,
    torch.ops.aten.replication_pad3d_backward.default: _edge_padding_backward,
    torch.ops.aten.bilinear.default: _bilinear,
    torch.ops.aten.index_reduce.default: _index_reduce,
    torch.ops.aten.take.default: _take,
}
