"""The words on a node: its title, its caption, its family, and a note on what the pass did to it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Final

from irexplorer.ir import Op, ShapedType, SymbolRef, Terminator, Type, Value
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.types import DYNAMIC, TensorType
from irexplorer.trace.diff import Change
from irexplorer.views.formulas import formula, name_of
from irexplorer.views.highlight import Token, merge, shorten
from irexplorer.views.notation import symbol

_LONGEST_CAPTION: Final = 60
_LONGEST_VALUE: Final = 22
_DIALECT_PREFIX: Final = re.compile(r"!(?:\w+\.)+")

# A node's colour tells how far down the compiler its op belongs. Other dialects are left grey.
_FAMILIES: Final = {
    "model": ("stablehlo", "chlo", "ml_program"),
    "loop nests": ("linalg",),
    "arithmetic": ("arith", "math", "affine", "vector"),
    "data": ("tensor", "memref", "iree_tensor_ext"),
    "scheduling": ("flow", "stream"),
    "runtime": ("hal", "vm"),
}


def family(op: Op) -> str:
    return next((name for name, dialects in _FAMILIES.items() if op.dialect in dialects), "")


def title(op: Op, names: Mapping[Value, str]) -> list[Token]:
    """`%2 = %0 + %1`, or the name that a symbol defines."""
    if isinstance(name := op.attributes.get("sym_name"), str):
        return merge(symbol(SymbolRef.to(name), _LONGEST_CAPTION).tokens)
    computation = formula(op, names).tokens
    if not op.results:
        return merge(computation)
    (result,) = name_of(op.results[0], names).tokens
    return merge([result._replace(text=result.text.partition("#")[0]), Token(" = "), *computation])


def caption(op: Op) -> str:
    """The op's name and the shapes that it gives. A plain `return` needs neither."""
    if Terminator in op.traits and op.name.endswith((".return", ".yield")):
        return ""
    return shorten(" · ".join(filter(None, [op.name, shapes(op.result_types)])), _LONGEST_CAPTION)


def shapes(types: Sequence[Type]) -> str:
    return f"{len(types)} values" if len(types) > 2 else ", ".join(map(shape, types))


def shape(type_: Type) -> str:
    """`64×10 f32` for a tensor; other types say what they are too."""
    if not isinstance(type_, ShapedType):
        return shorten(_DIALECT_PREFIX.sub("", str(type_)), 40)
    sizes = "×".join("?" if size == DYNAMIC else str(size) for size in type_.shape)
    kind = "" if isinstance(type_, TensorType) and sizes else str(type_).partition("<")[0]
    return " ".join(filter(None, [kind, sizes, str(type_.element)]))


def tally(names: Iterable[str], most: int) -> str:
    """`3× a, b, …`: the commonest few names."""
    counts = Counter(names)
    parts = [name if count == 1 else f"{count}× {name}" for name, count in counts.most_common(most)]
    return ", ".join(parts + ["…"] * (len(counts) > most))


def ancestry_note(op: Op, replaced: Sequence[Op]) -> str:
    """What an op used to be, unless that goes without saying."""
    names = [each.name for each in replaced]
    return "" if names in ([], [op.name]) else shorten(f"was {tally(names, 2)}", _LONGEST_CAPTION)


def change_note(changes: Sequence[Change]) -> str:
    """The first of an op's changes. The inspector shows the op before and after, for the rest."""
    return shorten(_describe(changes[0]), _LONGEST_CAPTION)


def _describe(change: Change) -> str:
    match change:
        case Change("attribute", name, None, _):
            return f"gains {name}"
        case Change("attribute", name, _, None):
            return f"loses {name}"
        case Change("attribute", name, old, new):
            spellings = _spell(old), _spell(new)
            is_brief = max(map(len, spellings)) <= _LONGEST_VALUE
            return f"{name}: {' → '.join(spellings)}" if is_brief else f"other {name}"
        case Change("type", _, old, new) if len(old) == len(new):
            return next(f"{shape(a)} → {shape(b)}" for a, b in zip(old, new, strict=True) if a != b)
        case Change("type"):
            return "other arguments"
        case Change("place"):
            return "moved"
    return f"other {change.aspect}"


def _spell(attribute: Any) -> str:
    if isinstance(attribute, DenseElements) and attribute.splat is None:
        return "[…]"
    return format_attribute(attribute, _spell)
