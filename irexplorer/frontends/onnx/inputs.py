"""Turns the inputs of a graph into the function's arguments.

Without examples, the model's own symbolic sizes stay dynamic. Examples fix all but those that `dynamic=`
names. They also tell what a model leaves open: a rank, a sequence's length, whether an optional is empty.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from irexplorer.errors import Error, did_you_mean
from irexplorer.frontends.importing import Input, Request, Spec
from irexplorer.frontends.onnx.evaluation import LARGEST
from irexplorer.frontends.onnx.files import dtype_of
from irexplorer.frontends.onnx.node import Function, Item
from irexplorer.frontends.onnx.walker import initializers
from irexplorer.frontends.sizes import Size, symbol
from irexplorer.ir import Value
from irexplorer.runtime.calling.nesting import is_array, slots
from irexplorer.runtime.calling.signature import as_array

_GIVE_EXAMPLES = "give an example of each input, as in ix.compile(model, x, y)"


def declare_inputs(graph: onnx.GraphProto, request: Request, function: Function) -> dict[str, Item]:
    """Old files list their initializers among the inputs. Those are weights all the same."""
    weights = initializers(graph)
    types = {each.name: each.type for each in graph.input if each.name not in weights}
    given = _by_name(list(types), request)
    examples = [_example(name, type_, given) for name, type_ in types.items()]
    call = replace(request, examples=tuple(examples), keywords={}).bind(list(types))
    stated = {
        slot.number: _stated(name, types[name]) for name, tree in call.arguments for slot, _ in slots(tree)
    }
    inputs = [(each, stated[number]) for number, each in enumerate(call.inputs)]
    renamed = {
        spec.shape[axis]: name
        for each, spec in inputs
        for axis, name in each.dynamic.items()
        if spec.shape is not None and axis < len(spec.shape) and isinstance(spec.shape[axis], str)
    }
    values = [_argument(function, each, spec, renamed) for each, spec in inputs]
    return dict(zip(types, call.rebuilt(values)[0], strict=True))


def _by_name(names: list[str], request: Request) -> dict[str, Any]:
    given = dict(zip(names, request.examples, strict=False))
    for name in request.keywords:
        if name not in names or name in given:
            raise Error(
                f"the input '{name}' is given twice" if name in given else f"the model has no input '{name}'",
                remedy=did_you_mean(name, set(names) - set(given)) or f"its inputs are ({', '.join(names)})",
            )
    if (count := len(request.examples) + len(request.keywords)) not in (0, len(names)):
        raise Error(
            f"the model takes ({', '.join(names)}), and the number of examples is {count}",
            remedy="give an example of every input, or of none",
        )
    return given | dict(request.keywords)


def _example(name: str, type_: onnx.TypeProto, given: Mapping[str, Any]) -> Any:
    spec, kind = _stated(name, type_), type_.WhichOneof("value")
    if name not in given:
        if kind != "tensor_type" or spec.shape is None:
            what = {"tensor_type": "rank", "sequence_type": "length"}.get(str(kind), "presence")
            raise Error(f"the model does not tell the {what} of its input '{name}'", remedy=_GIVE_EXAMPLES)
        return spec
    if kind == "optional_type":
        return None if given[name] is None else _example(name, type_.optional_type.elem_type, given)
    if kind == "sequence_type":
        if not isinstance(given[name], list | tuple):
            raise Error(f"the input '{name}' is a sequence", remedy="give a list of arrays")
        return [_array(name, each, spec) for each in given[name]]
    return _array(name, given[name], spec)


def _array(name: str, example: Any, spec: Spec) -> Any:
    try:
        if not is_array(example) and np.can_cast(np.asarray(example).dtype, spec.dtype, "same_kind"):
            return np.asarray(example, spec.dtype)
    except (OverflowError, ValueError):
        pass
    if not is_array(example):
        raise Error(
            f"the example of '{name}' is a {type(example).__name__}, and no array of {spec.dtype}",
            remedy="pass a dictionary of inputs as kwargs="
            if isinstance(example, Mapping)
            else _GIVE_EXAMPLES,
        )
    return example


def _stated(name: str, type_: onnx.TypeProto) -> Any:
    """What the model says of an input's tensors. A size is a number, a name or `None`."""
    while (kind := type_.WhichOneof("value")) in ("optional_type", "sequence_type"):
        type_ = getattr(type_, kind).elem_type
    if kind != "tensor_type":
        raise Error(f"the input '{name}' is no tensor, sequence or optional, so it is not supported")
    tensor = type_.tensor_type
    try:
        dtype = dtype_of(tensor.elem_type)
    except Error as error:
        raise Error(f"in the input '{name}': {error.message}", remedy=error.remedy) from None
    shape: Any = tuple(map(_stated_size, tensor.shape.dim)) if tensor.HasField("shape") else None
    return Spec(shape, dtype)


def _stated_size(size: onnx.TensorShapeProto.Dimension) -> int | str | None:
    """Some exporters write an unknown size as -1, or give all unknown sizes one name such as "?"."""
    if size.HasField("dim_value"):
        return size.dim_value if size.dim_value >= 0 else None
    return size.dim_param if re.search(r"[^\W\d]", size.dim_param) and size.dim_param != "None" else None


def _argument(function: Function, given: Input, spec: Any, renamed: Mapping[str, str]) -> Value:
    stated = [None] * len(given.shape) if spec.shape is None else spec.shape
    pairs = zip(stated, given.shape, strict=False)
    fits = len(stated) == len(given.shape) and all(own == size for own, size in pairs if isinstance(own, int))
    if not fits or given.dtype != spec.dtype:
        shown = ", ".join(str("?" if size is None else size) for size in stated)
        raise Error(
            f"the input '{given.path}' does not fit its example",
            cause=f"it must be {spec.dtype}[{shown}], and the example is {given.dtype}{list(given.shape)}",
        )
    shape = [_size(given, axis, own, renamed) for axis, own in enumerate(stated)]
    value = function.build.argument(given.name, shape, spec.dtype)
    if value.type.is_static and value.type.size <= LARGEST and not isinstance(given.example, Spec):
        with suppress(Error):  # An example may have a shape and no elements.
            function.examples[value] = np.array(as_array(given.example, given.path))
    return value


def _size(given: Input, axis: int, stated: int | str | None, renamed: Mapping[Any, str]) -> Size:
    if name := given.dynamic.get(axis) or renamed.get(stated):
        if isinstance(stated, int):
            raise Error(
                f"axis {axis} of '{given.path}' cannot be dynamic",
                cause=f"the model fixes it at {stated}, and its constants may rely on that",
                remedy="export the model with that axis dynamic",
            )
        return symbol(name)
    size = given.shape[axis]
    return size if isinstance(size, int) else symbol(size or f"{given.path}.shape[{axis}]")
