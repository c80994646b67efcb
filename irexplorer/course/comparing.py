"""Compare a learner's program with a reference, and find a small input on which they differ."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from irexplorer.course.answers import returned
from irexplorer.course.verdict import Wrong

Arguments = Mapping[str, NDArray[Any]]
"""In order, under the names that the lesson gives them."""

_RANDOM_TRIALS: Final = 4
_MOST_ELEMENTS_SHOWN: Final = 48


def trials(extremes: bool = False, **examples: NDArray[Any]) -> Iterator[Arguments]:
    """Arguments with the examples' shapes and dtypes, the same each time and the easiest to read first.

    They count upwards, then are small whole numbers, zeros, negative, and random. With `extremes`, the
    largest and smallest numbers follow, and for floats -0, the infinities and NaN.
    """
    random = np.random.default_rng(0)

    def filled(fill: Callable[[NDArray[Any]], Any]) -> Arguments:
        return {
            name: np.reshape(fill(like), like.shape).astype(like.dtype) for name, like in examples.items()
        }

    yield filled(lambda like: np.arange(like.size) % 10 + 1)
    yield filled(lambda like: random.integers(-4, 5, like.size))
    yield filled(lambda like: np.zeros(like.size))
    yield filled(lambda like: random.integers(-9, 0, like.size))
    for _ in range(_RANDOM_TRIALS):
        yield filled(lambda like: random.standard_normal(like.size) * (1 if like.dtype.kind == "f" else 50))
    for _ in range(_RANDOM_TRIALS if extremes else 0):
        yield filled(lambda like: np.resize(random.permutation(_extremes(like.dtype)), like.size))


def _extremes(dtype: np.dtype[Any]) -> NDArray[Any]:
    if dtype.kind == "f":
        limits = np.finfo(dtype)
        return np.array([-0.0, np.inf, -np.inf, np.nan, limits.max, limits.min, limits.tiny], dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    return np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1], dtype)


def compare(
    candidate: Callable[..., Any],
    reference: Callable[..., Any],
    inputs: Iterable[Arguments],
    hint: str | None = None,
    tolerance: float = 1e-4,
) -> None:
    """Raise `Wrong`, with a counterexample, unless both give the same results for all the inputs.

    The tolerance is both absolute and relative. With 0, even the sign of a zero counts.
    """
    for arguments in inputs:
        # Copies, since a learner's function may write to its arguments.
        expected = _as_list(reference(*(each.copy() for each in arguments.values())))
        results = returned(candidate(*(each.copy() for each in arguments.values())))
        found = _as_list(tuple(results) if isinstance(results, list) and len(expected) > 1 else results)
        if len(found) != len(expected):
            count = "one result" if len(found) == 1 else f"{len(found)} results"
            raise Wrong(f"Your answer gives {count}, and should give {len(expected)}.", hint)
        for position, (yours, right) in enumerate(zip(found, expected, strict=True)):
            if difference := _difference(yours, right, tolerance):
                subject = "The result" if len(found) == 1 else f"Result {position}"
                evidence = {name: shown(each) for name, each in arguments.items()}
                evidence |= {"yours gives": shown(yours), "should be": shown(right)}
                raise Wrong(f"{subject} {difference}.", hint, evidence)


def _as_list(results: Any) -> Sequence[NDArray[Any]]:
    return [np.asarray(each) for each in (results if isinstance(results, tuple) else [results])]


def _difference(yours: NDArray[Any], right: NDArray[Any], tolerance: float) -> str | None:
    if yours.dtype.kind in "OSU":
        return "is not an array of numbers"
    if yours.shape != right.shape:
        return f"has the shape {yours.shape}, and should have {right.shape}"
    if right.dtype.kind in "iub":
        same = yours == right
    else:
        same = np.isclose(yours, right, tolerance, tolerance, equal_nan=True)
        if not tolerance:
            same &= (np.signbit(yours) == np.signbit(right)) | np.isnan(right)
    if np.all(same):
        return None
    place = tuple(int(index) for index in np.argwhere(~np.asarray(same))[0])
    where = f" at {list(place)}" if place else ""
    return f"is {yours[place]!s}{where}, and should be {right[place]!s}"


def shown(array: NDArray[Any]) -> str:
    text = np.array2string(array, 90, precision=4, threshold=_MOST_ELEMENTS_SHOWN, edgeitems=2)
    return "\n".join(line for line in text.splitlines() if line)
