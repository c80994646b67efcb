"""Lesson 13: two rewrites of whole layers, checked on small made-up weights."""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from irexplorer import api
from irexplorer.course.answers import function_in, returned
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare, trials
from irexplorer.course.verdict import Wrong

exercise = exercises_of("13_real_models")

Array = NDArray[Any]

_HEADS: Final = 2
_WIDTH: Final = 3
_EPSILON: Final = 1e-5


@exercise
def cached_attention(answer: object) -> str:
    hint = (
        "Put the past ahead of the new keys and values. New token `i` stands at place `past + i`, "
        "and sees every place up to that one."
    )
    for past, new in (2, 1), (2, 2), (1, 3):
        earlier, latest = (np.empty((_HEADS, count, _WIDTH), np.float32) for count in (past, new))
        inputs = list(trials(q=latest, k=latest, v=latest, past_k=earlier, past_v=earlier))
        program = api.compile(function_in(answer), *inputs[0].values(), target="interpreter")
        compare(program, _attention_of_last_tokens, inputs, hint)
    return "A token now costs one row of each matmul, which is the memory-bound case that you measured."


def _attention_of_last_tokens(
    q: Array, k: Array, v: Array, past_k: Array, past_v: Array
) -> tuple[Array, ...]:
    """A token at a time, so that it needs no mask."""
    keys, values, rows = past_k, past_v, []
    for token in range(q.shape[1]):
        keys, values = np.append(keys, k[:, [token]], axis=1), np.append(values, v[:, [token]], axis=1)
        scores = np.einsum("hw,htw->ht", q[:, token], keys) / _WIDTH**0.5
        shares = np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
        rows.append(np.einsum("ht,htw->hw", shares, values))
    return np.stack(rows, axis=1), keys, values


@exercise
def fold_batch_norm(answer: object) -> str:
    fold = function_in(answer)
    channels = np.empty(2, np.float32)
    # All axes of the filters have one length, so that scaling the wrong one shows as wrong numbers.
    examples = {"picture": np.empty((2, 2, 3), np.float32), "filters": np.empty((2, 2, 2, 2), np.float32)}
    examples |= dict.fromkeys(["mean", "variance", "scale", "shift"], channels)
    inputs = [{**each, "variance": np.abs(each["variance"])} for each in trials(extremes=False, **examples)]
    hint = "Write it as `y * a + b`. Then `a` scales axis 0 of the filters, and `b` has the mean in it."
    compare(lambda *arrays: _folded(fold, *arrays), _normalised, inputs, hint, tolerance=1e-3)
    return "That saves little where a batch norm is an epilogue, and much where it has its own kernel."


def _convolved(picture: Array, filters: Array) -> Array:
    """With the channels last."""
    windows = sliding_window_view(picture, filters.shape[2:], axis=(1, 2))
    result: Array = np.einsum("iyxhw,oihw->yxo", windows, filters)
    return result


def _normalised(picture: Array, filters: Array, *statistics: Array) -> Any:
    mean, variance, scale, shift = statistics
    return (_convolved(picture, filters) - mean) / np.sqrt(variance + _EPSILON) * scale + shift


def _folded(fold: Callable[..., Any], picture: Array, filters: Array, *statistics: Array) -> Any:
    match returned(fold(filters, *statistics)):
        case [folded, bias] if np.shape(folded) == filters.shape and np.shape(bias) == filters.shape[:1]:
            return _convolved(picture, folded) + bias
    raise Wrong("Return two arrays: filters of the same shape, and a bias with a number for each output.")
