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
