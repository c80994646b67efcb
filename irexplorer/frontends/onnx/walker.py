"""Walks a graph, and hands each node to its translation.

A node without one is a call, of a function in the model or of the body that the standard gives its op. Both
are expanded in place. A graph that is an attribute is walked when its translation asks, and sees the names
around it.
"""

from __future__ import annotations

import graphlib
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import onnx

from irexplorer import ir
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.onnx import schemas, table
from irexplorer.frontends.onnx.evaluation import LARGEST
from irexplorer.frontends.onnx.files import Array, Tensors
from irexplorer.frontends.onnx.node import Function, Item, Node
from irexplorer.frontends.onnx.places import Places, domain_of, subgraphs, title
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Value

_DEEPEST = 40
_LONGEST_LIST = 16
"""So many integers may be a shape or its pads, which the ops depend on, and are no weight."""


@dataclass(eq=False)
class _Initializer:
    """It is read when a node first uses it."""

    name: str
    tensor: onnx.TensorProto | onnx.SparseTensorProto
    array: Array | None = None


@dataclass(frozen=True)
class _Scope:
    opset: int | None
    names: ChainMap[str, Item | _Initializer] = field(default_factory=ChainMap)
    attributes: Mapping[str, onnx.AttributeProto] = field(default_factory=dict)
    """Those of the call that is being expanded."""
    callers: tuple[onnx.NodeProto, ...] = ()
    is_listed: bool = True
    """The standard's own bodies are not in the user's file, so their ops count as the caller's."""


class _NodeError(ir.Diagnostic):
    """An error that names its node already."""


