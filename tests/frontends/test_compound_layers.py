"""The layers that importers share, against their definitions in NumPy, with static and with `?` sizes."""

import math

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import irexplorer as ix
from irexplorer.dialects.stablehlo import Direction
from irexplorer.frontends.compound import activations, control, normalizing, resizing, sampling, windows
from tests.frontends.building import check, floats, program_of, text_of

X, KERNEL, SCALE = floats(2, 4, 8), floats(4, 2, 3), floats(4)
MASK = np.tril(np.ones((4, 4), bool), -1)
GRID = floats(2, 5, 1)
CORNERS = {"mode": "linear", "coordinates": "align_corners"}
OVERHANGING = {"strides": [2], "padding": [(1, 1)], "ceil_mode": True}


def standardized(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def attended():
    powers = np.exp(X @ X.swapaxes(1, 2) / math.sqrt(8)) * MASK
    return powers / np.maximum(powers.sum(-1, keepdims=True), 1e-30) @ X


def overhanging_windows():
    return sliding_window_view(np.pad(X, [(0, 0), (0, 0), (1, 2)], constant_values=np.nan), 3, 2)[:, :, ::2]


def convolved():
    taps = sliding_window_view(np.pad(X, [(0, 0), (0, 0), (1, 1)]), 3, 2)[:, :, ::2].reshape(2, 2, 2, 4, 3)
    return np.einsum("ngclk,gock->ngol", taps, KERNEL.reshape(2, 2, 2, 3)).reshape(2, 4, 4)


def spread():
    result = np.zeros((2, 2, 17), np.float32)
    for place in range(8):
        result[:, :, 2 * place : 2 * place + 3] += np.einsum("nc,cok->nok", X[:, :, place], KERNEL)
    return result[:, :, 1:-1]


def interpolated(rows, places):
    return np.apply_along_axis(lambda row: np.interp(places, range(8), row), -1, rows)


def doubled_twice(b, x):
    def trip(count, rows):
        return [b.add_up(count, 1), b.concatenate([rows, rows], 0)]

    return control.loop(b, [b.size_value(0), x], lambda i, _: b.compare(Direction.LT, i, 2), trip, {1: [0]})[
        1
    ]


CASES = {
    "gelu": (activations.gelu, X * (1 + np.vectorize(math.erf)(X / math.sqrt(2))) / 2),
    "elu": (lambda b, x: activations.elu(b, x, 2), np.where(X > 0, X, 2 * np.expm1(X))),
    "softplus": (lambda b, x: activations.softplus(b, b.multiply(x, 100)), np.logaddexp(0, 100 * X)),
    "log_softmax": (
        lambda b, x: normalizing.log_softmax(b, x, [2]),
        X - np.log(np.exp(X).sum(2, keepdims=True)),
    ),
    "attention": (
        lambda b, x: normalizing.attention(b, x, x, x, b.constant(MASK)),
        attended(),
    ),
    "group_norm": (
        lambda b, x: normalizing.group_norm(b, x, 2, b.constant(SCALE), None, 1e-5).result,
        standardized(X.reshape(2, 2, -1), 2).reshape(X.shape) * SCALE[:, None],
    ),
    "convolution": (
        lambda b, x: windows.convolution(b, x, b.constant(KERNEL), strides=[2], padding=[(1, 1)], groups=2),
        convolved(),
    ),
    "transposed": (
        lambda b, x: windows.transposed_convolution(b, x, b.constant(KERNEL), strides=[2], padding=[(1, 1)]),
        spread(),
    ),
    "average_pool": (
        lambda b, x: windows.average_pool(b, x, [3], count_padding=False, **OVERHANGING),
        np.nanmean(overhanging_windows(), -1),
    ),
    "max_pool_indices": (
        lambda b, x: windows.max_pool_indices(b, x, [3], **OVERHANGING),
        np.nanargmax(overhanging_windows(), -1) + np.arange(-1, 8, 2),
    ),
    "adaptive": (
        lambda b, x: windows.adaptive_average_pool(b, x, [3]),
        np.stack([X[..., start:stop].mean(-1) for start, stop in [(0, 3), (2, 6), (5, 8)]], -1),
    ),
    "nearest": (lambda b, x: resizing.resize(b, x, {2: 2 * b.shape(x)[2]}), X.repeat(2, 2)),
    "linear": (lambda b, x: resizing.resize(b, x, {2: 5}, **CORNERS), interpolated(X, np.linspace(0, 7, 5))),
    "grid_sample": (
        lambda b, x: sampling.grid_sample(b, x, b.constant(GRID), padding="border", align_corners=True),
        np.stack([interpolated(rows, (grid[:, 0] + 1) * 3.5) for rows, grid in zip(X, GRID, strict=True)]),
    ),
    "branch": (
        lambda b, x: control.branch(b, b.size_value(0), lambda: [x], lambda: [b.slice_axis(x, 2, 1)])[0],
        X[..., 1:],
    ),
    "loop": (doubled_twice, np.tile(X, (4, 1, 1))),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("dynamic", [(), ["b.l"]], ids=["static", "dynamic"])
def test_a_layer_follows_its_definition(name, dynamic):
    check(*CASES[name], X, dynamic=dynamic)


@pytest.mark.parametrize("name", ["loop", "linear"])
def test_a_layer_compiles(name):
    check(*CASES[name], X, dynamic=["b.l"], target="cpu")


def test_halves_are_normalised_in_f32():
    x = (300 * X).astype(np.float16)  # Its squares overflow.
    expected = standardized(x.astype(np.float32), 2)
    check(
        lambda b, x: normalizing.layer_norm(b, x, [2], None, None, 1e-5).result, expected, x, tolerance=1e-3
    )


def test_a_window_must_fit():
    def write(b, x):
        return windows.max_pool(b, x, [9])

    message = "a window that spans 9 elements does not fit into an axis of 8"
    with pytest.raises(ix.Error, match=message):
        text_of(write, X)
    with pytest.raises(ix.Error, match=message):
        program_of(write, X, dynamic=["b.l"])(X)
