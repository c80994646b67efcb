"""Random numbers, and dropout.

Each element is a hash (SplitMix64) of its place, of which op draws it, and of one seed for the call. That is
element-wise, so it fuses with its users and takes any shape. The numbers are not PyTorch's own.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch

from irexplorer import ir
from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Add, Direction, Multiply
from irexplorer.dialects.stablehlo.random import Distribution
from irexplorer.frontends.compound import sorting
from irexplorer.frontends.sizes import Size
from irexplorer.frontends.torch.building import AtenBuilder, Operand
from irexplorer.frontends.torch.table import translates
from irexplorer.ir import Value

_WORD = ir.IntegerType(64, "u")
_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
_PRECISIONS: dict[ir.Type, int] = {ir.bf16: 8, ir.f16: 11, ir.f64: 53}


def draw_seed(build: AtenBuilder) -> Value:
    """A seed that is new at each call."""
    low, high = (build.full((), bound, ir.i64) for bound in (0, 2**62))
    no_axes = build.constant(np.zeros(0, np.int64))
    return build(stablehlo.Rng(low, high, no_axes, distribution=Distribution.UNIFORM, result=low.type))


def _mixed(build: AtenBuilder, state: Value, count: Operand) -> Value:
    word = build.apply(Add, state, build.apply(Multiply, build.tensor(count, _WORD), _INCREMENT))
    for shift, factor in _ROUNDS:
        shifted = build.apply(stablehlo.ShiftRightLogical, word, shift)
        word = build.scaled(build.apply(stablehlo.Xor, word, shifted), factor)
    return word


def _bits(build: AtenBuilder, count: int) -> Value:
    """Integers of `count` random bits, in the result's shape."""
    assert build.seed is not None
    build.draws += 1
    stream = _mixed(build, build.cast(build.seed, _WORD), build.draws)
    shape = build.result_shape
    words = _mixed(build, stream, build.reshape(build.iota((math.prod(shape),), 0), shape))
    return build.cast(build.apply(stablehlo.ShiftRightLogical, words, 64 - count), ir.i64)


def _chance(build: AtenBuilder, probability: Operand) -> Value:
    threshold = build.scaled(build.tensor(probability, ir.f32), 2**24)
    return build.test(build.cast(_bits(build, 24), ir.f32), Direction.LT, threshold)


@translates("rand rand_like")
def _uniform(build: AtenBuilder, *_: object, **__: object) -> Value:
    """No more bits than the result holds, since rounding could give 1."""
    count = _PRECISIONS.get(build.result_element, 24)
    return build.scaled(build.working(_bits(build, count)), 2.0**-count)


@translates("uniform")
def _uniform_between(build: AtenBuilder, x: Value, low: float, high: float, **_: object) -> Value:
    return build.apply(Add, build.scaled(_uniform(build), high - low), low)


@translates("randn randn_like")
def _normal(build: AtenBuilder, *_: object, **__: object) -> Value:
    odd = build.apply(Add, build.scaled(_bits(build, 24), 2), 1 - 2**24)
    inside = build.scaled(build.working(odd), 2.0**-24)  # Never -1 or 1, which would give an infinity.
    return build.scaled(build.apply(chlo.ErfInv, inside), math.sqrt(2))


@translates("normal_functional")
def _normal_around(build: AtenBuilder, x: Value, mean: float, deviation: float, **_: object) -> Value:
    return build.apply(Add, build.scaled(_normal(build), deviation), mean)


@translates("randint.low")
def _integers(build: AtenBuilder, low: Size, high: Size, *_: object, **__: object) -> Value:
    return build.apply(Add, build.apply(stablehlo.Remainder, _bits(build, 63), high - low), low)


@translates("randint.default")
def _integers_below(build: AtenBuilder, high: Size, *_: object, **__: object) -> Value:
    return _integers(build, 0, high)


@translates("randperm")
def _permutation(build: AtenBuilder, *_: object, **__: object) -> Value:
    return sorting.argsort(build, _bits(build, 63), 0)


@translates("bernoulli")
def _bernoulli(build: AtenBuilder, x: Value, probability: Operand | None = None, **_: object) -> Value:
    return _chance(build, x if probability is None else probability)


@translates("native_dropout")
def _dropout_and_mask(build: AtenBuilder, x: Value, rate: float, train: bool | None) -> tuple[Value, Value]:
    if train is False or rate == 0:
        return x, build.full(build.shape(x), True, ir.i1)
    kept = _chance(build, 1 - rate)
    return build.scaled(
        build.apply(Multiply, build.working(x), kept), 1 / (1 - rate) if rate < 1 else 0
    ), kept


@translates("dropout")
def _dropout(build: AtenBuilder, x: Value, rate: float, train: bool) -> Value:
    return _dropout_and_mask(build, x, rate, train)[0]


def is_used_by(module: Any) -> bool:
    graphs = (each.graph for each in module.modules() if isinstance(each, torch.fx.GraphModule))
    return any(_may_draw(node) for graph in graphs for node in graph.nodes)


def _may_draw(node: Any) -> bool:
    is_tagged = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    return is_tagged and (is_active_dropout(node) or not _dropout_options(node))


def is_active_dropout(node: Any) -> bool:
    options = _dropout_options(node)
    return bool(options) and all(options)


def _dropout_options(node: Any) -> list[object]:
    """The rate and the mode, if the op has dropout in it."""
    declared = node.target._schema.arguments if isinstance(node.target, torch._ops.OpOverload) else []
    names = [each.name for each in declared]
    given = {each.name: each.default_value for each in declared} | dict(zip(names, node.args, strict=False))
    given |= node.kwargs
    wanted = ("p", "train") if "dropout" in str(node.target) else ("dropout", "dropout_p", "train")
    return [given[name] for name in wanted if name in given]
