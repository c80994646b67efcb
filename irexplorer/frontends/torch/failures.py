"""Turns whatever stops PyTorch from tracing a model into an error at the user's line."""

from __future__ import annotations

import contextlib
import inspect
import io
import logging
import traceback
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.importing import Call
from irexplorer.frontends.origins import Frame, Origins
from irexplorer.frontends.torch import questions, substitutes
from irexplorer.frontends.torch.walking import HOLDER

_DATA_DEPENDENT = (
    "GuardOnDataDependentSymNode",
    "DataDependentOutputException",
    "DynamicOutputShapeException",
)
_NEEDS_DATA = (".numpy() is not supported", "Cannot access data pointer", "doesn't have storage")
_LONGEST_CAUSE = 400
_HOOKS = (questions.__file__, substitutes.__file__)
"""These come between the model and PyTorch, and are no end to the model's part of a stack."""


def check_traceable(model: object, holder: Any) -> None:
    """Refuse the kinds of model for which PyTorch's own error would say nothing of use."""
    if isinstance(model, type) and issubclass(model, torch.nn.Module):
        raise Error(
            f"{model.__name__} is a class, not a model", remedy=f"make one: {model.__name__}(...).eval()"
        )
    for path, module in holder.named_modules():
        subject = f"the layer {path}" if path else "the model"
        if isinstance(module, torch.jit.ScriptModule):
            raise Error(
                f"{subject} is TorchScript, which torch.export cannot trace",
                remedy="pass the module that it was made from, or convert it with torch.onnx.export",
            )
        if hasattr(module, "_packed_params"):
            raise Error(
                f"{subject} is quantised, which is not supported", remedy="pass the model from before that"
            )


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """PyTorch logs a traceback, and prints the graph so far, for an error that it raises anyway."""
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


@contextlib.contextmanager
def explained(function: object, call: Call) -> Iterator[None]:
    try:
        with quiet():
            yield
    except Exception as error:
        raise _explanation(error, _place(error, function), call) from None


def _explanation(error: Exception, at: ir.Location, call: Call) -> Error:
    if isinstance(error, ir.Diagnostic):
        return error
    if isinstance(error, Error):
        return ir.Diagnostic(at, error.message, cause=error.cause, remedy=error.remedy)
    if type(error).__name__ in _DATA_DEPENDENT or any(sign in str(error) for sign in _NEEDS_DATA):
        return ir.Diagnostic(
            at,
            "Python needs the value of a tensor here, which is not known until the program runs",
            cause="a model is traced once, on tensors that have only a shape and a dtype",
            remedy="choose with torch.where or torch.cond, and loop with torch.while_loop; or use "
            'torch.compile(model, backend="irexplorer"), which leaves such lines to Python',
        )
    shapes = ", ".join(f"{each.path} is {each.dtype}{list(each.shape)}" for each in call.inputs[:8])
    remedy = "check that the model runs on these examples in PyTorch itself, and that torch.export takes it"
    if any(each.shape[axis] < 2 for each in call.inputs for axis in each.dynamic):
        remedy += "; give dynamic axes a size of 2 or more, since they are traced so"
    return ir.Diagnostic(
        at,
        f"{type(error).__name__}: {summary(error)}",
        cause=f"the model was traced where {shapes}",
        remedy=remedy,
    )


def summary(error: BaseException) -> str:
    """The first paragraph of a message, on one line."""
    first = str(error).strip().partition("\n\n")[0].replace(f"{HOLDER}.", "")
    return " ".join(first.split())[:_LONGEST_CAUSE]


def _place(error: BaseException, function: object) -> ir.Location:
    """The model's innermost line that was running, or else its first."""
    frames = [
        Frame(each.filename, each.lineno or 1, each.name, each.colno, each.end_lineno, each.end_colno)
        for each in traceback.extract_tb(error.__traceback__)
        if each.filename not in _HOOKS
    ]
    if isinstance(ir.diagnostic.innermost(at := Origins().locate((), frames)), ir.Span):
        return at
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return Origins().locate((), [Frame(code.co_filename, code.co_firstlineno, code.co_name)] if code else [])
