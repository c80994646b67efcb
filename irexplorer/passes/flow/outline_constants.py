"""Move each constant tensor out of the host's code, into a global.

    %w = arith.constant dense<[1, 2]>    ==>    util.global @__constant_tensor_2xi32 = dense<[1, 2]>
                                                %w = util.global.load immutable @__constant_tensor_2xi32

A device must be given a constant before it can read it. In a function that would happen at every call; for a
global it happens once, when the program loads. Equal constants share a global.
"""

from collections import Counter

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import arith, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Builder, Module, TensorType, TypedAttr, symbols_in, unique_name
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-flow-outline-constants")
def outline_constants(module: Module) -> None:
    functions = host_code(module)
    taken, uses_of_name = set(symbols_in(module)), Counter[str]()
    variables: dict[TypedAttr, util.Global] = {}
    # An initializer runs only once anyway.
    for function in (each for each in functions if isinstance(each, FunctionLike)):
        for op in function.walk(arith.ConstantOp):
            if not isinstance(op.result.type, TensorType):
                continue
            with rewriting(load_from_global, op):
                if op.value not in variables:
                    stem = f"__constant_{op.result.type}".replace("<", "_").replace(">", "")
                    name = unique_name(f"{stem}_{uses_of_name[stem]}" if uses_of_name[stem] else stem, taken)
                    uses_of_name[stem] += 1
                    taken.add(name)
                    # Ahead of all code, since any initializer may call this function.
                    build = Builder(functions[0].block, functions[0], op)
                    variables[op.value] = build.add(util.Global(name, "private", op.result.type, op.value))
                load_from_global(op, variables[op.value])


def load_from_global(op: arith.ConstantOp, variable: util.Global) -> None:
    """Replace the constant by a load of a global that holds it."""
    op.replace_with([Builder.before(op)(util.GlobalLoad.of(variable))])
