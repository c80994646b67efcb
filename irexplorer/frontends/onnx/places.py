"""Where each node is: its line in a listing of the model, and the layer that it belongs to.

PyTorch's older exporter puts the layer in a node's name, as in "/encoder/layer.0/attention/MatMul". Its newer
one keeps the layers, their classes and the Python stack in the node's metadata.
"""

from __future__ import annotations

import ast
import contextlib
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.onnx.files import Tensors, type_name
from irexplorer.frontends.origins import Layer, Listing, Origins, frames_in, scopes

_LONGEST_VALUE = 60
_MOST_NUMBERS = 8


def domain_of(part: onnx.NodeProto | onnx.FunctionProto) -> str:
    """The default domain has two spellings."""
    return "" if part.domain == "ai.onnx" else part.domain


def kind_of(node: onnx.NodeProto) -> str:
    return f"{domain_of(node)}.{node.op_type}" if domain_of(node) else node.op_type


def title(node: onnx.NodeProto) -> str:
    """What an error calls a node. Many have no name."""
    if node.name or not node.output:
        return f"the {kind_of(node)} node '{node.name}'"
    return f"the {kind_of(node)} node that makes '{node.output[0]}'"


def subgraphs(node: onnx.NodeProto) -> list[onnx.GraphProto]:
    return [each.g for each in node.attribute if each.HasField("g")]


class Places:
    def __init__(self, model: onnx.ModelProto, name: str) -> None:
        self._lines: list[str] = []
        # Protobuf gives the same object for a node only while someone holds it.
        self._nodes: dict[int, tuple[int, onnx.NodeProto]] = {}
        self._list_graph(model.graph.name or "graph", model.graph, "")
        for function in model.functions:
            self._list(function.name, function.input, function.node, function.output, "")
        self._listing, self._origins = Listing(name, self._lines), Origins()
        self.header = self._listing.locate(0)

    def locate(self, node: onnx.NodeProto, callers: Sequence[onnx.NodeProto] = ()) -> ir.Location:
        """In the Python that made the node, if that is on this machine, and otherwise in the listing."""
        metadata = {each.key: each.value for each in node.metadata_props}
        layers = _recorded_layers(metadata) or next(
            filter(None, map(_named_layers, (node, *callers[::-1]))), []
        )
        frames = frames_in(metadata.get("pkg.torch.onnx.stack_trace", ""))
        if frames and all(_is_python(frame.file) for frame in frames):
            return self._origins.locate(layers, frames)
        line, *outer = (self._nodes[id(each)][0] for each in (node, *callers))
        return self._listing.locate(line, layers, outer)

    def _list_graph(self, name: str, graph: onnx.GraphProto, indent: str) -> None:
        weights = {each.name for each in graph.initializer}
        inputs = [each.name for each in graph.input if each.name not in weights]
        self._list(name, inputs, graph.node, [each.name for each in graph.output], indent)

    def _list(
        self, name: str, inputs: Iterable[str], nodes: Iterable[Any], outputs: Iterable[str], indent: str
    ) -> None:
        self._lines.append(f"{indent}def {name}({', '.join(inputs)}):")
        for node in nodes:
            for attribute in node.attribute:
                if attribute.HasField("g"):
                    self._list_graph(attribute.name, attribute.g, indent + "    ")
            self._nodes[id(node)] = len(self._lines), node
            self._lines.append(f"{indent}    {_line(node)}")
        self._lines.append(f"{indent}    return {', '.join(outputs)}")


def _is_python(file: str) -> bool:
    """The name comes from the model, and the explorer would show whatever file it names."""
    try:
        return file.endswith(".py") and Path(file).is_file()
    except OSError:
        return False


def _named_layers(node: onnx.NodeProto) -> list[Layer]:
    """A name repeats the part of a sequence that holds it: "/layer1/layer1.0/conv1/Conv"."""
    names = [name for name in node.name.split("/")[:-1] if name]
    return scopes(name.removeprefix(f"{outer}.") for outer, name in zip(["", *names], names, strict=False))


def _recorded_layers(metadata: dict[str, str]) -> list[Layer]:
    """The last entry of both lists is the op itself."""
    try:
        names, kinds = (
            ast.literal_eval(metadata[f"pkg.torch.onnx.{key}"]) for key in ("name_scopes", "class_hierarchy")
        )
        pairs = zip(names[:-1], kinds[:-1], strict=True)
        return [Layer(str(name), str(kind).rpartition(".")[2]) for name, kind in pairs]
    except (KeyError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return []


def _line(node: onnx.NodeProto) -> str:
    arguments = [name or "None" for name in node.input]
    arguments += [f"{each.name}={_brief(each)}" for each in node.attribute]
    line = f"{', '.join(name or '_' for name in node.output)} = {kind_of(node)}({', '.join(arguments)})"
    return f"{line}  # {node.name}" if node.name else line


def _brief(attribute: onnx.AttributeProto) -> str:
    if attribute.ref_attr_name or attribute.HasField("g"):
        return str(attribute.ref_attr_name or attribute.name)
    if attribute.HasField("t"):
        return _brief_tensor(attribute.t)
    if attribute.HasField("s"):
        text = repr(attribute.s.decode(errors="replace"))
    elif attribute.type in (attribute.FLOAT, attribute.INT):
        text = f"{attribute.f:g}" if attribute.type == attribute.FLOAT else str(attribute.i)
    else:
        items = [
            *attribute.ints,
            *attribute.floats,
            *(each.decode(errors="replace") for each in attribute.strings),
        ]
        text = str(items)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def _brief_tensor(tensor: onnx.TensorProto) -> str:
    if math.prod(tensor.dims) <= _MOST_NUMBERS and tensor.data_location != tensor.EXTERNAL:
        with contextlib.suppress(Error):  # The node will be refused, with the cause.
            return " ".join(np.array2string(Tensors(None).read(tensor), separator=", ").split())
    return f"{type_name(tensor.data_type)}{list(tensor.dims)}"
