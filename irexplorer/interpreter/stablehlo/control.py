"""Loops, branches, barriers and tuples."""

from irexplorer.dialects import stablehlo
from irexplorer.interpreter import Frame, meaning
from irexplorer.interpreter.stablehlo.operands import Array


@meaning
def loop(op: stablehlo.While, frame: Frame) -> list[Array]:
    carried = frame.all(op.initial)
    while frame.run(op.cond, *carried)[0]:
        carried = frame.run(op.body, *carried)
    return carried


@meaning
def branch(op: stablehlo.If, frame: Frame) -> list[Array]:
    return frame.run(op.true_branch if frame[op.pred] else op.false_branch)


@meaning
def case(op: stablehlo.Case, frame: Frame) -> list[Array]:
    number = frame.integer(op.index)
    return frame.run(op.branches[number if 0 <= number < len(op.branches) else -1])


@meaning
def barrier(op: stablehlo.OptimizationBarrier, frame: Frame) -> list[Array]:
    return frame.all(op.inputs)


@meaning
def group(op: stablehlo.Grouping, frame: Frame) -> list[Array]:
    return [tuple(frame.all(op.members)) if isinstance(op, stablehlo.Tuple) else ()]


@meaning
def member(op: stablehlo.GetTupleElement, frame: Frame) -> list[Array]:
    return [frame[op.operand][op.index.value]]
