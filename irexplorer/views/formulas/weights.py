"""A model's weights are written inside their users, by name. As nodes, they would outnumber the ops."""

from __future__ import annotations

from typing import Final
from weakref import WeakKeyDictionary

from irexplorer.dialects import util
from irexplorer.ir import Op, Parameter
from irexplorer.ir.origin import layer_name

_HOISTED: Final = "__hoisted"

_parameters: WeakKeyDictionary[Op, frozenset[str]] = WeakKeyDictionary()


def holds_weight(op: Op) -> bool:
    return isinstance(op.attributes.get("initial_value"), Parameter)


def is_weight(op: Op) -> bool:
    """Whether it reads a parameter, or something that was worked out at load for one of a model's layers."""
    if not (isinstance(op, util.GlobalLoad) and op.immutable and op.result.users):
        return False
    if layer_name(op.location):
        return True
    *_, module = op.ancestors()
    if module not in _parameters:
        held = filter(holds_weight, module.children())
        _parameters[module] = frozenset(each.attributes["sym_name"] for each in held)
    return op.variable.leaf in _parameters[module]


def weight_name(load: util.GlobalLoad) -> str:
    """`conv1.weight` for `layer1.0.conv1.weight`, and `conv1.prepared` for what was made from that."""
    name, layer = load.variable.leaf, layer_name(load.location)
    if layer and name.startswith("__"):
        name = f"{layer}.{'prepared' if name.startswith(_HOISTED) else 'constant'}"
    parts = name.split(".")
    return ".".join(parts[-3:] if len(parts) > 2 and parts[-2].isdigit() else parts[-2:])
