"""Check that the input dialects are gone, and that every value has a type that can be compiled.

It changes nothing. Here an error can still name what the user wrote; a later phase could not.
"""

from irexplorer.dialects import stablehlo
from irexplorer.dialects.interfaces import FunctionLike, SyntaxOnly
from irexplorer.ir import Module, Op, ScalarType, Type, element_type
from irexplorer.ir.types import OpaqueType, TupleType
from irexplorer.rewrite import module_pass, require_none

INPUT_DIALECTS = ("stablehlo", "chlo", "ml_program")


@module_pass("iree-verify-input-legality")
def verify_legality(module: Module) -> None:
    require_none(module, lambda op: op.dialect in INPUT_DIALECTS, cause="no rule lowers it to linalg")
    for op in module.walk():
        if SyntaxOnly in op.traits:
            raise op.error(
                f"{op.name} cannot be compiled",
                cause="it is known only so that passes can be tried on IREE's texts",
                remedy="write it with StableHLO or linalg.generic",
            )
        for type_ in op.function_type.inputs if isinstance(op, FunctionLike) else op.result_types:
            _check_type(op, type_)


def _check_type(op: Op, type_: Type) -> None:
    element = element_type(type_)
    if isinstance(element, OpaqueType | TupleType):
        raise op.error(f"values of type {type_} are not supported", remedy="pass each tensor by itself")
    if isinstance(element, ScalarType):
        stablehlo.check_element(op, element)
