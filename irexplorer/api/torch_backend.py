"""The back end that `torch.compile(model, backend="irexplorer")` finds through this package's entry point.

PyTorch captures a graph, derives a backward graph if gradients are needed, and takes the writes out of both.
Each is then compiled like any other program. If one cannot be, that is an error: none is left to eager mode.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from torch._dynamo.backends.common import aot_autograd
from torch._subclasses.fake_tensor import unset_fake_temporarily

from irexplorer import api
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.frontends.torch.decomposing import without_onednn
from irexplorer.frontends.torch.graphs import FlatGraph

_OPTIONS = ("target", "devices", "cpu", "cache", "schedule", "pipeline", "traces")


def backend(
    graph_module: Any,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Any:
    """`options` are those of `ix.compile`, and `traces`: a list that is given the trace of each graph."""
    settings = _checked(mode, options or {})
    traces = settings.pop("traces", None)

    def compile_graph(flat_module: Any, _: Sequence[Any]) -> Callable[[list[Any]], list[Any]]:
        with unset_fake_temporarily(), own_faults_reported("importing the graph"):
            graph = FlatGraph(flat_module)
            module = graph.as_module()
        if traces is None:
            program = api.compile(module, **settings)
        else:
            traces.append(trace := api.trace(module, **settings))
            program = trace.program
        call = graph.caller(program)
        call._boxed_call = True  # type: ignore[attr-defined]  # It takes its inputs as one list.
        return call

    with without_onednn():
        return aot_autograd(fw_compiler=compile_graph)(graph_module, examples)


def _checked(mode: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    if mode is not None:
        raise Error(
            f"irexplorer has no mode '{mode}'", remedy='leave it out, or give options={"target": "cpu"}'
        )
    for name in options:
        if name not in _OPTIONS:
            remedy = did_you_mean(str(name), _OPTIONS) or f"the options are {', '.join(_OPTIONS)}"
            raise Error(f"irexplorer has no option '{name}'", remedy=remedy)
    if not isinstance(options.get("traces", []), list):
        raise Error(
            "the option 'traces' must be a list", remedy="pass an empty one, and read it after a call"
        )
    return dict(options)
