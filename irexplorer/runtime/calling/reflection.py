"""Read a public function's signature from the IR. Loading a compiled program does not need this file."""

import re
from collections.abc import Callable, Sequence

from irexplorer.dialects import util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error
from irexplorer.ir import (
    DYNAMIC,
    AttributeParser,
    Dictionary,
    FunctionType,
    ScalarType,
    Source,
    TensorType,
    Type,
    element_type,
    like,
)
from irexplorer.ir.types import leaves
from irexplorer.runtime.calling.convention import CONVENTION, Convention
from irexplorer.runtime.calling.lists import ListSignature
from irexplorer.runtime.calling.signature import Signature, ValueType

_DECLARED = re.compile(r"%(input|output)\d+: (tensor<[^<>]*>|\w+)")


def written_type(function: FunctionLike) -> FunctionType:
    """The function's type before its tensors became buffer views, as our passes or IREE's noted it."""
    noted: FunctionType | None = function.attributes.get("irexplorer.signature")
    declared = _DECLARED.findall(str(function.attributes.get("iree.reflection", "")))
    if noted or not declared:
        return noted or function.function_type
    inputs, results = (
        ", ".join(type_ for kind, type_ in declared if kind == each) for each in ("input", "output")
    )
    return AttributeParser(Source(f"({inputs}) -> ({results})", "iree.abi.declaration")).function_type()


def signature_of(function: FunctionLike) -> Signature:
    """The function's type as the user wrote it, before passes dropped signs and wrapped tensors."""
    written = written_type(function)
    has_list = util.LIST in written.inputs
    inputs = util.list_elements(function) if has_list else written.inputs

    def value_type(type_: Type, attributes: Dictionary) -> ValueType:
        type_ = like(type_, attributes.get("irexplorer.element_type", element_type(type_)))
        if isinstance(type_, TensorType):
            shape = tuple(None if size == DYNAMIC else size for size in type_.shape)
            return ValueType(type_.element.dtype, shape, str(type_))
        if isinstance(type_, ScalarType):
            return ValueType(type_.dtype, None, str(type_))
        raise function.error(
            f"the public function {function.reference} takes or returns {type_}",
            cause="only tensors and scalars can pass between Python and a program",
            remedy="make the function private, and call it from a public one",
        )

    def value_types(types: Sequence[Type], attributes: Callable[[int], Dictionary]) -> tuple[ValueType, ...]:
        return tuple(
            value_type(leaf, attributes(i)) for i, each in enumerate(types) for leaf in leaves([each])
        )

    parameters = value_types(inputs, function.argument_attributes)
    results = value_types(written.results, function.result_attributes)
    return (ListSignature if has_list or util.TAKES_LIST in function.attributes else Signature)(
        function.sym_name, parameters, results, _convention_of(function, len(parameters), len(results))
    )


def _convention_of(function: FunctionLike, parameter_count: int, result_count: int) -> Convention | None:
    if CONVENTION not in function.attributes:
        return None
    try:
        convention = Convention.parse(function.attributes[CONVENTION])
    except Error as error:
        raise function.error(error.message, cause=error.cause, remedy=error.remedy) from None
    if not convention.fits(parameter_count, result_count):
        raise function.error(
            f"{CONVENTION} does not fit the parameters and results of {function.reference}",
            cause="it says where each belongs in the model's arguments and results, with _0 for the first",
            remedy="name each of them in it; or remove the attribute, and pass the arrays one by one",
        )
    return convention
