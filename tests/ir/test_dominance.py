from hypothesis import given, settings
from hypothesis import strategies as st

from irexplorer.ir import Block
from irexplorer.ir.dialect import unregistered_op
from irexplorer.ir.dominance import dominator_tree


def reachable(edges, without=None):
    seen, pending = set(), [0]
    while pending:
        if (node := pending.pop()) not in seen and node != without:
            seen.add(node)
            pending += edges[node]
    return seen


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.lists(st.integers(1, 6), max_size=3), min_size=7, max_size=7))
def test_a_block_dominates_exactly_those_that_cannot_be_reached_without_it(edges):
    blocks, kind = [Block() for _ in edges], unregistered_op("test.op")
    for block, targets in zip(blocks, edges, strict=True):
        kind.assemble([], [], {}, successors=[blocks[target] for target in targets]).place(block)
    tree = dominator_tree(kind.assemble([], [], {}, [blocks]).regions[0])

    def below(block):
        return {blocks.index(block)}.union(*map(below, tree[block]))

    for node in reachable(edges):
        assert below(blocks[node]) == reachable(edges) - reachable(edges, without=node)
