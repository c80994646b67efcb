"""Give each part a loop nest of its own, where the two have no work in common.

A loop nest with one result can fuse into its user, turn out to be a copy, or be dropped as unused.
"""

from irexplorer.dialects import linalg
from irexplorer.ir import Builder, Constant, FloatType, Value, is_pure
from irexplorer.rewrite import Declined, Outcome, rule


@rule
def separate_parts(op: linalg.Generic, build: Builder) -> Outcome:
    """Two results that are computed independently, as those of a sum or a transpose are, part ways."""
    if len(op.results) != 2 or not is_pure(op):
        return Declined("it does not just compute two tensors")
    needs = [_needed_for(op, value) for value in op.scalar_body.terminator.operands]
    totals = op.body.arguments[len(op.inputs) :]
    if totals[1] in needs[0] or totals[0] in needs[1]:
        return Declined("each part depends on the other so far")
    if all(result.users for result in op.results) and any(map(_is_work, needs[0] & needs[1])):
        return Declined("some of its work would be done twice")
    return [_only(op, build, position, needs[position]) for position in range(2)]


def _needed_for(op: linalg.Generic, result: Value) -> set[Value]:
    needed, waiting = set(), [result]
    while waiting:
        if (value := waiting.pop()) not in needed and value.block is op.scalar_body:
            needed.add(value)
            if maker := value.producer:
                waiting += [*maker.operands, *maker.captures()]
    return needed


def _is_work(value: Value) -> bool:
    """Arithmetic on floats. That on indices and conditions is cheap enough to repeat."""
    maker = value.producer
    return maker is not None and Constant not in maker.traits and isinstance(value.type, FloatType)


def _only(op: linalg.Generic, build: Builder, position: int, needed: set[Value]) -> Value:
    kept = [*range(len(op.inputs)), len(op.inputs) + position]

    def body(inside: Builder, *elements: Value) -> Value:
        substitution = {op.body.arguments[at]: element for at, element in zip(kept, elements, strict=True)}
        for inner in op.scalar_body.ops:
            if not needed.isdisjoint(inner.results):
                inside.clone(inner, substitution)
        yielded = op.scalar_body.terminator.operands[position]
        return substitution.get(yielded, yielded)

    return linalg.generic(build, op.inputs, [op.outputs[position]], [op.maps[at] for at in kept], body).result