class Walker:
    def __init__(self, model: onnx.ModelProto, function: Function, tensors: Tensors, places: Places) -> None:
        self._model, self._function, self._tensors, self._places = model, function, tensors, places
        self._build = function.build
        self._functions = {(domain_of(each), each.name, each.overload): each for each in model.functions}

    def unsupported(self) -> Iterator[onnx.NodeProto]:
        """The nodes that cannot be imported, in the graph and in all that it may call."""
        pending, called = list(self._model.graph.node), set()
        for node in pending:
            key = (domain_of(node), node.op_type, node.overload)
            pending += [inner for graph in subgraphs(node) for inner in graph.node]
            if key not in self._functions:
                if domain_of(node) or not table.is_supported(node.op_type):
                    yield node
            elif key not in called:
                called.add(key)
                pending += self._functions[key].node

    def run(self, inputs: Mapping[str, Item]) -> list[Item]:
        return self._graph(self._model.graph, inputs, _Scope(schemas.opset_of(self._model)))

    def _graph(self, graph: onnx.GraphProto, inputs: Mapping[str, Item], outer: _Scope) -> list[Item]:
        scope = replace(outer, names=outer.names.new_child({**initializers(graph), **inputs}))
        return self._nodes(graph.node, [each.name for each in graph.output], scope)

    def _nodes(self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], scope: _Scope) -> list[Item]:
        around = self._build.location
        for node in _in_order(nodes):
            if scope.is_listed:
                self._build.location = self._places.locate(node, scope.callers)
            try:
                with own_faults_reported("importing it"):
                    self._node(node, scope)
            except Error as error:
                if isinstance(error, _NodeError) or not scope.is_listed:
                    raise
                at, message = self._places.locate(node, scope.callers), f"in {title(node)}: {error.message}"
                raise _NodeError(at, message, cause=error.cause, remedy=error.remedy) from error.__cause__
        self._build.location = around
        return [self._look_up(name, scope) for name in outputs]

    def _node(self, node: onnx.NodeProto, scope: _Scope) -> None:
        if len(scope.callers) > _DEEPEST:
            raise Error(f"calls are nested over {_DEEPEST} deep", cause="a function may not call itself")
        inputs = [self._look_up(name, scope) for name in node.input]
        attributes = {
            each.name: scope.attributes[each.ref_attr_name] if each.ref_attr_name else each
            for each in node.attribute
            if not each.ref_attr_name or each.ref_attr_name in scope.attributes
        }
        inner = replace(scope, callers=(*scope.callers, node)) if scope.is_listed else scope
        if function := self._functions.get((domain_of(node), node.op_type, node.overload)):
            results: Sequence[Any] = self._call(function, inputs, attributes, inner)
        else:
            results = self._standard(node, inputs, attributes, inner)
        if any(node.output[len(results) :]):
            raise Error(f"the node names {len(node.output)} outputs, and the op has {len(results)}")
        for name, result in zip(node.output, results, strict=False):
            if name in scope.names.maps[0]:
                raise Error(f"'{name}' is defined twice", remedy="give each output a name of its own")
            if name:
                scope.names[name] = self._settled(name, result)

    def _standard(
        self, node: onnx.NodeProto, inputs: list[Item], attributes: dict[str, Any], scope: _Scope
    ) -> Sequence[Any]:
        kind, schema = node.op_type, schemas.schema_of(node.op_type, scope.opset)
        schemas.check_attributes(schema, attributes)
        schemas.check_inputs(schema, inputs)
        if kind in table.TRANSLATIONS:
            options = {name: self._attribute(each, scope) for name, each in attributes.items()}
            about = Node(self._function, kind, schema.since_version, node.output)
            results = table.translate(kind, about, inputs, options)
            return results if isinstance(results, tuple) else [results]
        if not table.is_supported(kind) or scope.opset is None:
            raise Error(f"the standard defines the op with {kind}, which is not supported")
        bound = onnx.helper.make_node(kind, node.input, node.output)
        for name, attribute in attributes.items():
            bound.attribute.append(attribute)
            bound.attribute[-1].name = name
        body = schemas.body_of(schema, scope.opset, bound, inputs)
        del body.output[len(node.output) :]
        body.output[:] = [
            inner if outer else "" for inner, outer in zip(body.output, node.output, strict=False)
        ]
        return self._call(body, inputs, attributes, replace(scope, is_listed=False))

    def _call(
        self, function: onnx.FunctionProto, inputs: list[Item], attributes: dict[str, Any], caller: _Scope
    ) -> list[Item]:
        if len(inputs) > len(function.input):
            raise Error(f"the function takes {len(function.input)} inputs, not {len(inputs)}")
        names: dict[str, Any] = dict.fromkeys(function.input) | dict(
            zip(function.input, inputs, strict=False)
        )
        scope = replace(
            caller,
            opset=schemas.opset_of(function) or caller.opset,
            names=ChainMap(names),
            attributes={each.name: each for each in function.attribute_proto} | attributes,
        )
        return self._nodes(function.node, function.output, scope)

    def _attribute(self, attribute: onnx.AttributeProto, scope: _Scope) -> Any:
        match value := onnx.helper.get_attribute_value(attribute):
            case bytes():
                return value.decode(errors="replace")
            case [bytes(), *_]:
                return [each.decode(errors="replace") for each in value]
            case onnx.TensorProto() | onnx.SparseTensorProto():
                return self._tensors.read(value)
            case onnx.GraphProto():
                return lambda *inputs: self._body(value, inputs, scope)
        return value

    def _body(self, graph: onnx.GraphProto, inputs: Sequence[Item], scope: _Scope) -> list[Item]:
        if len(inputs) != len(graph.input):
            raise Error(f"its graph takes {len(graph.input)} inputs, and is given {len(inputs)}")
        return self._graph(graph, {each.name: x for each, x in zip(graph.input, inputs, strict=True)}, scope)

    def _look_up(self, name: str, scope: _Scope) -> Item:
        if name and name not in scope.names:
            raise Error(f"'{name}' is not defined", cause="it is no input, initializer or output of a node")
        item = scope.names.get(name)
        if not isinstance(item, _Initializer):
            return item
        if item.array is None:
            item.array = self._tensors.read(item.tensor)
        return self._parameter(item.name, item.array)

    def _parameter(self, name: str, array: Array) -> Value:
        is_list = array.dtype.kind == "i" and array.ndim == 1 and array.size <= _LONGEST_LIST
        value = self._build.constant(array) if is_list else self._build.parameter(name, array)
        self._function.weights[value] = array
        return value

    def _settled(self, name: str, result: Any) -> Item:
        """A node's result, as a constant or as sizes if it can be worked out now."""
        value = result.value if isinstance(result, Term) else result
        if isinstance(value, np.ndarray):
            return self._parameter(name, value) if value.size > LARGEST else self._build.constant(value)
        if not isinstance(value, Value) or value.constant is not None:
            return value
        known = self._function.known(value)
        return value if known is None else self._function.known.tensor(self._build, known, value.type.element)


def initializers(graph: onnx.GraphProto) -> dict[str, _Initializer]:
    dense = {each.name: _Initializer(each.name, each) for each in graph.initializer}
    return dense | {
        each.values.name: _Initializer(each.values.name, each) for each in graph.sparse_initializer
    }


def _in_order(nodes: Sequence[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The nodes, each after those that it reads. Files should have them so, but edited ones often do not."""
    makers = {name: position for position, node in enumerate(nodes) for name in node.output if name}
    needs = {
        position: [makers[name] for name in _names_read(node) if name in makers]
        for position, node in enumerate(nodes)
    }
    if all(earlier < position for position, needed in needs.items() for earlier in needed):
        return list(nodes)
    try:
        return [nodes[position] for position in graphlib.TopologicalSorter(needs).static_order()]
    except graphlib.CycleError as error:
        raise Error(
            "the graph has a cycle",
            cause=" feeds ".join(title(nodes[position]) for position in error.args[1]),
            remedy="use a Loop node to repeat something",
        ) from None


def _names_read(node: onnx.NodeProto) -> set[str]:
    names = set(node.input)
    for graph in subgraphs(node):
        own = {*initializers(graph), *(each.name for each in graph.input)}
        own.update(name for inner in graph.node for name in inner.output)
        names |= {each.name for each in graph.output}.union(*map(_names_read, graph.node)) - own
    return names
