"""The words on a node: its title, caption, hint and family."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Final

from irexplorer.dialects import linalg
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.ir import Op, Parameter, ShapedType, SymbolRef, Terminator, Type, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.types import DYNAMIC, TensorType
from irexplorer.trace.dataflow.commands import meaning_of
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.views.formulas import formula, has_scalar_body, name_of
from irexplorer.views.formulas.commands import footnotes
from irexplorer.views.formulas.kernels import costly_verbs, letters, purpose, summary_of
from irexplorer.views.formulas.spelling import sayer, verb_of
from irexplorer.views.notation import ELLIPSIS, symbol
from irexplorer.views.text.highlight import Token, merge, shorten

_LONGEST_TITLE: Final = 96
_LONGEST_CAPTION: Final = 60
_LONGEST_SHAPE: Final = 40
_LONGEST_HINT: Final = 800
_MOST_SAMPLED: Final = 200
DIALECT_PREFIX: Final = re.compile(r"[!#](?:\w+\.)+")
_REFERENCE: Final = re.compile(r"^ref<(.*)>$")

# A node's colour tells how far down the compiler its op belongs. Other dialects are left grey.
_FAMILIES: Final = {
    "model": ("stablehlo", "chlo", "ml_program"),
    "loop nests": ("linalg",),
    "arithmetic": ("arith", "math", "affine", "vector"),
    "data": ("tensor", "memref", "iree_tensor_ext"),
    "scheduling": ("flow", "stream", "gpu"),
    "runtime": ("hal", "vm"),
}


def family(op: Op) -> str:
    return next((name for name, dialects in _FAMILIES.items() if op.dialect in dialects), "")


def name(op: Op) -> str:
    """The op's name, or, for a call into the runtime, the function's."""
    return meaning_of(op).name


def title(op: Op, names: Mapping[Value, str], kernels: Kernels | None = None) -> list[Token]:
    """`%2 = %0 + %1`, or the name that a symbol defines."""
    if isinstance(defined := op.attributes.get("sym_name"), str):
        return merge(symbol(SymbolRef.to(defined[: _LONGEST_CAPTION + 1]), _LONGEST_CAPTION).tokens)
    tokens = formula(op, names, kernels).tokens
    if op.results:
        (result,) = name_of(op.results[0], names).tokens
        tokens = (result._replace(text=result.text.partition("#")[0]), Token(" = "), *tokens)
    return merge(_clipped(tokens))


def _clipped(tokens: Iterable[Token]) -> Iterator[Token]:
    room = _LONGEST_TITLE
    for token in tokens:
        room -= len(token.text)
        if room < 0:
            yield from ELLIPSIS.tokens
            return
        yield token


def caption(op: Op, kernels: Kernels | None = None) -> str:
    """The op's name and the shapes that it gives. A plain `return` needs neither."""
    if Terminator in op.traits and op.name.endswith((".return", ".yield")):
        return ""
    kernels = kernels or Kernels()
    if (kernel := kernels.held_by(op)) and kernel.bindings:
        detail = text_of(summary_of(kernel).formula(letters(kernel)).tokens)
    else:
        detail = shapes(_types_given(op, kernels))
    said = op.name if meaning_of(op) is type(op) else f"call {name(op)}"
    return shorten(" · ".join(filter(None, [said, detail])), _LONGEST_CAPTION)


def _types_given(op: Op, kernels: Kernels) -> Sequence[Type]:
    """The arrays that an op makes or writes, even where its own types speak only of bytes."""
    types = op.result_types
    if any(isinstance(type_, ShapedType) for type_ in types):
        return types
    if (kernel := kernels.launched_by(op)) and kernel.bindings:
        return list(
            {at: value.type.tensor for value, at in kernel.bindings.items() if kernel.writes(at)}.values()
        )
    for attribute in op.attributes.values():
        held = attribute.type if isinstance(attribute, DenseElements | Parameter) else attribute
        if isinstance(held, ShapedType):
            return [held]
    if types or op.regions or Terminator in op.traits:
        return types
    return [value.type for value in op.operands if isinstance(value.type, ShapedType)][:1]


