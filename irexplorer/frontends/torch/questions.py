"""Notes what a model's Python asks about dynamic sizes, as in `if x.shape[0] == 1`, and may answer for it.

PyTorch takes every dynamic size to be 2 or more, and leaves no sign of a question that this settles. Its own
ops ask many, to choose strides, and those are not noted: what they compute does not depend on the answers.
"""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Final
from unittest.mock import patch

import sympy
import torch
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._dynamo.variables import SymNodeVariable

from irexplorer import ir
from irexplorer.frontends.importing import Input
from irexplorer.frontends.locations import PythonFile
from irexplorer.frontends.torch import caches
from irexplorer.frontends.torch.symbols import expression_of

_COMPARISONS: Final = ("eq", "ne", "lt", "le", "gt", "ge")
_GO_BETWEENS: Final = ("torch", "torch.fx.experimental.sym_node", __name__)
_LAYERS: Final = ("torch.nn.", "torch.functional", "torch.distributions.")


class Questions:
    """Those of one trace. The model is told the answers for the `pretended` sizes, if there are any."""

    def __init__(self, pretended: Mapping[Any, int]) -> None:
        self.answers: dict[Any, bool] = {}
        """By the condition, in SymPy."""
        self.places: dict[Any, str] = {}
        self.examples: dict[Any, int] = {}
        """The size that each symbol was traced with."""
        self.may_be_empty: set[Any] = set()
        self._pretended = pretended
        self._sizes: dict[Any, Any] = {}
        self._line_in_dynamo: tuple[CodeType, int] | None = None

    @property
    def formulas(self) -> dict[Any, Any]:
        """Each symbol in terms of those that are left, since one size may turn out to follow from others."""
        return {symbol: size.node.expr for symbol, size in self._sizes.items()}

    def hold_for(self, sizes: Mapping[Any, int]) -> bool:
        return all(self._answer(each, sizes) == answer for each, answer in self.answers.items())

    @contextmanager
    def noted(self, inputs: Sequence[Input], tensors: Sequence[Any]) -> Iterator[None]:
        for input_, tensor in zip(inputs, tensors, strict=True):
            for size in (tensor.shape[axis] for axis in input_.dynamic):
                self.examples[size.node.expr], self._sizes[size.node.expr] = size.node.hint, size
                if caches.may_be_empty(input_.path):
                    self.may_be_empty.add(size.node.expr)
        with ExitStack() as patches:
            for owner, name, wrap in self._hooks() if self.examples else ():
                patches.enter_context(patch.object(owner, name, wrap(getattr(owner, name))))
            yield

    def _hooks(self) -> Iterator[tuple[type, str, Callable[[Any], Any]]]:
        yield from ((torch.SymBool, name, self._deciding) for name in ("__bool__", "__int__"))
        yield SymNodeVariable, "evaluate_expr", self._deciding_in_dynamo
        if self.may_be_empty or self._pretended:
            yield from (
                (torch.SymInt, f"__{each}__", partial(self._comparing, each)) for each in _COMPARISONS
            )

    def _deciding(self, original: Any) -> Callable[[Any], Any]:
        def decide(condition: Any) -> Any:
            asked, answer = condition.node.expr, original(condition)
            return type(answer)(self._ask(asked)) if self._is_noted(asked) else answer

        return decide

    def _deciding_in_dynamo(self, original: Any) -> Callable[..., Any]:
        """Dynamo reads the Python inside `torch.cond` and its like, with symbols of its own.

        If that asks anything, Dynamo's guards, which say that the sizes are 2 or more, count as questions.
        """

        def decide(variable: Any, *arguments: Any, **keywords: Any) -> Any:
            reader = InstructionTranslator.current_tx().output.current_tx
            if reader.f_globals.get("__name__", "").partition(".")[0] != "torch":
                self._line_in_dynamo = reader.f_code, reader.lineno
            return original(variable, *arguments, **keywords)

        return decide

    def _comparing(self, relation: str, original: Any) -> Callable[[Any, Any], Any]:
        """A comparison gives a plain `bool` in two cases.

        SymPy holds the symbols to be positive, so `n > 0` is true before anyone asks. And with a pretended
        answer, `n > 1 and flag` would give the comparison itself to code that has only ever had the flag.
        """

        def compare(size: Any, other: Any) -> Any:
            result = original(size, other)
            if not isinstance(result, torch.SymBool):
                return result
            if (asked := result.node.expr).free_symbols:
                is_plain = self._knows(asked) and self._answer(asked, self._pretended) != self._answer(
                    asked, {}
                )
            else:
                sides = (each if expression_of(each) is None else each.node.expr for each in (size, other))
                asked = sympy.Rel(*sides, relation, evaluate=False)
                is_plain = bool(asked.free_symbols & self.may_be_empty)
            return self._ask(asked) if is_plain and self._is_noted(asked) else result

        return compare

    def _knows(self, condition: Any) -> bool:
        return bool(condition.free_symbols) and condition.free_symbols <= self.examples.keys()

    def _is_noted(self, condition: Any) -> bool:
        if not (self._knows(condition) and (asker := self._asker())):
            return False
        if condition not in self.places:
            self.places[condition] = _place(*asker)
        return True

    def _ask(self, condition: Any) -> bool:
        return self.answers.setdefault(condition, self._answer(condition, self._pretended))

    def _answer(self, condition: Any, sizes: Mapping[Any, int]) -> bool:
        numbers = {symbol: sympy.Integer(size) for symbol, size in {**self.examples, **sizes}.items()}
        return bool(condition.xreplace(numbers))

    def _asker(self) -> tuple[CodeType, int] | None:
        """The line that is asking, if it is the model's."""
        frame = sys._getframe()
        while (module := _module_of(frame)) in _GO_BETWEENS and frame.f_back:
            frame = frame.f_back
        if not module and _module_of(frame.f_back).startswith("torch._dynamo."):  # One of its guards.
            return self._line_in_dynamo
        is_pytorch = module.startswith("torch.") and not module.startswith(_LAYERS)
        return None if is_pytorch or caches.is_measuring(frame) else (frame.f_code, frame.f_lineno)


def _module_of(frame: FrameType | None) -> str:
    return str(frame.f_globals.get("__name__", "")) if frame else ""


def _place(code: CodeType, line: int) -> str:
    """A notebook's cell has the name that errors give it."""
    span = PythonFile(code.co_filename).span(dis.Positions(line, line, None, None))
    return f"{Path(span.source.name if isinstance(span, ir.Span) else code.co_filename).name}:{line}"
