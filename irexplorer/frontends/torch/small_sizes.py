"""Makes sure that a program which was traced for sizes of 2 or more runs at 0 or 1 only where it is right.

A model may ask whether a size is 1 and then do the same either way, as Hugging Face's attention does. So if a
small size would change an answer, the model is traced again and told that answer. Each call then checks that
its sizes give the answers of a trace whose graph is the one that was compiled.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from typing import Any, Final

import sympy
import torch
from torch.fx import Node
from torch.fx.node import map_arg

from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.importing import Request
from irexplorer.frontends.torch import exporting
from irexplorer.frontends.torch.building import AtenBuilder
from irexplorer.frontends.torch.exporting import SMALLEST_EXAMPLE, Exported
from irexplorer.frontends.torch.questions import Questions
from irexplorer.frontends.torch.symbols import SYMBOLIC, expression_of
from irexplorer.ir import Value

_MOST_TRACES: Final = 8
_MOST_SETS_OF_SIZES: Final = 256


def export(model: Any, request: Request) -> Exported:
    """With the questions of each trace that has the same graph."""
    first = exporting.export(model, request, asked := Questions({}))
    tried, equivalent = [asked], [asked]
    for sizes in itertools.islice(_small_sizes(asked, first.program), _MOST_SETS_OF_SIZES):
        if len(tried) < _MOST_TRACES and not any(each.hold_for(sizes) for each in tried):
            tried.append(questions := Questions(sizes))
            with suppress(Error):  # The model may refuse these sizes, or need its tensors to have them.
                other = exporting.export(model, request, questions)
                if not questions.hold_for({}) and _are_same(first, other):
                    equivalent.append(questions)
    return first._replace(questions=equivalent)


def _small_sizes(questions: Questions, program: Any) -> Iterator[dict[Any, int]]:
    """The fewest small ones first. Those that PyTorch has ruled out are left out."""
    bounds, formulas = program.range_constraints, questions.formulas
    named = {symbol for condition in questions.answers for symbol in condition.free_symbols}
    asked = {symbol for each in named for symbol in formulas[each].free_symbols} & bounds.keys()
    symbols = [each for each in formulas if each in asked and bounds[each].lower <= SMALLEST_EXAMPLE]
    for count in range(1, len(symbols) + 1):
        for chosen in itertools.combinations(symbols, count):
            choices = [(1, 0) if each in questions.may_be_empty else (1,) for each in chosen]
            for sizes in itertools.product(*choices):
                numbers = questions.examples | dict(zip(chosen, sizes, strict=True))
                yield {symbol: int(formula.subs(numbers)) for symbol, formula in formulas.items()}


def _are_same(first: Exported, second: Exported) -> bool:
    ours, theirs = first.program, second.program
    return (
        first.results == second.results
        and _outline(ours.graph_module) == _outline(theirs.graph_module)
        and ours.graph_signature.input_specs == theirs.graph_signature.input_specs
        and all(_are_equal(each, theirs.constants[name]) for name, each in ours.constants.items())
    )


def _are_equal(first: Any, second: Any) -> bool:
    return first is second or (torch.is_tensor(first) and torch.equal(first, second))


def _outline(module: Any) -> list[object]:
    """The nodes without their names. Arithmetic on sizes stands as its formula where it is used."""
    keys: dict[Node, object] = {}
    rows: list[object] = []
    for node in module.graph.nodes:
        value = node.meta.get("val")
        if isinstance(value, SYMBOLIC) and not node.meta.get("unbacked_bindings"):
            keys[node] = expression_of(value)
            continue
        keys[node], target = f"%{len(rows)}", node.target
        if node.op == "get_attr":
            target = _outline(module.get_submodule(target))
        layout = (value.dtype, value.shape) if torch.is_tensor(value) else None
        rows.append(repr((target, map_arg((node.args, node.kwargs), keys.get), layout)))
    return rows


def check_answers(build: AtenBuilder, equivalent: Sequence[Questions]) -> None:
    """Have each call check that its sizes give the answers of one of these traces."""
    for symbol, formula in equivalent[0].formulas.items():
        build.symbols.bound.setdefault(symbol, build.symbols.size(formula))
    places = {each: place for questions in equivalent for each, place in questions.places.items()}
    names = {condition: sympy.Symbol(f"question{number}") for number, condition in enumerate(places)}

    def require(alternatives: Sequence[Mapping[Any, bool]]) -> None:
        formula = sympy.Or(
            *(
                sympy.And(*(names[c] if answer else ~names[c] for c, answer in each.items()))
                for each in alternatives
            )
        )
        if not sympy.satisfiable(~formula):
            return
        wanted = " and ".join(build.symbols.spelled(*each) for each in alternatives[0].items())
        askers = " and ".join(dict.fromkeys(places[each] for each in alternatives[0]))
        build.require(
            reduce(partial(build.apply, stablehlo.Or), (_all_hold(build, each) for each in alternatives)),
            f"the model was traced for sizes where {wanted}, which these are not. It asks that at {askers}. "
            "For these sizes, compile it again without that axis in dynamic=",
        )

    answers = [each.answers for each in equivalent]
    shared = [pair for pair in answers[0].items() if all(pair in each.items() for each in answers)]
    for pair in shared:
        require([dict([pair])])
    require([dict(pair for pair in each.items() if pair not in shared) for each in answers])


def _all_hold(build: AtenBuilder, answers: Mapping[Any, bool]) -> Value:
    found = ((build.symbols.scalar(condition), answer) for condition, answer in answers.items())
    holds = (each if answer else build.apply(stablehlo.Not, each) for each, answer in found)
    return reduce(partial(build.apply, stablehlo.And), holds)
