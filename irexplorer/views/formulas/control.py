"""Loops, branches and calls."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects import (
    cf,
    scf,
)
from irexplorer.dialects.interfaces import CallLike, Index, Yielding
from irexplorer.dialects.slices import known, mix
from irexplorer.ir import Block, Value
from irexplorer.views.formulas.spelling import (
    Say,
    mnemonic_of,
    spell,
    spell_index,
)
from irexplorer.views.notation import (
    Formula,
    call,
    joined,
    listed,
    symbol,
    word,
)


@spell.register
def _passing(op: Yielding, say: Say) -> Formula:
    return joined(mnemonic_of(op).rpartition(".")[2], " ", listed(map(say, op.operands)))


@spell.register
def _loop(op: scf.For, say: Say) -> Formula:
    return joined("for ", say(op.body.arguments[0]), " in ", _range(op.lower, op.upper, op.step, say))


@spell.register
def _parallel_loop(op: scf.Forall, say: Say) -> Formula:
    axes = zip(
        mix(op.static_lowers, op.lowers),
        mix(op.static_uppers, op.uppers),
        mix(op.static_steps, op.steps),
        strict=True,
    )
    ranges = [_range(*bounds, say) for bounds in axes]
    return joined("forall ", listed(map(say, op.body.arguments[: len(ranges)])), " in ", listed(ranges))


def _range(lower: Index, upper: Index, step: Index, say: Say) -> Formula:
    bounds = [upper] if (known(lower), known(step)) == (0, 1) else [lower, upper, step]
    return call("range", [spell_index(bound, say) for bound in bounds])


@spell.register
def _choice(op: scf.If, say: Say) -> Formula:
    return joined("if ", say(op.condition))


@spell.register
def _condition(op: scf.Condition, say: Say) -> Formula:
    return joined("go on if ", say(op.condition))


@spell.register
def _jump(op: cf.Branch, say: Say) -> Formula:
    return joined("goto ", _target(op.target, op.arguments, say))


@spell.register
def _branch(op: cf.CondBranch, say: Say) -> Formula:
    taken, other = _target(op.if_true, op.true_arguments, say), _target(op.if_false, op.false_arguments, say)
    return joined("if ", say(op.condition), " goto ", taken, " else ", other)


def _target(block: Block, arguments: Sequence[Value], say: Say) -> Formula:
    label = word(label_of(block), "irx-symbol")
    return call(label, map(say, arguments)) if arguments else label


def label_of(block: Block) -> str:
    """The block's label in the text."""
    return f"^bb{block.region.blocks.index(block)}" if block.region else "^bb?"


@spell.register
def _call(op: CallLike, say: Say) -> Formula:
    return call(symbol(op.callee), map(say, op.operands))
