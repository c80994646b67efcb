"""The `parameters=` option: data for the weights that a program names."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from irexplorer import ir, weights
from irexplorer.errors import Error, did_you_mean
from irexplorer.ir.parameter import parameters_in, weights_in
from irexplorer.rewrite import POSITION
from irexplorer.runtime.calling.signature import as_array
from irexplorer.weights import Weight, safetensors

ParameterSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | Sequence[ParameterSource]"


@dataclass(frozen=True)
class _Archive:
    """Arrays by key, for the weights of one scope or of any."""

    scope: str | None
    name: str
    arrays: Mapping[str, Any]

    def serves(self, scope: str) -> bool:
        return self.scope in (None, scope, weights.stem_of(scope))


def with_parameters(module: ir.Module, parameters: ParameterSource | None) -> ir.Module:
    """Give the module's weights this data. A scope gets all of its weights anew, or none.

    Other data makes it another scope, so that no text of this module can find the weights of another.
    """
    if parameters is None:
        return module
    archives, wanted = list(_archives(parameters, None)), weights_in(module)
    scopes = {each.scope: [weight for weight in wanted if weight.scope == each.scope] for each in wanted}
    _check_used(archives, list(scopes))
    supplied: dict[tuple[str, str], Weight] = {}
    for scope, members in scopes.items():
        if serving := [each for each in archives if each.serves(scope)]:
            arrays = {each.key: _array_for(each, serving, POSITION in module.attributes) for each in members}
            adopted = weights.adopt(arrays, weights.stem_of(scope) or weights.USUAL_STEM)
            supplied |= {(scope, key): weight for key, weight in adopted.items()}
    for op, name, parameter in parameters_in(module):
        if weight := supplied.get(parameter.weight.name):
            weights.check_fit(parameter.weight, weight, any_sign=True)  # Text may give one key two types.
            op.set_attribute(name, ir.Parameter.of(weight, parameter.type))
    return module


def _check_used(archives: Sequence[_Archive], scopes: Sequence[str]) -> None:
    if not scopes:
        raise Error("parameters= was given, but the program names no weights", remedy="leave it out")
    for archive in archives:
        if not any(map(archive.serves, scopes)):
            stems = ", ".join(sorted({repr(weights.stem_of(scope)) for scope in scopes}))
            raise Error(f"no weight has the scope {archive.scope!r}", remedy=f"leave it out, or use {stems}")


def _array_for(wanted: Weight, archives: Sequence[_Archive], any_sign: bool) -> NDArray[Any]:
    for archive in archives:
        keys = set(archive.arrays)
        for key in ("::".join(wanted.name), wanted.key):
            if key in keys:
                with _reading(archive.name):
                    array = as_array(archive.arrays[key], f"the weight {key!r}")
                weights.check_fit(wanted, array, any_sign=any_sign)
                return array
    offered = [str(key) for archive in archives for key in archive.arrays]
    raise Error(
        f"the weight {wanted.key!r} is not in {' or '.join(each.name for each in archives)}",
        remedy=did_you_mean(wanted.key, offered) or 'give every weight, as trace.save("w.safetensors") does',
    )


def _archives(source: object, scope: str | None) -> Iterator[_Archive]:
    if isinstance(source, str | os.PathLike):
        yield _Archive(scope, str(source), _opened(Path(source)))
    elif isinstance(source, list | tuple):
        for each in source:
            yield from _archives(each, scope)
    elif not isinstance(source, Mapping):
        raise Error(
            f"parameters cannot be a value of type {type(source).__name__}",
            remedy="give a dict of arrays, or the name of a .safetensors or .npz file",
        )
    elif isinstance(source, dict) and source and all(map(_is_archive, source.values())):
        for name, each in source.items():
            yield from _archives(each, name)
    else:
        yield _Archive(scope, "parameters=", source)


def _is_archive(value: object) -> bool:
    return isinstance(value, str | os.PathLike | Mapping)


def _opened(path: Path) -> Mapping[str, Any]:
    if path.suffix.lower() not in (safetensors.SUFFIX, ".npz"):
        raise Error(f"cannot read weights from {path}", remedy="give a .safetensors or .npz file")
    with _reading(str(path)):
        arrays = safetensors.Reader(path) if path.suffix.lower() == safetensors.SUFFIX else np.load(path)
        if not isinstance(arrays, Mapping):
            raise TypeError("it holds one array, and no names")
        return arrays


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise Error(f"cannot read the weights in {name}", cause=cause) from None
