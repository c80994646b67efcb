"""What a model calls, while it is traced, in place of those parts of PyTorch that would stop the trace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import torch

from irexplorer.frontends.torch.recurrent import CELLS

_library = torch.library.Library("irexplorer", "FRAGMENT")
_library.define(
    "recurrent(Tensor x, Tensor[] states, Tensor[] parameters, bool has_biases, int count, float dropout, "
    "bool training, bool bidirectional, bool batch_first, str kind) -> Tensor[]"
)


@contextmanager
def in_place(has_dynamic_sizes: bool) -> Iterator[None]:
    with ExitStack() as patches:
        # Python would check the values of a distribution's arguments. `torch.compile` turns that off too.
        patches.enter_context(patch.object(torch.distributions.Distribution, "_validate_args", False))
        if has_dynamic_sizes:
            patches.enter_context(patch.object(torch, "max_pool1d", _max_pool))
            for kind in CELLS:
                patches.enter_context(patch.object(torch._VF, kind, partial(_recurrent, kind)))
        yield


def _max_pool(*arguments: Any, **keywords: Any) -> Any:
    """PyTorch's own reads the length as a plain number."""
    return torch.max_pool1d_with_indices(*arguments, **keywords)[0]


def _recurrent(kind: str, x: Any, states: Any, *rest: Any) -> Any:
    """PyTorch finds the shapes of its own op's results by unrolling it, which fixes the length."""
    if x.ndim != 3:  # A packed sequence.
        return getattr(torch, kind)(x, states, *rest)
    return tuple(
        torch.ops.irexplorer.recurrent(x, [states] if torch.is_tensor(states) else states, *rest, kind)
    )


@torch.library.register_fake("irexplorer::recurrent", lib=_library)  # type: ignore[untyped-decorator]
def _recurrent_results(x: Any, states: Sequence[Any], *rest: Any) -> list[Any]:
    *_, bidirectional, _batch_first, _kind = rest
    width = states[0].shape[2] * (1 + bidirectional)
    return [x.new_empty(*x.shape[:2], width), *(x.new_empty(state.shape) for state in states)]
