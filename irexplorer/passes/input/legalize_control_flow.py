"""Turn StableHLO's loops and branches into those of `scf`.

    stablehlo.while(%i = %zero)                ==>    scf.while (%i = %zero) {
    cond { ... stablehlo.return %more }                 ... scf.condition(tensor.extract %more[]) %i
    do { ... stablehlo.return %next }                 } do { ... scf.yield %next }

StableHLO has only tensors, so even a condition is one. The host decides where control goes, and
`tensor.extract` is where it reads the answer. The regions move as they are, with their ops inside.
"""

from irexplorer.dialects import arith, func, scf, stablehlo, tensor, util
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Builder, Module, Op, Region, index
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("iree-stablehlo-legalize-control-flow")
def legalize_control_flow(module: Module) -> None:
    rules = [
        legalize_while,
        legalize_if,
        legalize_case,
        legalize_composite,
        legalize_barrier,
        legalize_return,
    ]
    apply_rules(module, rules)


@rule
def legalize_while(op: stablehlo.While, build: Builder) -> Op:
    """`scf.while` has the same two regions, but its test also hands the carried values on to the body."""
    test = build.inside(Block(op.result_types))
    (go_on,) = test.move_body(op.cond.entry, test.block.arguments)
    test.add(scf.Condition(test(tensor.Extract(go_on, [])), test.block.arguments))
    return build.add(scf.While(op.initial, test.block, _yielding(build, op.body), op.result_types))


@rule
def legalize_if(op: stablehlo.If, build: Builder) -> Op:
    """Read the predicate out of its tensor, and branch on it."""
    then, otherwise = (_yielding(build, branch) for branch in op.regions)
    return build.add(scf.If(build(tensor.Extract(op.pred, [])), then, otherwise, op.result_types))


@rule
def legalize_case(op: stablehlo.Case, build: Builder) -> Op:
    """The last branch also serves every index that is out of range, so it becomes the default."""
    selector = build(arith.IndexCast(build(tensor.Extract(op.index, [])), index))
    *branches, default = (_yielding(build, branch) for branch in op.branches)
    return build.add(
        scf.IndexSwitch(selector, tuple(range(len(branches))), default, branches, op.result_types)
    )


@rule
def legalize_composite(op: stablehlo.Composite, build: Builder) -> Op:
    """A composite that was not inlined is a plain call of the function that spells it out."""
    return build.add(func.Call(op.callee, op.arguments, op.result_types))


@rule
def legalize_barrier(op: stablehlo.OptimizationBarrier, build: Builder) -> Op:
    """Use the barrier that every later phase respects."""
    return build.add(util.OptimizationBarrier(op.inputs))


@rule
def legalize_return(op: stablehlo.Return, build: Builder) -> Outcome:
    """A function that ends like a region of StableHLO ends like any other."""
    if not isinstance(op.parent, FunctionLike):
        return Declined("it ends a region, not a function")
    return build.add(func.Return(op.values))


def _yielding(build: Builder, region: Region) -> Block:
    inside = build.inside(Block(argument.type for argument in region.arguments))
    inside.add(scf.Yield(inside.move_body(region.entry, inside.block.arguments)))
    return inside.block
