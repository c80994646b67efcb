"""Compile a source, unless the cache has the result. A hit on text or a file imports none of the compiler."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from irexplorer import weights
from irexplorer.api.options import Options
from irexplorer.api.program import Program, load_program
from irexplorer.api.storage import files, own_code
from irexplorer.api.storage.cache import Cache, key_of
from irexplorer.api.storage.saved_programs import Compiled
from irexplorer.errors import own_faults_reported
from irexplorer.runtime.native import jit
from irexplorer.weights import Weight

if TYPE_CHECKING:
    from irexplorer.ir import Module


def compile_source(source: object, read: Callable[[], Module], options: Options, use_cache: bool) -> Program:
    """Compile any `ProgramSource`, which `read` gives the module of.

    A model's file is imported every time, since its weights may lie in other files that only it names.
    """
    match source:
        case os.PathLike() if not files.names_model(source):
            return compile_bytes(files.read_bytes(Path(source)), str(Path(source)), options, use_cache)
        case bytes():
            return compile_bytes(source, "<input>", options, use_cache)
        case str():
            return _compile(["text", source], read, options, use_cache)
    return compile_module(read(), options, use_cache)


def compile_bytes(data: bytes, name: str, options: Options, use_cache: bool) -> Program:
    """Compile the contents of a file. Its name counts too, since errors at run time give their place."""

    def read() -> Module:
        from irexplorer.api.inputs import source_text, sources

        return sources.read(source_text.decode(data, name))

    return _compile(["file", name, data], read, options, use_cache)


def compile_module(module: Module, options: Options, use_cache: bool) -> Program:
    """Compile a module that is the caller's to give away."""
    from irexplorer.api.storage.module_identity import identity_of
    from irexplorer.ir.parameter import weights_in

    identity = chain(["module"], identity_of(module))
    return _compile(identity, lambda: module, options, use_cache, weights_in(module))


def _compile(
    identity: Iterable[str | bytes],
    read: Callable[[], Module],
    options: Options,
    use_cache: bool,
    own_weights: Sequence[Weight] = (),
) -> Program:
    """The cache knows the scopes of `own_weights` only by number. It knows a text's by name."""
    numbers = {scope: str(number) for number, scope in enumerate(weights.scopes_of(own_weights))}
    own = {(numbers[each.scope], each.key): each for each in own_weights}

    def unnamed(weight: Weight) -> Weight:
        return Weight(numbers.get(weight.scope, weight.scope), weight.key, weight.shape, weight.dtype)

    if options.adds_passes:
        # No key could stand for a user's code. And if it fails, the error should have the steps before it.
        from irexplorer.api.exploring.tracing import record

        return record(read(), options, passes=None).program
    cache = Cache.usable() if use_cache and options.target != "interpreter" else None
    with own_faults_reported("looking in the cache"):
        key = key_of(identity, options) if cache else None
        if cache and key and (found := cache.find(key)):
            return _load(_with_weights(found, lambda each: own.get(each.name) or weights.find(each)), cache)

    if not cache and options.target != "interpreter":
        jit.start_compiling()
    from irexplorer.api import building, progress

    with progress.shown():
        if not (cache and key):
            return building.build(read(), options)
        compiled = building.lower(read(), options)
    if own_code.digest():  # Much of the compiler was imported only after the key was made.
        cache.keep(key, _with_weights(compiled, unnamed))
    return _load(compiled, cache)


def _with_weights(compiled: Compiled, exchange: Callable[[Weight], Weight]) -> Compiled:
    uses = [replace(use, weight=exchange(use.weight)) for use in compiled.image.weights]
    return replace(compiled, image=replace(compiled.image, weights=uses))


def _load(compiled: Compiled, cache: Cache) -> Program:
    with jit.kept_in(cache.runtime_code):
        return load_program(compiled)
