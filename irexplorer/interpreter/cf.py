"""The meanings of `cf` ops."""

from irexplorer.dialects import cf
from irexplorer.errors import fill_holes
from irexplorer.interpreter.frame import Frame, Jump
from irexplorer.interpreter.meanings import batched_meaning


@batched_meaning
def branch(op: cf.Branch, frame: Frame) -> Jump:
    return Jump(op.target, frame.all(op.arguments))


@batched_meaning
def conditional_branch(op: cf.CondBranch, frame: Frame) -> Jump:
    taken = 0 if frame.integer(op.condition) else 1
    return Jump(op.successors[taken], frame.all(op.passed_to(taken)))


@batched_meaning
def assertion(op: cf.Assert, frame: Frame) -> None:
    if not frame.stack(op.condition).all():
        raise op.error(f"assertion failed: {fill_holes(op.msg, frame.integers(op.quoted))}")