def output_of(ops: Sequence[Op], kernels: Kernels) -> str:
    """The shape of the last array that these ops give to others, or write."""
    inside = set(ops)
    for op in reversed(ops):
        users = [user for result in op.results for user in result.users]
        is_given = not inside.issuperset(users) or (not op.results and kernels.launched_by(op))
        if is_given and (
            arrays := [each for each in _types_given(op, kernels) if isinstance(each, ShapedType)]
        ):
            return shapes(arrays)
    return ""


def hint(op: Op, names: Mapping[Value, str], kernels: Kernels) -> str:
    """What the op is, in plain words. Of a dispatch, also its kernel and what its title left out."""
    lines = [_explanation(meaning_of(op))]
    if isinstance(op, linalg.Generic) and has_scalar_body(op):
        lines.insert(0, f"{purpose(op)}, written as a loop nest.")
    if kernel := kernels.launched_by(op):
        lines.append(f"Kernel: {shorten(kernel.name, _LONGEST_TITLE)}")
    lines += (text_of(_clipped(line.tokens)) for line in footnotes(op, sayer(names), kernels))
    return shorten("\n".join(lines), _LONGEST_HINT)


def _explanation(kind: type[Op]) -> str:
    return " ".join((kind.__doc__ or "").partition("\n\n")[0].split())


def shapes(types: Sequence[Type]) -> str:
    return f"{len(types)} values" if len(types) > 2 else ", ".join(map(shape, types))


def shape(type_: Type) -> str:
    """`64×10 f32` for a tensor; other types say what they are too."""
    if isinstance(type_, DispatchTensorType):
        return f"{type_.access} {shape(type_.tensor)}"
    if not isinstance(type_, ShapedType):
        return shorten(_REFERENCE.sub(r"\1", DIALECT_PREFIX.sub("", str(type_))), _LONGEST_SHAPE)
    sizes = "×".join("?" if size == DYNAMIC else str(size) for size in type_.shape)
    kind = ("" if sizes else "scalar") if isinstance(type_, TensorType) else str(type_).partition("<")[0]
    return " ".join(filter(None, [kind, shorten(sizes, _LONGEST_SHAPE), str(type_.element)]))


def tally(names: Iterable[str], most: int) -> str:
    """`3× a, b, …`: the commonest few names."""
    counts = Counter(names)
    parts = [name if count == 1 else f"{count}× {name}" for name, count in counts.most_common(most)]
    return ", ".join(parts + ["…"] * (len(counts) > most))


def highlights(ops: Sequence[Op], kernels: Kernels) -> str:
    """What a group of ops does: the costly things, or if there are none, the commonest."""
    verbs = []
    for op in ops[:_MOST_SAMPLED]:
        if kernel := kernels.launched_by(op):
            verbs += summary_of(kernel).verbs
        else:
            verbs += (
                verb for inner in ([op] if has_scalar_body(op) else op.walk()) for verb in costly_verbs(inner)
            )
    if not verbs:
        return shorten(tally((verb_of(meaning_of(op)) for op in ops), most=3), _LONGEST_CAPTION)
    distinct = list(dict.fromkeys(verbs))
    return shorten(", ".join(distinct[:6] + ["…"] * (len(distinct) > 6)), _LONGEST_CAPTION)


def kin_note(verb: str, op: Op, others: Sequence[Op]) -> str:
    """What an op was, or becomes, unless that goes without saying."""
    names = [each.name for each in others]
    return "" if names in ([], [op.name]) else shorten(f"{verb} {tally(names, 2)}", _LONGEST_CAPTION)


def text_of(tokens: Iterable[Token]) -> str:
    return "".join(token.text for token in tokens)
