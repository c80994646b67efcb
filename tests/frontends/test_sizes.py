"""Symbolic sizes: what simplifies, what is proved, and that neither changes a value."""

import operator
import random

import pytest

import irexplorer as ix
from irexplorer.frontends.sizes import at_most, factors_in, maximum, minimum, substitute, symbol

n, m = symbol("n"), symbol("m", 1, 8)


def test_equal_sizes_have_one_form():
    assert (n + m) * (n - m) == n * n - m * m
    assert (n + 1) * m * 6 // (2 * m * (n + 1)) == 3
    assert ((n + 1) // 2 + 1) // 2 == (n + 3) // 4
    assert (4 * n + 2) % 2 == 0
    assert minimum(m, 8) == m
    assert maximum(minimum(n, m), n) == n
    assert repr(2 * n * m - (n + 1) // 2 + 1) == "2 * m * n + 1 - ((n + 1) // 2)"


def test_a_comparison_is_proved_or_refused():
    assert n % 3 < 3
    assert not n + m <= n
    with pytest.raises(ix.Error, match="whether n <= m is known only at run time"):
        operator.le(n, m)
    with pytest.raises(ix.Error, match="a fixed size is needed here"):
        range(n)


def random_size(draw, values, depth):
    """An expression, and the number that Python makes of it."""
    if not depth:
        number = draw.randint(-5, 5)
        return draw.choice([*values.items(), (number, number)])
    operation = draw.choice([operator.add, operator.sub, operator.mul, minimum, maximum, divmod])
    left, right = (random_size(draw, values, draw.randrange(depth)) for _ in range(2))
    if operation is divmod:
        operation = draw.choice([operator.floordiv, operator.mod])
        right = draw.choice([(2, 2), (6, 6), (-3, -3), (m, values[m])])
    return tuple(map(operation, left, right))


def test_simplifying_and_proving_agree_with_numbers():
    draw = random.Random(0)
    for _ in range(400):
        values = {n: draw.randint(0, 12), m: draw.randint(1, 8)}
        (a, first), (b, second) = (random_size(draw, values, 4) for _ in range(2))
        assert substitute(a, {next(factors_in(each)): value for each, value in values.items()}) == first
        assert first <= second or not at_most(a, b)
