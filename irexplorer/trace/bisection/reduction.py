"""Shrinks a program for as long as it still shows a fault.

The move that does the most is to keep some ops of the function and drop the rest. What they read from the
dropped ops becomes an argument, with the value that it had in a run of the whole, so they compute just what
they did before. We first try a few ops around the one that was blamed, then drop ever smaller runs of ops
(delta debugging), and last bypass single ops, also inside loops.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Final, NamedTuple, cast

import numpy as np

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import (
    Constant,
    FunctionType,
    Location,
    Module,
    Op,
    ScalarType,
    TensorType,
    Terminator,
    Value,
    element_type,
    is_dead,
    symbols_in,
)
from irexplorer.ir.diagnostic import innermost
from irexplorer.ir.frozen import freeze, thaw
from irexplorer.passes.common.inline import inline
from irexplorer.passes.common.symbol_dce import symbol_dce
from irexplorer.runtime.calling.convention import CONVENTION
from irexplorer.trace.recording import Array, record

_NEIGHBOURHOODS: Final = (1, 2, 4, 8, 16)
_MOST_SEEDS: Final = 2
_MOST_OPS_TO_BYPASS: Final = 60
"""Each try compiles the program."""


class Case(NamedTuple):
    """A program, and a call of it."""

    module: Module
    function: str
    arguments: Sequence[Array]

    @property
    def entry(self) -> FunctionLike:
        return cast(FunctionLike, symbols_in(self.module)[self.function])

    @property
    def op_count(self) -> int:
        ops = self.module.walk()[1:]
        return sum(Terminator not in op.traits and not isinstance(op, FunctionLike) for op in ops)

    def copy(self) -> Case:
        """Its ops and values keep their ids."""
        return self._replace(module=cast(Module, thaw(freeze(self.module))[0]))


ShowsFault = Callable[[Case], bool]


def reduce(case: Case, shows_fault: ShowsFault, suspect: Location) -> Case:
    """The smallest case that was seen to show the fault, or else the one given."""
    if len(case.entry.body.blocks) != 1:
        return case
    flat = _flattened(case)
    smaller = _near(flat, shows_fault, suspect) or next(filter(shows_fault, (flat, case)), None)
    while smaller is not None:
        case = _drop_runs(smaller, shows_fault)
        smaller = next(filter(shows_fault, _bypasses(case)), None)
    return case


def _flattened(case: Case) -> Case:
    """With the calls inlined, and no other function left."""
    flat = case.copy()
    with suppress(Error), own_faults_reported("inlining"):  # It may be the very pass that is wrong.
        inline(flat.module)
        for op in flat.module.children():
            if isinstance(op, FunctionLike) and op is not flat.entry:
                op.set_attribute("sym_visibility", "private")
        symbol_dce(flat.module)
        return flat
    return case


def _near(case: Case, shows_fault: ShowsFault, suspect: Location) -> Case | None:
    slices, place = _Slices(case), str(innermost(suspect))
    seeds = [op for op in slices.ops if any(str(innermost(each.location)) == place for each in op.walk())]
    for size in _NEIGHBOURHOODS if seeds else ():
        for seed in seeds[-_MOST_SEEDS:] if size < len(slices.ops) else ():
            candidate = slices.keeping(_nearest(seed, size, set(slices.ops)))
            if candidate and shows_fault(candidate):
                return candidate
    return None


def _nearest(seed: Op, count: int, among: Collection[Op]) -> list[Op]:
    """The ops that are the fewest uses away, producers first."""
    found = [seed]
    for op in found:
        producers = [value.producer for value in (*op.operands, *op.captures())]
        users = [seed.block.ancestor_of(user) for value in op.results for user in value.users]
        neighbours = dict.fromkeys(filter(None, producers + users))
        found += [each for each in neighbours if each in among and each not in found]
        if len(found) >= count:
            break
    return found[:count]


def _drop_runs(case: Case, shows_fault: ShowsFault) -> Case:
    slices = _Slices(case)
    kept, length = slices.ops, len(slices.ops)
    while length > 0:
        length, start = (length + 1) // 2 if length > 1 else 0, 0
        # Single ops are tried twice, since dropping one may free another.
        run = max(length, 1)
        while start < len(kept):
            rest = kept[:start] + kept[start + run :]
            candidate = slices.keeping(rest)
            if candidate and shows_fault(candidate):
                case, kept = candidate, rest
            else:
                start += run
    return case


def _bypasses(case: Case) -> Iterator[Case]:
    """The cases in which one op's users take an operand of it instead."""
    ops = case.entry.walk()[1:]
    for position, op in enumerate(ops if len(ops) <= _MOST_OPS_TO_BYPASS else ()):
        alike = [at for at, value in enumerate(op.operands) if [value.type] == op.result_types]
        if alike:
            candidate = case.copy()
            twin = candidate.entry.walk()[1:][position]
            twin.replace_with([twin.operands[alike[0]]])
            for each in reversed(candidate.entry.walk()[1:]):
                if each.is_placed and is_dead(each):
                    each.erase()
            yield candidate


