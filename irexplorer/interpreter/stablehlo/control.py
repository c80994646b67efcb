"""Loops, branches, barriers and assertions."""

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
def custom_call(op: stablehlo.CustomCall, frame: Frame) -> None:
    condition, message = op.shape_assertion()
    if not frame[condition]:
        raise op.error(message)
