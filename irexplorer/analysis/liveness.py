"""Whether a value may be needed again after an op, in code with both regions and branches."""

from __future__ import annotations

from dataclasses import dataclass, field

from irexplorer.dialects import hal, scf
from irexplorer.ir import Block, Op, Region, Value
from irexplorer.ir.dominance import predecessors


@dataclass
class _Reach:
    """Where one value is used."""

    last: dict[Block, Op] = field(default_factory=dict)
    """In each block, the last op that uses it, or holds one that does."""
    holders: set[Op] = field(default_factory=set)
    """The ops with a use inside their regions."""
    needed_on_entry: set[Block] = field(default_factory=set)


class Liveness:
    """Studies each value once, when first asked about it. Its uses must not change after that."""

    def __init__(self) -> None:
        self._reaches: dict[Value, _Reach] = {}
        self._predecessors: dict[Region, dict[Block, list[Block]]] = {}

    def is_needed_after(self, value: Value, user: Op, successor: int | None = None) -> bool:
        """Whether `value` may be used again once `user` has started and, if it branches, gone this way."""
        reach = self._reaches.get(value) or self._reaches.setdefault(value, self._study(value))
        if user in reach.holders:
            return True
        for op in user.ancestors():
            block = op.block
            onward = block.terminator.successors
            if op is user and successor is not None:
                onward = (onward[successor],)
            if reach.last[block] is not op or not reach.needed_on_entry.isdisjoint(onward):
                return True
            if block.region is value.block.region:
                break
            # Any other op may run its region again, and with it this very use.
            if not isinstance(block.parent, scf.If | scf.IndexSwitch | hal.DeviceSwitch):
                return True
        return False

    def _study(self, value: Value) -> _Reach:
        reach, home = _Reach(), value.block
        for user in value.users:
            for op in user.ancestors():
                block = op.block
                latest = reach.last.setdefault(block, op)
                if latest is not op and block.position(latest) < block.position(op):
                    reach.last[block] = op
                if op is not user:
                    reach.holders.add(op)
                if block.region is home.region:
                    break
        pending = list(reach.last)
        while pending:
            block = pending.pop()
            if block is not home and block not in reach.needed_on_entry:
                reach.needed_on_entry.add(block)
                pending += self._blocks_before(block)
        return reach

    def _blocks_before(self, block: Block) -> list[Block]:
        region = block.region
        assert region is not None
        if region not in self._predecessors:
            self._predecessors[region] = predecessors(region)
        return self._predecessors[region][block]
