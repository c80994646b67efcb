"""Checks a node against the standard's definition of its op, and finds the body of one that has a body."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import onnx
from onnx.defs import OpSchema

from irexplorer.errors import Error, did_you_mean
from irexplorer.frontends.onnx.files import code_of, type_name
from irexplorer.frontends.onnx.node import Item
from irexplorer.ir import DYNAMIC, Value

OLDEST_OPSET = 7
"""Before it, broadcasting had other rules."""

_CONVERT = "convert the model with onnx.version_converter"


def opset_of(owner: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    """The version of the default domain that a model or function is written in."""
    opset = next((each.version for each in owner.opset_import if each.domain in ("", "ai.onnx")), None)
    newest = onnx.defs.onnx_opset_version()
    if opset is not None and not 1 <= opset <= newest:
        raise Error(
            f"opset {opset} is unknown",
            cause=f"onnx {onnx.__version__} knows opsets 1 to {newest}",
            remedy="upgrade the onnx package, or export the model with an older opset",
        )
    return opset


@cache
def schema_of(kind: str, opset: int | None) -> OpSchema:
    if opset is None:
        raise Error("the model does not say which opset it uses", remedy="add an opset_import to it")
    try:
        schema = onnx.defs.get_schema(kind, opset)
    except onnx.defs.SchemaError:
        raise Error(f"opset {opset} has no such op", remedy="give the model a newer opset") from None
    if schema.since_version != onnx.defs.get_schema(kind, max(opset, OLDEST_OPSET)).since_version:
        raise Error(f"the op is supported from opset {OLDEST_OPSET} on, not in {opset}", remedy=_CONVERT)
    return schema


def check_attributes(schema: OpSchema, attributes: Mapping[str, onnx.AttributeProto]) -> None:
    defined = schema.attributes
    for name, attribute in attributes.items():
        if name not in defined:
            raise Error(f"there is no attribute '{name}' in this opset", remedy=did_you_mean(name, defined))
        if attribute.type != int(defined[name].type):
            raise Error(f"the attribute '{name}' must have the type {defined[name].type.name}")
    for name, definition in defined.items():
        if definition.required and name not in attributes:
            raise Error(f"the attribute '{name}' is missing")


def check_inputs(schema: OpSchema, inputs: Sequence[Item]) -> None:
    """Inputs must have types that the op allows, and those that share a type parameter must agree."""
    if not schema.min_input <= len(inputs) <= schema.max_input:
        raise Error(f"the op cannot take {len(inputs)} inputs")
    formals = schema.inputs
    allowed = {each.type_param_str: each.allowed_type_strs for each in schema.type_constraints}
    bound: dict[str, str] = {}
    for position, item in enumerate(inputs):
        formal = formals[min(position, len(formals) - 1)]
        choices = allowed.get(formal.type_str, [formal.type_str])
        if item is None and formal.option.name == "Optional":
            continue
        found = _spelled(item)
        if not any(each.startswith((found, f"optional({found}")) for each in choices):
            raise Error(
                f"the input {formal.name} cannot be {'left out' if item is None else f'a {found}'}",
                remedy=f"give it one of: {', '.join(choices)}",
            )
        is_bound = isinstance(item, Value) and formal.is_homogeneous and formal.type_str in allowed
        if is_bound and bound.setdefault(formal.type_str, found) != found:
            raise Error(
                f"the input {formal.name} is a {found}, and an earlier one is a {bound[formal.type_str]}",
                cause="ONNX never converts an input by itself",
                remedy="add a Cast",
            )


def _spelled(item: Item) -> str:
    """How a schema's name for the item's type begins."""
    if isinstance(item, Value):
        return f"tensor({type_name(code_of(item.type.element.dtype))})"
    return "optional(" if item is None else "seq("


def body_of(schema: Any, opset: int, node: onnx.NodeProto, inputs: Sequence[Item]) -> onnx.FunctionProto:
    """The ops that define an op. They may depend on the node's attributes and types."""
    versions = schema.context_dependent_function_opset_versions or schema.function_opset_versions
    version = max((each for each in versions if each <= opset), default=min(versions, default=opset))
    if schema.has_context_dependent_function:
        types = [_type_proto(each).SerializeToString() for each in inputs]
        data = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), types
        )
    else:
        data = schema.get_function_with_opset_version(version)
    if not data:
        raise Error("the standard does not define the op for these attributes and types in this opset")
    body = onnx.FunctionProto.FromString(data)
    body.attribute_proto.extend(
        each.default_value for each in schema.attributes.values() if each.default_value.type
    )
    return body


def _type_proto(item: Item) -> onnx.TypeProto:
    if not isinstance(item, Value):
        return onnx.TypeProto()
    shape = [None if size == DYNAMIC else size for size in item.type.shape]
    return onnx.helper.make_tensor_type_proto(code_of(item.type.element.dtype), shape)
