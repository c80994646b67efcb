"""Programs that were exported already, and their `.pt2` files."""

from __future__ import annotations

import itertools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.export.graph_signature import InputKind, OutputKind

from irexplorer.errors import Error
from irexplorer.frontends.importing import Request, Spec
from irexplorer.frontends.torch import failures
from irexplorer.frontends.torch.building import numpy_dtype
from irexplorer.frontends.torch.exporting import Exported
from irexplorer.runtime.calling.nesting import Slot, tree_of


def load(path: Path) -> Any:
    try:
        with path.open("rb") as file, failures.quiet():
            return torch.export.load(file)
    except OSError as error:
        raise Error(f"cannot read {path}", cause=error.strerror) from None
    except Exception as error:
        raise Error(
            f"{path} is not a program that this PyTorch can load",
            cause=failures.summary(error).partition(" Please check the warnings")[0],
            remedy="write it with torch.export.save, not torch.save, "
            "and import the libraries whose classes or ops it names",
        ) from None


def described(program: Any, request: Request) -> Exported:
    """How a program's arguments and results nest. It says so itself, so examples are only checked."""
    signature = program.graph_signature
    nodes = zip(program.graph.find_nodes(op="placeholder"), signature.input_specs, strict=True)
    given = [_spec(node.meta["val"]) for node, spec in nodes if spec.kind is InputKind.USER_INPUT]
    arguments, keywords = program.call_spec.in_spec.unflatten(given)
    names = getattr(program.module_call_graph[0].signature, "forward_arg_names", None) or []
    names = [*names, *(f"arg{position}" for position in range(len(names), len(arguments)))][: len(arguments)]
    call = replace(request, examples=tuple(arguments), keywords=keywords).bind(names)
    if request.examples:
        _check_examples(
            call.inputs, Request(request.examples, request.keywords or keywords).bind(names).inputs
        )
    outputs = zip(program.graph.output_node().args[0], signature.output_specs, strict=True)
    numbers = itertools.count()
    leaves = [
        Slot(next(numbers)) if isinstance(node, torch.fx.Node) else node
        for node, spec in outputs
        if spec.kind is OutputKind.USER_OUTPUT
    ]
    results = program.call_spec.out_spec.unflatten(leaves)
    return Exported(
        program, call, tree_of(results, "result", lambda x, _: x if isinstance(x, Slot) else None)
    )


def _spec(example: Any) -> object:
    if isinstance(example, torch.SymInt):
        return Spec((), np.dtype(np.int64))
    if not torch.is_tensor(example):
        return example
    shape = tuple(size if isinstance(size, int) else str(size) for size in example.shape)
    return Spec(shape, numpy_dtype(example.dtype))


def _check_examples(declared: Any, examples: Any) -> None:
    for wanted, found in zip(declared, examples, strict=False):
        sizes = itertools.zip_longest(wanted.shape, found.shape)
        if found.dtype != wanted.dtype or any(
            a != b and not (isinstance(a, str) and b is not None) for a, b in sizes
        ):
            raise Error(
                f"the example of {wanted.path} is {found.dtype}{list(found.shape)}",
                cause=f"the program was exported for {wanted.dtype}{list(wanted.shape)}",
                remedy="leave the examples out, or export the model again",
            )