class _Slices:
    """The programs that have only some of the ops of a case's function."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._values = record(case.module, case.arguments, case.function).values
        if len(case.arguments) == len(case.entry.arguments):
            self._values |= {
                each.id: array for each, array in zip(case.entry.arguments, case.arguments, strict=True)
            }
        self.ops = [op for op in case.entry.body.entry.ops[:-1] if not _is_literal(op)]
        """Those that there is a choice about."""
        self._tried: set[frozenset[int]] = set()

    def keeping(self, ops: Collection[Op]) -> Case | None:
        """None if there is no such program, or if it has been asked for before."""
        kept = frozenset(op.id for op in ops)
        if not kept or kept in self._tried:
            return None
        self._tried.add(kept)
        case = self._case.copy()
        block = case.entry.body.entry
        *body, terminator = block.ops
        dropped = dict.fromkeys(op for op in body if op.id not in kept and not _is_literal(op))

        def is_read(value: Value) -> bool:
            return any(cast(Op, block.ancestor_of(user)).id in kept for user in value.users)

        returned = {at: value for at, value in enumerate(terminator.operands) if value.owner.id in kept}
        ends = [value for op in body if op.id in kept for value in op.results if value.users]
        ends = [value for value in ends if not is_read(value) and value not in returned.values()]
        given = [value for value in block.arguments if is_read(value)]
        cut = [value for op in dropped for value in op.results if is_read(value)]
        arguments = [self._value_of(value) for value in given + cut]
        if any(each is None for each in arguments):
            return None
        _keep_notes(case.entry, "arg_attrs", [value.index for value in given], len(cut))
        _keep_notes(case.entry, "res_attrs", list(returned), len(ends))
        terminator.set_operands([*returned.values(), *ends])
        for value in cut:
            value.replace_uses(block.add_argument(value.type))
        _erase_all_but_used(case, dropped)
        return case._replace(arguments=cast(list[Array], arguments))

    def _value_of(self, value: Value) -> Array | None:
        """A pass may fail on a program that cannot run. Then any value will do."""
        type_ = value.type
        if value.id in self._values or not isinstance(type_, TensorType | ScalarType):
            return self._values.get(value.id)
        shape = [max(size, 1) for size in type_.shape] if isinstance(type_, TensorType) else []
        return np.zeros(shape, element_type(type_).dtype)


def _is_literal(op: Op) -> bool:
    """A constant of one number goes wherever its users go. A larger one may become an argument."""
    if Constant not in op.traits or (constant := op.results[0].constant) is None:
        return False
    return np.size(constant.array) <= 1


def _keep_notes(function: FunctionLike, name: str, positions: Sequence[int], added: int) -> None:
    if notes := function.attributes.get(name):
        kept = (*(notes[position] for position in positions), *[type(notes[0])()] * added)
        function.set_attribute(name, kept if any(kept) else None)


def _erase_all_but_used(case: Case, dropped: Collection[Op]) -> None:
    function = case.entry
    block = function.body.entry
    for op in reversed(block.ops):
        if op in dropped or (_is_literal(op) and not op.results[0].users):
            op.erase()
    for argument in [each for each in block.arguments if not each.users]:
        block.erase_argument(argument)
    types = (tuple(value.type for value in values) for values in (block.arguments, block.terminator.operands))
    function.set_attribute("function_type", FunctionType(*types))
    function.set_attribute(CONVENTION, None)  # These are no longer the model's arguments and results.
    symbol_dce(case.module)
