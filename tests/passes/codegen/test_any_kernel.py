"""Ops that share a kernel come out right at any size, and with the schedules of any GPU."""

import random

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime.vulkan import Gpu


def softmax(x, axis):
    shares = np.exp(x - x.max(axis, keepdims=True))
    return shares / shares.sum(axis, keepdims=True)


def normalized(x, axis):
    centred = x - x.mean(axis, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(axis, keepdims=True) + 1)


KERNELS = {
    "softmax": softmax,
    "normalized": normalized,
    "two axes": lambda x, axis: normalized(x, (1, 2)),
    "nested": lambda x, axis: (x - x.max(2, keepdims=True)).sum(axis),
    "reduced twice": lambda x, axis: x.max(2).sum(1) + 1,
    "one number": lambda x, axis: np.abs(x - x.mean()).max(),
    "argmax": lambda x, axis: x.argmax(axis) * 2,
    "transposed": lambda x, axis: np.swapaxes(x, axis, 2) + 1,
    "gram": lambda x, axis: np.tanh(x @ x.transpose(0, 2, 1) / 64),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", KERNELS)
def test_against_numpy(name, seed, target, monkeypatch):
    chance = random.Random(f"{name}{seed}")
    shape = [chance.choice([1, 2, 5, 12]), *(chance.choice([1, 3, 10, 36, 64, 70, 131]) for _ in range(2))]
    gpu = Gpu(
        compute_units=chance.choice([1, 64]),
        subgroup_arithmetic=chance.random() < 0.5,
        shared_bytes=chance.choice([2 << 10, 32 << 10]),
        most_unrolled_trips=0,
    )
    monkeypatch.setattr(Gpu, "from_config", lambda _: gpu)
    x, axis = np.random.default_rng(seed).standard_normal(shape, np.float32), chance.choice([0, 1, 2, 2])
    found = ix.compile(lambda x: KERNELS[name](x, axis), x, target=target)(x)
    np.testing.assert_allclose(found, KERNELS[name](x, axis), rtol=1e-4, atol=1e-4)


def test_an_argmax_goes_into_a_slice_from_many_workgroups(target):
    def update(x, into):
        into = into.copy()
        into[3:-1] = x.argmax(-1)
        return into

    x, into = np.random.default_rng(0).standard_normal((16384, 10), np.float32), np.zeros(16388, np.int64)
    np.testing.assert_array_equal(ix.compile(update, x, into, target=target)(x, into), update(x, into))


def test_a_long_row_of_booleans_between_two_reductions(target):
    mask = np.random.default_rng(0).random((2, 16384, 4)) < 0.1
    found = ix.compile(lambda mask: mask.any(-1).sum(-1), mask, target=target)(mask)
    np.testing.assert_array_equal(found, mask.any(-1).sum(-1))
