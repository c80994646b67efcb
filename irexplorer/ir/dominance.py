"""Dominance: block A dominates block B if every path from the region's entry to B passes through A."""

from collections.abc import Iterator
from functools import reduce

from irexplorer.ir.core import Block, Region


def successors(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after all that dominate it."""
    order: list[Block] = []
    seen = set(region.blocks[:1])
    stack = [(block, iter(successors(block))) for block in seen]
    while stack:
        following = next((each for each in stack[-1][1] if each not in seen), None)
        if following is None:
            order.append(stack.pop()[0])
        else:
            seen.add(following)
            stack.append((following, iter(successors(following))))
    return order[::-1]


def predecessors(region: Region) -> dict[Block, list[Block]]:
    """The blocks that branch to each block, once for each edge."""
    sources: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    for block in region.blocks:
        for successor in successors(block):
            sources[successor].append(block)
    return sources


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """For each reachable block, the blocks that it immediately dominates.

    This is the iteration of Cooper, Harvey and Kennedy: a block's dominator is the nearest common
    ancestor of its predecessors in the tree found so far.
    """
    order = reverse_postorder(region)
    rank = {block: position for position, block in enumerate(order)}
    sources = predecessors(region)
    parent = {block: block for block in order[:1]}
    for each in sources.values():
        # From the last up, the walk to a common ancestor passes each block once, however many edges meet.
        each.sort(key=lambda source: -rank.get(source, 0))

    def common_ancestor(first: Block, second: Block) -> Block:
        while first is not second:
            first, second = (parent[first], second) if rank[first] > rank[second] else (first, parent[second])
        return first

    changed = True
    while changed:
        changed = False
        for block in order[1:]:
            nearest = reduce(common_ancestor, (source for source in sources[block] if source in parent))
            changed |= parent.get(block) is not nearest
            parent[block] = nearest
    children: dict[Block, list[Block]] = {block: [] for block in order}
    for block in order[1:]:
        children[parent[block]].append(block)
    return children


def dominator_walk(region: Region) -> Iterator[tuple[Block, bool]]:
    """Each reachable block twice: with true on entering it, and with false after all that it dominates."""
    children = dominator_tree(region) if len(region.blocks) > 1 else {}
    stack = [(block, True) for block in region.blocks[:1]]
    while stack:
        block, entering = stack.pop()
        yield block, entering
        if entering:
            stack += [(block, False), *((child, True) for child in reversed(children.get(block, ())))]
