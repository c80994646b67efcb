"""Runs programs in a child process, so that a crash or a hang costs one case."""

from __future__ import annotations

import faulthandler
import importlib.util
import multiprocessing
import os
import traceback
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection

import numpy as np

import irexplorer as ix
from tools.random_programs.program import Program
from tools.random_programs.settings import applied

REFERENCE, XLA = "interpreter", "xla"
_PATIENCE_SECONDS = 120
_XLA_FLAGS = [
    # Its algebra changes results, as in log(exp(x)) = x. Its folder saturates sums of integers, and it
    # miscounts the trips of a loop in steps of 2.
    "--xla_disable_hlo_passes=algsimp,constant_folding,simplify-while-loops,while-loop-trip-count-annotator",
    "--xla_cpu_experimental_ynn_fusion_type=",  # That library's minimum drops NaN.
    "--xla_allow_excess_precision=false",
    "--xla_backend_optimization_level=0",
    "--xla_cpu_parallel_codegen_split_count=1",
]

Outcome = list[np.ndarray] | str
"""A program's results, or what went wrong."""


def available() -> list[str]:
    """The engines to compare with the interpreter."""
    try:
        ix.compile("func.func @main() { return }", target="vulkan", cache=False)
    except ix.Error:
        ours = ["cpu"]
    else:
        ours = ["cpu", "vulkan"]
    return ours + [XLA] * bool(importlib.util.find_spec("jax"))


class Engines:
    """The child starts when it is first needed, and again after it has died."""

    def __init__(self, patience: float = _PATIENCE_SECONDS) -> None:
        self._patience = patience
        self._child: tuple[multiprocessing.process.BaseProcess, Connection] | None = None

    def run(self, engine: str, program: Program) -> Outcome:
        process, pipe = self._child = self._child or _start()
        try:
            pipe.send((engine, program.text(static=engine == XLA), program.arguments(), program.settings))
            if pipe.poll(self._patience):
                return pipe.recv()
            failure = f"hang: no answer in {self._patience} seconds"
        except (EOFError, OSError):
            process.join()
            failure = f"crash: exit code {process.exitcode}"
        self.close()
        return failure

    def close(self) -> None:
        if self._child:
            process, pipe = self._child
            process.kill()
            process.join()
            pipe.close()
        self._child = None


def _start() -> tuple[multiprocessing.process.BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=[theirs], daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve(pipe: Connection) -> None:
    faulthandler.enable()
    os.environ.setdefault("XLA_FLAGS", " ".join(_XLA_FLAGS))
    while True:
        try:
            engine, text, arguments, settings = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send(
                _on_xla(text, arguments) if engine == XLA else _on_ours(engine, text, arguments, settings)
            )
        except Exception as error:
            expected = engine == XLA or (isinstance(error, ix.Error) and not error.__cause__)
            pipe.send(str(error) if expected else f"{error}\n{traceback.format_exc()}")


def _on_ours(target: str, text: str, arguments: Sequence[np.ndarray], settings: Mapping[str, int]) -> Outcome:
    """Calls twice, since an update in place of a constant or an argument shows only afterwards."""
    with applied(settings):
        program = ix.compile(text, target=target, cache=False)
    before = _bytes(arguments)
    results = _arrays(program.main(*arguments))
    if _bytes(arguments) != before:
        return "the call changed its arguments"
    if target != REFERENCE and _bytes(_arrays(program.main(*arguments))) != _bytes(results):
        return "a second call gave other results"
    return results


def _on_xla(text: str, arguments: Sequence[np.ndarray]) -> Outcome:
    import jax
    from jax.extend.backend import get_backend, get_compile_options

    jax.config.update("jax_enable_x64", True)
    backend = get_backend("cpu")
    executable = backend.compile_and_load(text, backend.devices()[:1], get_compile_options(1, 1))
    return _arrays(executable.execute([jax.device_put(each) for each in arguments]))


def _arrays(results: object) -> list[np.ndarray]:
    return [np.array(each) for each in (results if isinstance(results, tuple | list) else [results])]


def _bytes(arrays: Sequence[np.ndarray]) -> list[bytes]:
    return [each.tobytes() for each in arrays]
