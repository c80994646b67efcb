"""Compares compiled PyTorch models with eager ones. Import it only once `torch` is known to be there."""

import numpy as np
import torch
from torch.utils import _pytree as pytree

import irexplorer as ix
from irexplorer.frontends.torch.building import as_tensor


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def assert_same(found, wanted, tolerance=1e-4):
    """Values, shapes, dtypes and nesting."""
    found = pytree.tree_map(lambda x: as_tensor(np.asarray(x)) if hasattr(x, "dtype") else x, found)
    torch.testing.assert_close(found, wanted, rtol=tolerance, atol=tolerance, equal_nan=True)


def check(model, *examples, others=(), tolerance=1e-4, target="interpreter", **options):
    """Compile for the examples, and compare on those and on each of `others`."""
    program = ix.compile(model, *examples, target=target, cache=False, **options)
    with torch.no_grad():
        for arguments in (examples, *others):
            assert_same(program(*arguments), model(*arguments), tolerance)
    return program
