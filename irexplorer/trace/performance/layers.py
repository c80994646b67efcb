"""Naming work by the layers of the model that it came from."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import Final

from irexplorer.ir import Constant, Op, Terminator

# By words in an op's name, from the costliest down. Other ops rank between the two lists.
_COSTLY: Final = ("dispatch", "convolution conv_ dot matmul fft", "reduce pooling sort gather scatter")
_PLUMBING: Final = "broadcast reshape empty _shape fill convert global barrier func module"


def rank_of(kind: type[Op]) -> int:
    """How much of a fused kernel's work an op is likely to be. The lowest rank is the most."""
    return len(_COSTLY) + 1 if kind.traits & {Constant, Terminator} else _rank_by_name(kind.name)


@cache
def _rank_by_name(name: str) -> int:
    if _has_any(name, _PLUMBING):
        return len(_COSTLY) + 1
    return next((rank for rank, words in enumerate(_COSTLY) if _has_any(name, words)), len(_COSTLY))


def main_op(ops: Iterable[Op]) -> Op:
    """The one that the others would be said to be fused into."""
    return min(ops, key=lambda op: rank_of(type(op)))


def pattern_of(names: Iterable[str]) -> str:
    """Several layers in few words: `h.*.mlp` if they differ only in numbers, and otherwise `conv1 +2`."""
    distinct = list(dict.fromkeys(filter(None, names)))
    if len(distinct) < 2:
        return "".join(distinct)
    parts = [name.split(".") for name in distinct]
    columns = [set(column) for column in zip(*parts, strict=False)]
    if len(set(map(len, parts))) == 1 and all(len(each) == 1 or "".join(each).isdigit() for each in columns):
        return ".".join(min(each) if len(each) == 1 else "*" for each in columns)
    return f"{distinct[0]} +{len(distinct) - 1}"


def _has_any(name: str, words: str) -> bool:
    return any(word in name for word in words.split())
