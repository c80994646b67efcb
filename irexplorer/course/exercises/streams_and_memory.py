"""Lesson 8: lay out an arena, and let an update happen in place."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any, Final

import numpy as np

from irexplorer import api
from irexplorer.course.answers import function_in, returned, whole_numbers
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("08_streams_and_memory")

Temporary = tuple[int, int, int]
"""Its first command, its last, and its size."""

_PROGRAMS: Final[Sequence[Sequence[Temporary]]] = (
    [(0, 1, 64), (1, 2, 64), (2, 3, 64)],
    [(0, 1, 256), (1, 2, 128), (2, 3, 512), (3, 4, 64), (4, 5, 256)],  # the lesson's network
    [(0, 4, 128), (1, 2, 512), (2, 3, 256), (3, 4, 512), (4, 5, 128)],  # a residual connection
    [(0, 1, 64), (1, 2, 128), (2, 3, 256), (3, 4, 512), (4, 5, 1024)],  # ever wider
    [(0, 6, 512), (1, 5, 256), (2, 3, 128), (3, 4, 64), (4, 5, 128), (5, 6, 256)],  # a U-Net
)
_ALLOWANCE: Final = 1.25


@exercise
def pack(answer: object) -> str:
    function = function_in(answer)
    for temporaries in _PROGRAMS:
        offsets = _offsets(function(given := list(temporaries)), len(temporaries))
        evidence = {"temporaries": str(temporaries), "your offsets": str(offsets)}
        placed = list(zip(temporaries, offsets, strict=True))
        for one, other in combinations(placed, 2):
            if _collide(*one, *other):
                hint = (
                    "Both ends of a lifetime count: a kernel reads its input while it writes its result."
                    if given == temporaries
                    else "Your function changes its list. Give the offsets in the order that it had."
                )
                raise Wrong(f"{one[0]} and {other[0]} are alive together, and share bytes.", hint, evidence)
        arena, floor = max(offset + size for (_, _, size), offset in placed), _floor(temporaries)
        if arena > _ALLOWANCE * floor:
            raise Wrong(
                f"Nothing overlaps, but your arena takes {arena}, and the floor is {floor}.",
                "Small things fit into the gaps between large ones. Which would you place first?",
                evidence,
            )
    return "On the lesson's network, that beats the compiler. No rule of thumb wins on every program, though."


def _offsets(given: Any, count: int) -> list[int]:
    if (offsets := whole_numbers(returned(given), count, least=0)) is None:
        message = f"For {count} temporaries, give a list of {count} whole numbers, none of them negative."
        raise Wrong(message, evidence={"yours gives": repr(given)[:200]})
    return offsets


def _collide(one: Temporary, offset: int, other: Temporary, other_offset: int) -> bool:
    (first, last, size), (other_first, other_last, other_size) = one, other
    in_time = first <= other_last and other_first <= last
    return in_time and offset < other_offset + other_size and other_offset < offset + size


def _floor(temporaries: Sequence[Temporary]) -> int:
    """The most that is alive at once."""
    starts = (first for first, _, _ in temporaries)
    return max(sum(size for first, last, size in temporaries if first <= now <= last) for now in starts)


@exercise
def update_row(answer: object) -> str:
    def reference(a: Any, row: Any) -> tuple[Any, Any]:
        old = a @ a
        new = np.vstack([old[:3], row, old[4:]])
        return new, np.abs(new - old).max(axis=0)

    function = function_in(answer)
    inputs = trials(a=np.empty((5, 5), np.float32), row=np.empty(5, np.float32))
    compare(
        function, reference, inputs, "The change is from the old row 3, so read that before it is replaced."
    )

    table = np.ones((64, 64), np.float32)
    plan = api.trace(function, table, table[0]).plan
    if plan.temporaries is None or plan.temporaries >= table.nbytes:
        raise Wrong(
            "The results are right, but the program holds a second table.",
            "Only one row differs. Work out the changes without looking at the new table.",
            {"its plan": repr(plan)},
        )
    return "Nothing needs both tables now, so the product is written into the result, and updated there."
