"""Give a public function that takes a list one argument for each element.

    func.func @f(%list: !util.list<?>) {             ==>    func.func @f(%w: tensor<4xf32>)
      %w = util.list.get %list[%c0] : ... -> tensor<4xf32>      attributes {irexplorer.takes_list = true} {

The caller still passes a list, which the runtime spreads as it checks the elements' types. So no later pass
needs to know of lists, and each tensor arrives like any other argument.
Why it is correct: no op changes a list, and every read of it is at a constant position.
"""

from collections.abc import Sequence

from irexplorer.dialects import util
from irexplorer.dialects.interfaces import CallLike, FunctionLike
from irexplorer.ir import FunctionType, Module, Value
from irexplorer.rewrite import module_pass, rewriting


@module_pass("irexplorer-input-spread-lists")
def spread_lists(module: Module) -> None:
    for op in module.children():
        if isinstance(op, FunctionLike) and any(isinstance(each.type, util.ListType) for each in _given(op)):
            if call := next((each for each in module.walk(CallLike) if each.callee == op.reference), None):
                raise call.error(f"{op.reference} takes a list, so it can only be called from outside")
            with rewriting(spread_list, op):
                spread_list(op)


def _given(function: FunctionLike) -> Sequence[Value]:
    return function.arguments if function.body.blocks else ()


def spread_list(function: FunctionLike) -> None:
    """Replace the list by its elements, and each read of it by one of those."""
    types, entry = util.list_elements(function), function.body.entry
    (whole,) = entry.arguments
    elements = [entry.add_argument(type_) for type_ in types]
    for read in function.walk(util.ListGet):
        read.replace_with([elements[read.constant_index]])
    entry.erase_argument(whole)
    function.function_type = FunctionType(types, function.function_type.results)
    function.arg_attrs = None
    function.set_attribute(util.TAKES_LIST, True)
