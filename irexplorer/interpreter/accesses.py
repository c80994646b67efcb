"""How a box of a loop nest's iterations reads and writes one operand, through its indexing map."""

from collections.abc import Sequence

import numpy as np

from irexplorer.interpreter.strided import Array
from irexplorer.interpreter.windows import check_bounds
from irexplorer.ir import AffineMap, Op

Box = Sequence[range]
"""A part of the iteration space: a range for each loop."""


class DirectAccess:
    """For a map that only picks and reorders loops. The elements are a view of the operand."""

    def __init__(self, loops: Sequence[int], box: Box) -> None:
        self._part = (slice(None), *[slice(box[loop].start, box[loop].stop) for loop in loops])
        self._order = (0, *[1 + loops.index(loop) for loop in sorted(loops)])
        self._new_axes = (slice(None), *[slice(None) if loop in loops else None for loop in range(len(box))])

    def read(self, stack: Array) -> Array:
        """The elements, with an axis for lanes and one for each loop."""
        return stack[self._part].transpose(self._order)[self._new_axes]

    def write(self, stack: Array, elements: Array) -> None:
        self.read(stack)[...] = elements


class IndexedAccess:
    """For any other map, such as a convolution's. The elements are gathered by their indices."""

    def __init__(self, op: Op, map_: AffineMap, shape: Sequence[int], box: Box) -> None:
        origin = np.zeros([1] * len(box), np.int64)
        indices = [origin + each for each in map_.evaluate([along(box, loop) for loop in range(len(box))])]
        for axis, index in enumerate(indices):
            check_bounds(op, shape, axis, index)
        self._index = (slice(None), *indices)

    def read(self, stack: Array) -> Array:
        return stack[self._index]

    def write(self, stack: Array, elements: Array) -> None:
        stack[self._index] = elements


Access = DirectAccess | IndexedAccess


def access(op: Op, map_: AffineMap, shape: Sequence[int], box: Box) -> Access:
    return IndexedAccess(op, map_, shape, box) if map_.selected is None else DirectAccess(map_.selected, box)


def along(box: Box, loop: int) -> Array:
    """The indices of one loop, on that loop's axis."""
    indices = np.arange(box[loop].start, box[loop].stop, dtype=np.int64)
    return indices.reshape([-1 if axis == loop else 1 for axis in range(len(box))])
