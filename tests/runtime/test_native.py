"""Native functions mean what the same Python means."""

from __future__ import annotations

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irexplorer.runtime.native import Array, Struct, native, size_of
from irexplorer.runtime.native.language import atomic_add, atomic_exchange, compare_exchange, stack
from irexplorer.runtime.native.system import calloc, free
from irexplorer.runtime.native.translate import Translator


class Node(Struct):
    value: int
    next: Node


class Counted(Node):
    visits: int


@native
def mixture(a: int, b: int) -> int:
    total = 0
    for index in range(a % 7):
        if index == 5:
            break
        total += index * b if index & 1 and not b > 100 else -index
    while a > b or (a == b and a > 3):
        a -= max(a // 2, 1)
        total ^= min(a, b) << 2
    return total + a.bit_length() + (a <= b)


@native
def total_of(node: Node) -> int:
    return node.value + total_of(node.next) if node else 0


@native
def atomics(cells: Array[int]) -> int:
    local = stack(Counted)
    local.visits = 5
    cells[0] = atomic_add(local.visits, 2)
    cells[1] = compare_exchange(local.visits, 5, 9)
    cells[2] = compare_exchange(local.visits, 7, 9)
    cells[3] = atomic_exchange(local.visits, -1)
    return local.visits


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(0, 1000))
def test_arithmetic_and_control_flow(a, b):
    assert mixture(a, b) == mixture.declaration(a, b)


def test_python_and_native_code_agree_on_a_struct():
    first, second = (Counted(calloc(1, size_of(Counted))) for _ in range(2))
    first.value, first.next, first.visits, second.value = 40, second, 1000, -2
    assert size_of(Counted) == 24
    assert total_of(first) == 38
    free(first)
    free(second)


def test_atomics():
    cells = Array(calloc(4, 8))
    assert atomics(cells) == -1
    assert [cells[index] for index in range(4)] == [5, 0, 1, 9]
    free(cells)


def test_what_the_subset_lacks_is_named():
    def listed() -> int: ...

    (tree,) = ast.parse("def listed(): return [1]").body
    with pytest.raises(SyntaxError, match=r"cannot use `\[1\]`"):
        Translator(listed, lambda _: None).definition("listed", tree)
