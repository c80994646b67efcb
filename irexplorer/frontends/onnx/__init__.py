"""Imports ONNX models.

`files.py` reads one, `inputs.py` declares its arguments, and `walker.py` visits its nodes. Each op has a
small function in the file of its family, which `table.py` lists. `evaluation.py` works out shapes.
"""

from __future__ import annotations

from pathlib import Path

import onnx

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.importing import Request, finish, refuse_unsupported
from irexplorer.frontends.onnx import (  # noqa: F401  (each adds to the table)
    boxes,
    control,
    elementwise,
    gathers,
    normalizing,
    products,
    quantization,
    recurrent,
    reductions,
    resizing,
    sequences,
    shapes,
    signals,
    slices,
    table,
    windows,
)
from irexplorer.frontends.onnx.evaluation import Evaluator
from irexplorer.frontends.onnx.files import Tensors, read_model
from irexplorer.frontends.onnx.inputs import declare_inputs
from irexplorer.frontends.onnx.node import Function
from irexplorer.frontends.onnx.places import Places, domain_of, kind_of
from irexplorer.frontends.onnx.schemas import opset_of
from irexplorer.frontends.onnx.walker import Walker
from irexplorer.runtime.calling.nesting import Record


def import_model(source: Path | onnx.ModelProto, request: Request) -> ir.Module:
    path, model = (source, read_model(source)) if isinstance(source, Path) else (None, source)
    if not model.graph.output:
        raise Error(
            f"{path or 'the model'} has no {'outputs' if model.HasField('graph') else 'graph'}",
            remedy="download or export it again",
        )
    opset_of(model)
    function = Function(FunctionBuilder(), Evaluator())
    places = Places(model, path.name if path else "model.onnx")
    walker = Walker(model, function, Tensors(path), places)
    _refuse(list(walker.unsupported()), places)
    function.build.location = places.header
    arguments = declare_inputs(model.graph, request, function)
    results = walker.run(arguments)
    names = [each.name for each in model.graph.output]
    if len(set(names)) < len(names):
        return finish(function.build, arguments, results=tuple(results))
    named = Record("Outputs", dict(zip(names, results, strict=True)))
    return finish(function.build, arguments, results=named if len(results) > 1 else results[0])


def _refuse(nodes: list[onnx.NodeProto], places: Places) -> None:
    advice = dict.fromkeys(table.advice_on(domain_of(node), node.op_type) for node in nodes)
    refuse_unsupported([(kind_of(node), places.locate(node)) for node in nodes], "; ".join(advice))
