import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from irexplorer.ir import AffineExpr, AffineMap, AttributeParser, Source
from irexplorer.ir.affine import apply_operator, dim

leaves = st.integers(-5, 5).map(lambda n: lambda point: n) | st.integers(0, 2).map(operator.itemgetter)


def combine(parts):
    sums = st.builds(
        lambda op, f, g: lambda p: op(f(p), g(p)), st.sampled_from([operator.add, operator.sub]), parts, parts
    )
    operators = st.sampled_from(["*", "floordiv", "ceildiv", "mod"])
    return sums | st.builds(
        lambda op, f, n: lambda p: apply_operator(op, f(p), n), operators, parts, st.integers(1, 6)
    )


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.recursive(leaves, combine, max_leaves=8), st.tuples(*[st.integers(-9, 9)] * 3))
def test_simplifying_keeps_the_value_the_text_and_the_bounds_true(formula, point):
    expression = AffineExpr.of(formula([dim(0), dim(1), dim(2)]))
    assert expression.evaluate(point) == formula(point)
    map_ = AffineMap(3, (expression,))
    assert AttributeParser(Source(str(map_))).attribute().evaluate(point) == [formula(point)]
    low, high = expression.bounds([(each - 1, each + 2) for each in point])
    assert low <= formula(point) <= high


@given(st.permutations(range(4)))
@settings(derandomize=True)
def test_a_permutation_and_its_inverse_cancel(order):
    map_ = AffineMap.selecting(4, order)
    assert map_.compose(map_.inverse()).is_identity
