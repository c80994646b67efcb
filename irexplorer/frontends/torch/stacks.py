"""Notes on each node the Python that made it.

PyTorch's own note, `stack_trace`, has only the functions named `forward`, and no columns.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any, Final

from torch.fx.experimental.proxy_tensor import get_proxy_mode

from irexplorer.frontends.origins import Frame, frames_in

_KEY: Final = "irexplorer_frames"


def frames_of(node: Any) -> list[Frame]:
    """From the outermost in."""
    return node.meta.get("custom", {}).get(_KEY) or frames_in(node.meta.get("stack_trace") or "")


@contextmanager
def recorded(outermost: FrameType | None) -> Iterator[None]:
    """Give the nodes that are traced meanwhile the stack of the calls made from a frame."""
    tracer = get_proxy_mode().tracer
    create_node = tracer.create_node

    def create_noted_node(*arguments: object, **keywords: object) -> Any:
        node, frame, frames = create_node(*arguments, **keywords), inspect.currentframe(), []
        while (frame := frame and frame.f_back) and frame is not outermost:
            if (
                not str(frame.f_globals.get("__name__")).startswith("torch.")
                or frame.f_code.co_name == "forward"
            ):
                frames.append(_frame(frame.f_code.co_filename, frame.f_code, frame.f_lasti))
        # PyTorch carries what is under this key through its own rewrites.
        node.meta["custom"] = {**node.meta.get("custom", {}), _KEY: frames[::-1]}
        return node

    tracer.create_node = create_noted_node
    try:
        yield
    finally:
        del tracer.create_node


@lru_cache(maxsize=4096)
def _frame(file: str, code: CodeType, offset: int) -> Frame:
    line, end_line, column, end_column = list(code.co_positions())[offset // 2]
    return Frame(file, line or code.co_firstlineno, code.co_name, column, end_line, end_column)
