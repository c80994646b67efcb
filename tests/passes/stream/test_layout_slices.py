"""Packing by lifetime never lets live slices overlap, and reuses memory when it can."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from irexplorer.passes.stream.layout_slices import Slice, pack

slices = st.builds(
    lambda first, length, size: Slice(first, first + length, size),
    st.integers(0, 12),
    st.integers(0, 5),
    st.integers(0, 40),
)
quick = settings(derandomize=True, max_examples=200, deadline=None)


@quick
@given(st.lists(slices, max_size=25))
def test_slices_that_are_alive_together_share_no_byte(given_slices):
    offsets, total = pack(given_slices)
    placed = [(each, set(range(at, at + each.size))) for each, at in zip(given_slices, offsets, strict=True)]
    assert all(bytes_ <= set(range(total)) for _, bytes_ in placed)
    assert total <= sum(each.size for each in given_slices)
    for (a, bytes_of_a), (b, bytes_of_b) in itertools.combinations(placed, 2):
        if a.first <= b.last and b.first <= a.last:
            assert not bytes_of_a & bytes_of_b


@quick
@given(st.lists(slices, max_size=25))
def test_slices_of_one_size_take_no_more_than_are_ever_alive(given_slices):
    same = [each._replace(size=3) for each in given_slices]
    most = max(sum(each.first <= step <= each.last for each in same) for step in range(20))
    assert pack(same)[1] == 3 * most


def test_neighbouring_gaps_merge():
    assert pack([Slice(0, 0, 2), Slice(0, 1, 2), Slice(0, 3, 1), Slice(2, 3, 4)]) == ([0, 2, 4, 0], 5)
