"""Carrying out one level of the schedules in a kernel, for any target."""

from collections.abc import Callable

from irexplorer.dialects import func, linalg
from irexplorer.dialects.iree_codegen import Schedule
from irexplorer.rewrite import rewriting

Sizes = tuple[int, ...]


def apply_level(
    function: func.Func,
    kind: type[Schedule],
    level: str,
    transform: Callable[[linalg.Structured, Sizes], None],
) -> None:
    """Transform each op whose schedule has this level, and strike the level off."""
    # Consumers go first, since they pull their producers into their loops.
    for op in reversed(function.walk(linalg.Structured)):
        config = kind.of(op)
        if op.is_placed and (sizes := getattr(config, level)) is not None:
            with rewriting(transform, op):
                config.without(level).attach_to(op)
                transform(op, sizes)
