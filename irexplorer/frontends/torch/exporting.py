"""Exports a module or a function with `torch.export`.

What is exported is a thin module that takes and gives flat tensors, and calls the user's model in between.
So arguments and results may nest in classes that PyTorch knows nothing about.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch.utils import _pytree as pytree

from irexplorer.errors import Error
from irexplorer.frontends.importing import Call, Input, Request, parameter_names
from irexplorer.frontends.origins import Frame
from irexplorer.frontends.torch import attributes, caches, failures, stacks, substitutes
from irexplorer.frontends.torch.building import torch_dtype
from irexplorer.frontends.torch.questions import Questions
from irexplorer.frontends.torch.symbols import SYMBOLIC
from irexplorer.frontends.torch.walking import HOLDER
from irexplorer.runtime.calling.nesting import Slot, Tree, tree_of

SMALLEST_EXAMPLE = 2
"""PyTorch takes a size of 0 or 1 to be fixed."""


Axis = tuple[str, int]
"""The path of an argument, and one of its axes."""


class Exported(NamedTuple):
    program: Any
    call: Call
    results: Tree
    is_training: bool = False
    questions: Sequence[Questions] = ()
    """The program is right for sizes that give the answers of any of these."""
    fixed_at: Mapping[Axis, Sequence[Frame]] = {}
    """Where the model was when a dynamic size turned out to be fixed."""


def _traced(model: Any, holder: Any, call: Call, run: Callable[[Callable[[Any], object], Any], Any]) -> Any:
    """The program of what `run` does, given a function that calls the model, and the tensors to pass it."""
    owner = getattr(model, "__self__", model)

    def call_model(tensors: Sequence[Any]) -> object:
        arguments, keywords = call.rebuilt(tensors)
        named = zip((name for name, _ in call.arguments), arguments, strict=True)
        positional = [caches.as_argument(owner, name, value) for name, value in named]
        keywords = {name: caches.as_argument(owner, name, value) for name, value in keywords.items()}
        return stacks.call_model(model, positional, keywords)

    class Flat(torch.nn.Module):  # type: ignore[misc]
        def forward(self, *tensors: Any) -> Any:
            _equate_named_sizes(call.inputs, tensors)
            return run(call_model, tensors)

    flat = Flat()
    flat.add_module(HOLDER, holder)
    examples = tuple(map(_example, call.inputs))
    dynamic = tuple(dict.fromkeys(each.dynamic, torch.export.Dim.AUTO) for each in call.inputs)
    shapes = (dynamic,) if any(dynamic) else None
    with torch.no_grad(), attributes.restored(holder), substitutes.in_place(any(dynamic)):
        return torch.export.export(flat, examples, dynamic_shapes=shapes, strict=False)


def export(model: Any, request: Request, questions: Questions) -> Exported:
    model = getattr(model, "_orig_mod", model)  # What `torch.compile` has wrapped.
    request = replace(
        request,
        examples=tuple(map(caches.as_example, request.examples)),
        keywords={name: caches.as_example(value) for name, value in request.keywords.items()},
    )
    function = model.forward if isinstance(model, torch.nn.Module) else model
    call = request.bind(parameter_names(function, request))
    if not (request.examples or request.keywords) and inspect.signature(function).parameters:
        raise Error("a PyTorch model needs examples of its arguments", remedy="write ix.compile(model, x)")
    owner = getattr(model, "__self__", model)
    holder = owner if isinstance(owner, torch.nn.Module) else _modules_used_by(model)
    failures.check_traceable(model, holder)
    results: list[Tree] = []
    kept: dict[Any, str] = {}
    fixed_at: dict[Axis, Sequence[Frame]] = {}

    def once(call_model: Callable[[Any], object], tensors: Any) -> Any:
        state = attributes.Attributes(holder, tensors)
        with questions.noted(call.inputs, tensors), _fixing_noted(call.inputs, tensors, fixed_at):
            tree, leaves = _flattened(call_model(tensors))
        results.append(tree)
        leaves = state.write_buffers(leaves)
        kept.update(state.kept())
        return leaves

    def twice(call_model: Callable[[Any], object], tensors: Any) -> None:
        attributes.Attributes(holder, tensors).check_two_calls(call_model)

    with failures.explained(function, call):
        program = _traced(model, holder, call, once)
        if kept and questions.hold_for({}):
            _traced(model, holder, call, twice)
    return Exported(
        program, call, results[-1], any(each.training for each in holder.modules()), fixed_at=fixed_at
    )


def _example(input_: Input) -> Any:
    shape = [
        max(size, SMALLEST_EXAMPLE) if axis in input_.dynamic else size
        for axis, size in enumerate(input_.shape)
    ]
    return torch.empty(shape, dtype=torch_dtype(input_.dtype))


def _equate_named_sizes(inputs: Sequence[Input], tensors: Sequence[Any]) -> None:
    first: dict[str, Any] = {}
    for input_, tensor in zip(inputs, tensors, strict=True):
        for axis, name in input_.dynamic.items():
            torch._check(first.setdefault(name, tensor.shape[axis]) == tensor.shape[axis])


@contextmanager
def _fixing_noted(
    inputs: Sequence[Input], tensors: Sequence[Any], places: dict[Axis, Sequence[Frame]]
) -> Iterator[None]:
    pairs = zip(inputs, tensors, strict=True)
    sizes = {(each.path, axis): tensor.shape[axis].node for each, tensor in pairs for axis in each.dynamic}
    if not sizes:
        yield
        return
    shapes = next(iter(sizes.values())).shape_env
    set_replacement = shapes._set_replacement

    def replace_noted(symbol: Any, value: Any, *rest: object) -> None:
        for axis, size in sizes.items() if value.is_Integer else ():
            if axis not in places and size.expr == symbol:
                places[axis] = stacks.current()
        set_replacement(symbol, value, *rest)

    with patch.object(shapes, "_set_replacement", replace_noted):
        yield


def _modules_used_by(function: Any) -> Any:
    """The modules that a function names, so that their layers and weights keep their names."""
    holder = torch.nn.Module().eval()
    if inspect.isfunction(function):
        variables = inspect.getclosurevars(function)
        for name, value in {**variables.globals, **variables.nonlocals}.items():
            if isinstance(value, torch.nn.Module) and not hasattr(holder, name):
                holder.add_module(name, value)
    return holder


def _flattened(returned: object) -> tuple[Tree, tuple[Any, ...]]:
    leaves: list[object] = []

    def slot_for(value: object, path: str) -> Slot | None:
        if not isinstance(value, (torch.Tensor, *SYMBOLIC)):
            return None
        leaves.append(value)
        return Slot(len(leaves) - 1)

    if any(map(caches.is_cache, pytree.tree_leaves(returned, is_leaf=caches.is_cache))):
        returned = pytree.tree_map_only(caches.is_cache, caches.as_tuples, returned, is_leaf=caches.is_cache)
    tree = tree_of(returned, "result", slot_for)
    if not leaves:
        raise Error(
            "the model returns no tensor", remedy="return a tensor, or a tuple or a dictionary of them"
        )
    return tree, tuple(leaves)
