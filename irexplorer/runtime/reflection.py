"""Read a public function's signature from the IR. Loading a compiled program does not need this file."""

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import DYNAMIC, Dictionary, FunctionType, ScalarType, TensorType, Type, element_type, like
from irexplorer.runtime.signature import Signature, ValueType


def signature_of(function: FunctionLike) -> Signature:
    """The function's type as the user wrote it, before passes dropped signs and wrapped tensors."""
    written: FunctionType = function.attributes.get("irexplorer.signature", function.function_type)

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

    return Signature(
        function.sym_name,
        tuple(value_type(each, function.argument_attributes(i)) for i, each in enumerate(written.inputs)),
        tuple(value_type(each, function.result_attributes(i)) for i, each in enumerate(written.results)),
    )
