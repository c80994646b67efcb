"""Notes on each node the Python that made it.

PyTorch's own note, `stack_trace`, has only the functions named `forward`, and no columns.
"""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, Final

from torch.fx.experimental.proxy_tensor import get_proxy_mode

from irexplorer.frontends.origins import Frame, frames_in

_KEY: Final = "irexplorer_frames"


def frames_of(node: Any) -> list[Frame]:
    """From the outermost in."""
    return node.meta.get("custom", {}).get(_KEY) or frames_in(node.meta.get("stack_trace") or "")


def call_model(model: Any, arguments: Sequence[object], keywords: Mapping[str, object]) -> object:
    """Each node that is traced meanwhile is given the stack of the calls that made it."""
    tracer = get_proxy_mode().tracer
    create_node = tracer.create_node

    def create_noted_node(*arguments: object, **keywords: object) -> Any:
        node = create_node(*arguments, **keywords)
        # PyTorch carries what is under this key through its own rewrites.
        node.meta["custom"] = {**node.meta.get("custom", {}), _KEY: current()}
        return node

    tracer.create_node = create_noted_node
    try:
        return model(*arguments, **keywords)
    finally:
        del tracer.create_node


def current() -> list[Frame]:
    """The calls that the model is in, from the outermost in."""
    frame, frames = inspect.currentframe(), []
    while (frame := frame and frame.f_back) and frame.f_code is not call_model.__code__:
        module = str(frame.f_globals.get("__name__"))
        if (
            not module.startswith(("torch.", "irexplorer.frontends.torch."))
            or frame.f_code.co_name == "forward"
        ):
            frames.append(_frame(frame.f_code.co_filename, frame.f_code, frame.f_lasti))
    return frames[::-1]


@lru_cache(maxsize=4096)
def _frame(file: str, code: CodeType, offset: int) -> Frame:
    line, end_line, column, end_column = list(code.co_positions())[offset // 2]
    return Frame(file, line or code.co_firstlineno, code.co_name, column, end_line, end_column)
