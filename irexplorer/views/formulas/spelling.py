"""How any op is spelled: as an operator if it has one, and otherwise as a call."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import singledispatch
from typing import Any, Final

from irexplorer.dialects import (
    hal,
    linalg,
    stablehlo,
    tensor,
    util,
    vm,
)
from irexplorer.dialects.interfaces import Index
from irexplorer.ir import Constant, Op, SymbolRef, TypedAttr, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.views.formulas.weights import is_weight
from irexplorer.views.notation import (
    LONGEST_NAME,
    Formula,
    Precedence,
    call,
    infix,
    joined,
    literal,
    number,
    symbol,
    word,
)
from irexplorer.views.text.highlight import shorten


def by_name(table: Mapping[Any, str]) -> dict[str, Any]:
    return {name: meaning for meaning, names in table.items() for name in names.split()}


# These go by an op's name without its dialect, which several dialects share.
OPERATORS: Final = by_name(
    {
        ("+", Precedence.SUM): "add addf addi",
        ("-", Precedence.SUM): "subtract sub subf subi",
        ("*", Precedence.PRODUCT): "multiply mul mulf muli",
        ("/", Precedence.PRODUCT): "divide div divf divsi divui",
        ("%", Precedence.PRODUCT): "remainder remf remsi remui",
        ("&", Precedence.LOOSE): "and andi",
        ("|", Precedence.LOOSE): "or ori",
        ("^", Precedence.LOOSE): "xor xori",
        ("<<", Precedence.LOOSE): "shift_left shli",
        (">>", Precedence.LOOSE): "shrsi shrui",
    }
)
_FUNCTIONS: Final[dict[str, str]] = by_name(
    {
        "max": "max maximum maximumf maxnumf maxsi maxui",
        "min": "min minimum minimumf minnumf minsi minui",
        "abs": "absf absi",
        "exp": "exponential",
        "expm1": "exponential_minus_one",
        "log1p": "log_plus_one",
        "sin": "sine",
        "cos": "cosine",
        "sigmoid": "logistic",
        "conv": "convolution",
        "pow": "power powf",
        "where": "select",
        "cast": "index_cast index_castui convert extf truncf extsi extui trunci sitofp uitofp fptosi fptoui",
        "broadcast": "broadcast_in_dim",
        "reshape": "collapse_shape expand_shape",
    }
)
_REDUCTIONS: Final = {"+": "sum", "*": "prod", "max": "max", "min": "min", "&": "all", "|": "any"}

# The handles of the runtime that never change are as good as constants.
_LEAVES: Final = frozenset({util.NullOp, vm.NullRef, vm.RodataRef, hal.ExecutableLookup, hal.ExportOrdinal})
_GLOBAL_LOADS: Final = frozenset({util.GlobalLoad, vm.GlobalLoad})
_ELEMENT_BY_ELEMENT: Final = linalg.Structured, stablehlo.Reduce, stablehlo.ReduceWindow

Say = Callable[[Value], Formula]
"""Gives the formula that stands for an operand."""


def sayer(names: Mapping[Value, str]) -> Say:
    """Says an operand by its name in the text, unless its op is written inside its users."""

    said: dict[Value, Formula] = {}

    def say(value: Value) -> Formula:
        if value not in said:
            op = value.producer
            is_written_out = op and is_inlined(op) and not is_named_array(op) and not _has_nickname(op, names)
            said[value] = spell(op, sayer(names)) if op and is_written_out else name_of(value, names)
        return said[value]

    return say


def name_of(value: Value, names: Mapping[Value, str]) -> Formula:
    return word(shorten(names.get(value, "%?"), LONGEST_NAME), "irx-value")


def is_inlined(op: Op) -> bool:
    """Whether the op is written inside its users. One constant shared by many would tangle a graph."""
    kind = type(op)
    if Constant in op.traits or kind in _LEAVES:
        return bool(op.result.users)
    if kind is tensor.Empty:
        return bool(op.result.users) and not op.operands
    if kind in _GLOBAL_LOADS:
        type_ = op.result.type
        held = type_.referent if isinstance(type_, vm.RefType) else type_
        return (bool(op.result.users) and held in (hal.DEVICE, hal.EXECUTABLE)) or is_weight(op)
    return False


def is_named_array(op: Op) -> bool:
    """For weights, the name that the user gave says more than `[…]` does."""
    elements = op.attributes.get("value")
    name = op.result.name or ""
    return (
        isinstance(elements, DenseElements)
        and elements.splat is None
        and name[:1].isalpha()
        and not name.startswith("cst")
    )


def _has_nickname(op: Op, names: Mapping[Value, str]) -> bool:
    elements = op.attributes.get("value")
    is_array = isinstance(elements, DenseElements) and elements.splat is None
    return (is_array or is_weight(op)) and not names.get(op.result, "%").startswith("%")


def has_scalar_body(op: Op) -> bool:
    """Whether the op's region says what happens to one element, so that a formula can stand for it."""
    if not (op.regions and isinstance(op, _ELEMENT_BY_ELEMENT)):
        return False
    return not any(inner.regions for block in op.regions[0].blocks for inner in block.ops)


@singledispatch
def spell(op: Op, say: Say) -> Formula:
    """The right-hand side of `%result = …`. The other modules here register the ops that they know."""
    if Constant in op.traits and isinstance(value := op.attributes["value"], TypedAttr):
        return literal(value)
    return plainly(op, [say(value) for value in op.operands])


def plainly(op: Op, operands: Sequence[Formula]) -> Formula:
    mnemonic = mnemonic_of(op)
    if mnemonic in OPERATORS and len(operands) == 2:
        sign, precedence = OPERATORS[mnemonic]
        return infix(sign, precedence, *operands)
    name = word(verb_of(op))
    attributes = (
        each for value in op.attributes.values() for each in (value if type(value) is tuple else [value])
    )
    if reference := next((each for each in attributes if isinstance(each, SymbolRef)), None):
        name = joined(name, " ", symbol(reference))
    return call(name, operands) if operands else name


def verb_of(op: Op | type[Op]) -> str:
    """The op's name as a function."""
    mnemonic = mnemonic_of(op)
    return _FUNCTIONS.get(mnemonic, mnemonic if op.schema.regions else mnemonic.rpartition(".")[2])


def mnemonic_of(op: Op | type[Op]) -> str:
    return op.name.partition(".")[2]


def spell_index(index: Index, say: Say) -> Formula:
    return number(index) if isinstance(index, int) else say(index)


def reduction_verb(op: Op) -> str | None:
    mnemonic = mnemonic_of(op)
    return _REDUCTIONS.get(OPERATORS[mnemonic][0] if mnemonic in OPERATORS else _FUNCTIONS.get(mnemonic, ""))
