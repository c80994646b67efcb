"""Turns a graph of `torch.compile` into a module, and calls the program as PyTorch would call the graph.

Such a graph is flat and writes to nothing. Weights are among its arguments, and so are symbolic sizes.
A tensor crosses with its axes in the order in which they lie in memory, so a transposed one is not copied,
and each result has the strides that PyTorch expects.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from irexplorer import ir
from irexplorer.frontends import sizes
from irexplorer.frontends.torch import randomness
from irexplorer.frontends.torch.building import AtenBuilder, as_numpy, as_tensor, undoing
from irexplorer.frontends.torch.strides import memory_order
from irexplorer.frontends.torch.symbols import SYMBOLIC, expression_of
from irexplorer.frontends.torch.walking import Walker
from irexplorer.ir import Value


class FlatGraph:
    def __init__(self, graph_module: Any) -> None:
        self._graph_module = graph_module
        self._placeholders = graph_module.graph.find_nodes(op="placeholder")
        self._inputs = [node.meta.get("val") for node in self._placeholders]
        outputs = graph_module.graph.output_node().args[0]
        self._outputs = [each.meta["val"] if isinstance(each, torch.fx.Node) else each for each in outputs]
        self._is_random = randomness.is_used_by(graph_module)

    def as_module(self) -> ir.Module:
        build = AtenBuilder()
        for example in filter(torch.is_tensor, self._inputs):
            for size in filter(build.symbols.is_new, example.shape):
                build.symbols.bound[expression_of(size)] = sizes.symbol(
                    str(size), least=int(size.node.has_hint())
                )
        arguments = [
            build.input(node.name, example, _order(example)) if _is_traced(example) else example
            for node, example in zip(self._placeholders, self._inputs, strict=True)
        ]
        build.seed = build.argument("seed", (), np.int64) if self._is_random else None
        outputs = zip(Walker(build).walk(self._graph_module, arguments), self._outputs, strict=True)
        return build.finish(
            [
                build.transpose(output, _order(like))
                if isinstance(output, Value)
                else build.size_value(output)
                for output, like in outputs
                if _is_traced(like)
            ]
        )

    def caller(self, program: Callable[..., Any]) -> Callable[[list[Any]], list[Any]]:
        """A function from the graph's inputs to its outputs."""
        senders = [(place, _sender(like)) for place, like in enumerate(self._inputs) if _is_traced(like)]
        receivers = [(place, _receiver(like)) for place, like in enumerate(self._outputs) if _is_traced(like)]
        fixed, is_random = [None if _is_traced(each) else each for each in self._outputs], self._is_random

        def call(inputs: list[Any]) -> list[Any]:
            arguments = [send(inputs[place]) for place, send in senders]
            if is_random:  # From PyTorch's generator, so that `torch.manual_seed` repeats a run.
                arguments.append(torch.randint(2**62, ()).numpy())
            results, outputs = program(*arguments), list(fixed)
            results = [results] if len(receivers) == 1 else results or ()
            for (place, receive), result in zip(receivers, results, strict=True):
                outputs[place] = receive(np.asarray(result))
            return outputs

        return call


def _is_traced(example: object) -> bool:
    return isinstance(example, (torch.Tensor, *SYMBOLIC))


def _order(example: Any) -> Sequence[int]:
    return memory_order(example) if torch.is_tensor(example) else ()


def _sender(like: Any) -> Callable[[Any], object]:
    order = _order(like)
    return (lambda tensor: as_numpy(tensor).transpose(order)) if torch.is_tensor(like) else np.array


def _receiver(like: Any) -> Callable[[Any], object]:
    if not torch.is_tensor(like):
        return lambda array: array.item()
    order, device = undoing(_order(like)), like.device
    return lambda array: as_tensor(array.transpose(order)).to(device)
