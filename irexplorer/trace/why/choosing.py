"""From the words by which a user names an op to its id."""

from __future__ import annotations

from collections import defaultdict
from math import inf
from typing import Final

from irexplorer.errors import Error, did_you_mean
from irexplorer.ir import Op, ShapedType
from irexplorer.ir.origin import layers_of
from irexplorer.trace.performance.layers import main_op
from irexplorer.trace.steps import Step

_HOW: Final = (
    'name a result ("%y"), a kind of op ("tanh", or "tanh#2" for the second), a layer ("fc1"), or give its id'
)


def chosen_op(step: Step, given: object) -> int:
    """An id, of any step; or the name of a result, an op or a layer, as `step` has them."""
    if type(given) is int and given in step.trace.lives.kinds:
        return given
    if not isinstance(given, str):
        raise Error(f"this trace has no op {given!r}", remedy=_HOW)
    snapshot = step.trace._diff_of_steps(step.index, step.index).after
    spellings = {
        op.id: {
            op.name,
            op.name.partition(".")[2],
            *(snapshot.names[each].split("#")[0] for each in op.results),
        }
        for op in snapshot.ops.values()
    }
    name, _, number = given.partition("#")
    found = [op for op, names in spellings.items() if name in names]
    if not found:
        layers = defaultdict(list)
        for op in snapshot.ops.values():
            for layer in layers_of(op.location):
                layers[layer.name].append(op)
        if given in layers:
            # Among equals, the work on a layer's input counts for more than that on its few weights.
            return main_op(sorted(layers[given], key=_elements_made, reverse=True)).id
        remedy = did_you_mean(name, set(layers).union(*spellings.values()))
        raise Error(f"step {step.index} has no op '{name}'", remedy=remedy or _HOW)
    choices = [str(each + 1) for each in range(len(found))]
    if number not in choices and (number or len(found) > 1):
        raise Error(
            f"step {step.index} has {len(found)} op{'s' if len(found) > 1 else ''} '{name}'",
            remedy=f"choose one, from '{name}#1' to '{name}#{len(found)}', in the order of the text",
        )
    return found[int(number or 1) - 1]


def _elements_made(op: Op) -> float:
    shaped = (result.type for result in op.results if isinstance(result.type, ShapedType))
    return sum(each.size if each.is_static else inf for each in shaped)
