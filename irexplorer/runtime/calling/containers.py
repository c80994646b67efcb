"""Takes apart, and makes again, the containers that a model's arguments and results come in.

No framework is imported here. Whoever holds an instance of a class that is registered with JAX's or PyTorch's
pytrees has imported that framework already, so it is enough to look in `sys.modules`.
"""

from __future__ import annotations

import dataclasses
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

Maker: TypeAlias = Callable[[Sequence[Any]], object]
"""Makes a container from its children, in the order of its keys."""


class Record:
    """Stands in for a class that is not at hand. It answers attributes, keys and positions."""

    def __init__(self, class_name: str, fields: Mapping[Any, Any]) -> None:
        # In the instance's own dictionary, a field named `values` comes before the method.
        vars(self).update({key: each for key, each in fields.items() if isinstance(key, str)})
        self._class_name, self._by_key = class_name, dict(fields)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice) or (isinstance(key, int) and key not in self._by_key):
            return tuple(self)[key]
        return self._by_key[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def __contains__(self, key: object) -> bool:
        return key in self._by_key

    def keys(self) -> Any:
        return self._by_key.keys()

    def values(self) -> Any:
        return self._by_key.values()

    def items(self) -> Any:
        return self._by_key.items()

    def __repr__(self) -> str:
        fields = ", ".join(f"{key}={each!r}" for key, each in self._by_key.items())
        return f"{short_name(self._class_name)}({fields})"


class Contents(NamedTuple):
    """One level of a container."""

    kind: str
    """One of "tuple", "list" and "dict", or a class as "module:Name"."""
    children: Mapping[Any, Any]
    make: Maker | None = None
    detail: object = None
    """What a registered class keeps beside its children, such as its static fields."""


def contents_of(value: Any) -> Contents | None:
    """None for anything but a container."""
    kind = type(value)
    if kind in (tuple, list):
        return Contents(kind.__name__, dict(enumerate(value)))
    if kind in (dict, defaultdict):
        return Contents("dict", value)
    if kind is Record:
        return Contents(value._class_name, value._by_key)
    name = f"{kind.__module__}:{kind.__qualname__}"
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return Contents(name, dict(zip(kind._fields, value, strict=True)), kind._make)
    if isinstance(value, Mapping):
        return Contents(name, dict(value), partial(_mapping, kind, tuple(value)))
    if registered := _known_to_jax(value, name) or _known_to_torch(value, name):
        return registered
    if dataclasses.is_dataclass(kind):
        fields = {field.name: getattr(value, field.name, None) for field in dataclasses.fields(kind)}
        return Contents(name, fields, partial(_dataclass, kind, tuple(fields)))
    if isinstance(value, tuple | list):
        return Contents("tuple" if isinstance(value, tuple) else "list", dict(enumerate(value)))
    return None


def maker_of(class_name: str, keys: tuple[Any, ...]) -> Maker | None:
    """For a program from another process: its class, if that is imported, plain, and has these fields."""
    module, _, path = class_name.partition(":")
    kind: Any = sys.modules.get(module)
    for name in path.split("."):
        kind = getattr(kind, "__dict__", {}).get(name)
    if not isinstance(kind, type):
        return None
    if issubclass(kind, tuple) and getattr(kind, "_fields", None) == keys:
        return getattr(kind, "_make", None)
    if kind is OrderedDict or (dataclasses.is_dataclass(kind) and issubclass(kind, Mapping)):
        return partial(_mapping, kind, keys)
    if dataclasses.is_dataclass(kind) and keys == tuple(field.name for field in dataclasses.fields(kind)):
        return partial(_dataclass, kind, keys)
    return None


def short_name(class_name: str) -> str:
    return class_name.rpartition(":")[2].rpartition(".")[2]


def _mapping(kind: Any, keys: Sequence[Any], children: Sequence[Any]) -> object:
    items = dict(zip(keys, children, strict=True))
    return kind(**items) if dataclasses.is_dataclass(kind) else kind(items)  # type: ignore[operator]


def _dataclass(kind: type, names: Sequence[str], children: Sequence[Any]) -> object:
    """The fields have been through `__post_init__` once already, so it is not run."""
    made: object = object.__new__(kind)
    for name, child in zip(names, children, strict=True):
        object.__setattr__(made, name, child)
    return made


def _known_to_jax(value: object, name: str) -> Contents | None:
    if (trees := sys.modules.get("jax.tree_util")) is None:
        return None
    keyed, structure = trees.tree_flatten_with_path(value, is_leaf=lambda each: each is not value)
    if (node := structure.node_data()) is None:
        return None
    children = {_key(path[0], position): child for position, (path, child) in enumerate(keyed)}
    return Contents(name, children, structure.unflatten, node[1])


def _known_to_torch(value: object, name: str) -> Contents | None:
    trees = sys.modules.get("torch.utils._pytree")
    if trees is None or (node := trees.SUPPORTED_NODES.get(type(value))) is None:
        return None
    children, context = node.flatten_fn(value)
    keys: Sequence[Hashable] = getattr(type(value), "__match_args__", ())
    if len(keys) != len(children):
        keyed = node.flatten_with_keys_fn(value)[0] if node.flatten_with_keys_fn else enumerate(children)
        keys = [_key(entry, position) for position, (entry, _) in enumerate(keyed)]

    def make(new: Sequence[Any]) -> object:
        return node.unflatten_fn(list(new), context)

    return Contents(name, dict(zip(keys, children, strict=True)), make, context)


def _key(entry: object, position: int) -> Hashable:
    """Both frameworks describe a step into a container by an object with a `name` or a `key`."""
    key = getattr(entry, "name", getattr(entry, "key", None))
    return key if isinstance(key, str) else position
