"""Keep fusion from joining work that could run while another device is busy to work that waits for it.

    transfer(%y, @a) + matmul(%x, %w)

As one kernel, the matmul could not start until `%y` had arrived, and would be placed wherever `%y` went.
"""

from irexplorer.dialects import flow, linalg
from irexplorer.ir import Block, Op


class Arrivals:
    """For each op of a block, the last of the block's transfers that it depends on."""

    def __init__(self, block: Block) -> None:
        self._last: dict[Op | None, flow.TensorTransfer] = {}
        for op in block.ops:
            if isinstance(op, flow.TensorTransfer):
                self._last[op] = op
            elif self._last:
                needed = filter(None, (self._last.get(value.producer) for value in op.operands))
                if last := max(needed, key=block.position, default=None):
                    self._last[op] = last

    def last(self, op: Op) -> Op | None:
        return self._last.get(op)

    def would_delay(self, producer: Op, consumer: Op) -> bool:
        """Whether the consumer waits for a device that the producer does not, or is bound for another."""
        own, later = self._last.get(producer), self._last.get(consumer)
        if later is None or later is own:
            return False
        is_computed = isinstance(later.source.producer, linalg.Structured)
        return is_computed or own is None or own.target != later.target
