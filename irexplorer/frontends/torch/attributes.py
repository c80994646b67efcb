"""What a model assigns to its own attributes as it runs, which `torch.export` would forget.

A new value for a buffer becomes a write to that buffer. Any other tensor that is kept for the next call is
refused, since every call would be like the first. Many models only keep one to look at, or one that is the
same each time. To tell which, a model that has kept any is traced through two calls.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Final

import torch
from torch.fx import Node
from torch.fx.experimental.proxy_tensor import get_proxy_mode, get_proxy_slot
from torch.utils import _pytree as pytree

from irexplorer import ir
from irexplorer.frontends.origins import Origins
from irexplorer.frontends.torch import stacks

_STANDARD: Final = frozenset(vars(torch.nn.Module()))
_READ_NO_ELEMENTS: Final = ("aten.sym_", "aten.new_", "_like.")


@contextmanager
def restored(holder: Any) -> Iterator[None]:
    """PyTorch puts back the attributes that a model had, but leaves its stand-in tensors in new ones."""
    before = [(module, set(vars(module)), dict(module._buffers)) for module in holder.modules()]
    try:
        yield
    finally:
        for module, names, buffers in before:
            for name in vars(module).keys() - names:
                del vars(module)[name]
            module._buffers.clear()
            module._buffers.update(buffers)


class Attributes:
    """Make one while tracing, before the model is called on these inputs."""

    def __init__(self, holder: Any, inputs: Sequence[Any]) -> None:
        self._holder, self._inputs = holder, inputs
        self._buffers = {module: dict(module._buffers) for module in holder.modules()}

    def write_buffers(self, results: Sequence[Any]) -> tuple[Any, ...]:
        """Give the results again, since one may be a buffer as it was."""
        writes = []
        for module, buffers in self._buffers.items():
            for name, old in buffers.items():
                if (new := module._buffers.get(name)) is not old and _are_alike(old, new):
                    module._buffers[name] = old
                    writes.append((old, new.clone()))
        results = [each.clone() if writes and torch.is_tensor(each) else each for each in results]
        for buffer, value in writes:
            buffer.copy_(value)
        return tuple(results)

    def kept(self) -> dict[Node, str]:
        """The inputs and results of ops that attributes now hold, with the name of each attribute."""
        given = set(map(_node_of, self._inputs))
        return {
            node: f"{path}.{name}".lstrip(".")
            for path, module in self._holder.named_modules()
            for name, value in self._unfollowed(module).items()
            for leaf in pytree.tree_leaves(value)
            if (node := _node_of(leaf)) and (node.op == "call_function" or node in given)
        }

    def check_two_calls(self, call: Callable[[Sequence[Any]], object]) -> None:
        """The second must not read what the first has made of its inputs, nor carry anything further."""
        call(self._inputs)
        self.write_buffers(())
        kept, next_inputs = self.kept(), [each.clone() for each in self._inputs]
        users = {node: set(node.users) for node in kept}
        returned = set(map(_node_of, pytree.tree_leaves(call(next_inputs))))
        renewed = {name for node, name in self.kept().items() if node not in kept}
        varying = _made_from(set(map(_node_of, self._inputs)))
        for node, name in kept.items():
            readers = [user for user in node.users if user not in users[node]] + [node] * (node in returned)
            if readers and (node in varying or name in renewed):
                raise ir.Diagnostic(
                    Origins().locate((), stacks.frames_of(readers[0])),
                    f"the model keeps a tensor in its attribute {name} from one call to the next",
                    cause="a program's only state is in buffers that keep their shapes and dtypes",
                    remedy="give it a first value with register_buffer, or pass it in and return the new one",
                )

    def _unfollowed(self, module: Any) -> dict[str, object]:
        first = self._buffers.get(module, {})
        replaced = {name: each for name, each in module._buffers.items() if each is not first.get(name)}
        return replaced | {name: each for name, each in vars(module).items() if name not in _STANDARD}


def _are_alike(old: Any, new: Any) -> bool:
    if old is None or new is None or not all(isinstance(size, int) for size in new.shape):
        return False
    return (old.shape, old.dtype) == (new.shape, new.dtype)


def _node_of(value: object) -> Node | None:
    slot = get_proxy_slot(value, get_proxy_mode().tracer, None) if torch.is_tensor(value) else None
    return slot.proxy.node if slot else None


def _made_from(inputs: set[Node | None]) -> set[Node | None]:
    """The nodes that depend on the elements of these."""
    found = set(inputs)
    for node in get_proxy_mode().tracer.graph.nodes:
        name = str(node.target)
        read = node.all_input_nodes[:1] if name.startswith("aten.type_as") else node.all_input_nodes
        if found.intersection(read) and not any(sign in name for sign in _READ_NO_ELEMENTS):
            found.add(node)
    return found
