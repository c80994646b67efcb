"""What a whole kernel computes: `max(a @ b + c, 0)`, or, if that would be long, `fused(a, b): matmul, tanh`.

A summary is made once for a kernel, with a slot for each binding, and each dispatch fills the slots in.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from string import ascii_lowercase
from typing import Final
from weakref import WeakKeyDictionary

from irexplorer.analysis.loop_nests import slides_window
from irexplorer.dialects import flow, iree_tensor_ext, linalg, math, scf, stablehlo, tensor
from irexplorer.ir import Op, Value
from irexplorer.trace.dataflow.kernels import Kernel
from irexplorer.views.formulas.arrays import is_whole
from irexplorer.views.formulas.loop_nests import product_of
from irexplorer.views.formulas.spelling import is_inlined, reduction_verb, spell, verb_of
from irexplorer.views.notation import ELLIPSIS, Formula, call, joined, listed, word
from irexplorer.views.text.highlight import Token

_SLOT: Final = "slot"
_WIDEST: Final = 48
# A larger kernel is not worth trying to write as one formula.
_MOST_OPS: Final = 60
_MOST_SCALAR_OPS: Final = 16
_MOST_VERBS: Final = 4
_MOST_STEPS: Final = 8
_COSTLY: Final = frozenset(
    ["conv", "gather", "scatter", "sort", "exp", "log", "tanh", "sigmoid", "sqrt", "rsqrt", "sin", "cos"]
)
_UNSAID: Final = word("…")


class Summary:
    """Of the ops of a kernel, which reach their operands through the values in `slots`."""

    def __init__(self, ops: Sequence[Op], slots: Mapping[Value, int]) -> None:
        self._ops = ops
        self._slots = slots

    def formula(self, operands: Sequence[Formula]) -> Formula:
        if self._whole:
            return _filled(self._whole, operands)
        read = {self._slots[value] for value in self._slots if any(map(_reads, value.users))}
        inputs = [operand for position, operand in enumerate(operands) if position in read]
        verbs = self.verbs
        shown = ", ".join(verbs[:_MOST_VERBS] + ["…"] * (len(verbs) > _MOST_VERBS))
        return joined(call("fused", inputs), f": {shown or 'arithmetic'}")

    def steps(self, operands: Sequence[Formula]) -> list[Formula]:
        """A line for each loop nest, if the formula could not say it all."""
        return [] if self._whole else [_filled(line, operands) for line in self._steps]

    @cached_property
    def verbs(self) -> list[str]:
        """The costly things that the kernel does."""
        return list(dict.fromkeys(verb for op in self._ops for verb in costly_verbs(op)))

    @cached_property
    def _steps(self) -> list[Formula]:
        nests = [op for op in self._ops if op.regions and op.results and not isinstance(op, linalg.Fill)]
        said = {op.results[0]: word(f"t{number}") for number, op in enumerate(nests, 1)}
        say = self._sayer(dict(said))
        lines = [joined(said[op.results[0]], " = ", spell(op, say)) for op in nests[:_MOST_STEPS]]
        return lines + [ELLIPSIS] * (len(nests) > _MOST_STEPS)

    @cached_property
    def _whole(self) -> Formula | None:
        if len(self._ops) > _MOST_OPS or any(isinstance(op, scf.For | scf.While) for op in self._ops):
            return None
        if sum(len(op.children()) for op in self._ops) > _MOST_SCALAR_OPS:
            return None
        say = self._sayer({})
        results = []
        for op in self._ops:
            if isinstance(op, iree_tensor_ext.Store):
                value = say(op.value)
                results.append(value if is_whole(op) else joined(say(op.binding), "[…].set(", value, ")"))
            elif isinstance(op, flow.Return):
                results += map(say, op.operands)
        whole = listed(results)
        return whole if results and whole.width <= _WIDEST and not whole.is_abridged else None

    def _sayer(self, said: dict[Value, Formula]) -> Callable[[Value], Formula]:
        """Writes each value of the kernel out where it is used, as far as there is room."""
        own = set(self._ops) if len(self._ops) <= _MOST_OPS else set()

        def expand(value: Value) -> Formula:
            op = value.producer
            if value in self._slots:
                return word(f"{self._slots[value]:4}", _SLOT)
            if op is None or not (op in own or is_inlined(op)):
                return _UNSAID
            if isinstance(op, iree_tensor_ext.Load):
                return say(op.binding) if is_whole(op) else joined(say(op.binding), "[…]")
            if isinstance(op, tensor.ExtractSlice):
                return joined(say(op.source), "[…]")
            if isinstance(op, tensor.InsertSlice):
                return joined(say(op.dest), "[…].set(", say(op.source), ")")
            if isinstance(op, tensor.ExpandShape | tensor.CollapseShape | tensor.Cast):
                return say(op.operands[0])
            formula = spell(op, say)
            if isinstance(op, linalg.Structured) and formula.tokens[0].text == "copy":
                return say(op.inputs[0]) if len(op.inputs) == 1 else formula
            return formula if formula.width <= _WIDEST and not formula.is_abridged else ELLIPSIS

        def say(value: Value) -> Formula:
            if value not in said:
                said[value] = expand(value)
            return said[value]

        return say


_summaries: WeakKeyDictionary[Kernel, Summary] = WeakKeyDictionary()


def summary_of(kernel: Kernel) -> Summary:
    if kernel not in _summaries:
        _summaries[kernel] = Summary(kernel.ops, kernel.bindings)
    return _summaries[kernel]


def letters(kernel: Kernel) -> list[Formula]:
    """Operands for a kernel that is not being dispatched."""
    return [word(letter) for letter in ascii_lowercase[: max(kernel.bindings.values(), default=0) + 1]]


def _filled(template: Formula, operands: Sequence[Formula]) -> Formula:
    def fill(token: Token) -> Formula:
        if token.style != _SLOT:
            return Formula((token,))
        return operands[int(token.text)] if int(token.text) < len(operands) else _UNSAID

    return joined(*map(fill, template.tokens), precedence=template.precedence)


def _reads(op: Op) -> bool:
    return not isinstance(op, iree_tensor_ext.Store)


def purpose(op: linalg.Structured) -> str:
    """What kind of work a loop nest is, for a reader who thinks in NumPy."""
    if product_of(op, [_UNSAID] * len(op.inputs)):
        return "A matrix product"
    if op.reduction_loops:
        return "A convolution" if "conv" in costly_verbs(op) else "A reduction along some axes"
    if "gather" in costly_verbs(op):
        return "A look-up of elements by their indices"
    return "Arithmetic on each element" if len(op.scalar_body.ops) > 1 else "A copy or broadcast of elements"


def costly_verbs(op: Op) -> Iterator[str]:
    """The costly things that an op does, in order."""
    if not (op.regions or op.dialect == "stablehlo"):
        return
    if isinstance(op, scf.For | scf.While):
        yield "loop"
    elif isinstance(op, stablehlo.DotGeneral):
        yield "matmul"
    elif isinstance(op, stablehlo.Reduce):
        yield reduction_verb(op.children()[0]) or "reduce"
    elif op.dialect == "stablehlo" and verb_of(op) in _COSTLY:
        yield verb_of(op)
    if not isinstance(op, linalg.Structured):
        return
    if product_of(op, [_UNSAID] * len(op.inputs)):
        yield "matmul"
        return
    *steps, _ = op.scalar_body.ops
    for step in steps:
        if isinstance(step, tensor.Extract):
            yield "gather"
        elif step.dialect == "math" and not isinstance(step, math.Fma):
            yield verb_of(step)
    if op.reduction_loops and steps:
        verb = reduction_verb(steps[-1]) or "reduce"
        slides = slides_window(op)
        yield ("conv" if verb == "sum" and len(steps) > 1 else f"window_{verb}") if slides else verb
