"""The arguments on which a debugger runs a trace: those given, or else its examples, or else made-up ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Final, NamedTuple

import numpy as np

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import Module
from irexplorer.runtime.calling.reflection import signature_of
from irexplorer.runtime.calling.signature import Signature, ValueType, choose_function
from irexplorer.trace.steps import Trace

GENERATED_SIZE: Final = 64

_MOST_STEPS_TRIED: Final = 100


class Inputs(NamedTuple):
    function: str
    arguments: Sequence[Any]
    """Arrays that fit the function's parameters."""
    origin: str
    """Where they came from, as in "the example arguments"."""


def inputs_for(
    trace: Trace,
    arguments: Sequence[object] = (),
    function: str | None = None,
    keywords: Mapping[str, object] | None = None,
) -> Inputs:
    """From a call as the user writes it. Raises an `Error` if the arguments do not fit the function."""
    signature = signature_in(trace, function)
    return flat_inputs(
        trace, signature, signature.flatten(arguments, keywords or {}) if arguments or keywords else ()
    )


def flat_inputs(trace: Trace, signature: Signature, arguments: Sequence[object]) -> Inputs:
    """From an argument for each parameter, or none."""
    examples = getattr(trace, "example_arguments", ())
    if arguments or not signature.parameters:
        origin = "your arguments" if arguments else "no arguments"
    elif fit(examples, signature):
        arguments, origin = examples, "the example arguments"
    else:
        with own_faults_reported("making up arguments"):
            arguments, origin = made_up(signature), "made-up arguments"
    return Inputs(signature.name, signature.check(tuple(arguments)), origin)


def signature_in(trace: Trace, function: str | None) -> Signature:
    public = [op for op in _first_readable(trace).children() if isinstance(op, FunctionLike) and op.is_public]
    return signature_of(choose_function({op.sym_name: op for op in public if op.body.blocks}, function))


def _first_readable(trace: Trace) -> Module:
    """A dump may begin in a dialect that we lack, and be lowered to ones that we have."""
    for step in [trace[0], *(step for step in trace[1:] if step.changed)][:_MOST_STEPS_TRIED]:
        with suppress(Error):
            return step.compilable_module
    return trace[0].compilable_module


def fit(examples: Sequence[object], signature: Signature) -> bool:
    """Whether a function can be called on its examples. One may be no more than a shape and a dtype."""
    has_elements = all(np.isscalar(each) or hasattr(each, "__array__") for each in examples)
    return has_elements and len(examples) == len(signature.parameters)


def made_up(signature: Signature) -> list[Any]:
    """Small random floats, and zeros for integers. They are the same every time."""
    random = np.random.default_rng(0)
    return [_generated(each, random) for each in signature.parameters]


def _generated(parameter: ValueType, random: np.random.Generator) -> Any:
    """Zero is an index that every axis has, and small positive floats seldom overflow or make a NaN."""
    shape = [GENERATED_SIZE if size is None else size for size in parameter.shape or ()]
    if parameter.dtype.kind in "iub":
        return np.zeros(shape, parameter.dtype)
    return np.asarray(random.random(shape, np.float32) / 16).astype(parameter.dtype, copy=False)
