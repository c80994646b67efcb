"""How a function's flat arrays nest in the containers that its model takes and gives.

A `Tree` is the shape of such a value: `{"w": array, "scale": 2}` is a `Branch` with a `Slot` and a `Fixed`.
It is plain data, so a program keeps it through text and files, and calls need no framework.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from irexplorer.errors import Error
from irexplorer.runtime.calling.containers import Maker, contents_of, maker_of, short_name
from irexplorer.runtime.calling.containers import Record as Record
from irexplorer.runtime.calling.fixed_values import Fixed, FixedObject, fixed, is_literal

_DEEPEST: Final = 40
_SEQUENCES: Final = ("tuple", "list")
_NO_ARRAYS: Final = (type, ModuleType, str)
"""These may have a `shape` and a `dtype` all the same, as `np.float32`, `np` and `np.str_("a")` do."""

_makers: dict[Hashable, Maker] = {}
"""How to make each class that this process has traced with."""


class Slot(NamedTuple):
    """An array: the function's parameter or result with this number."""

    number: int
    wide: str | None = None
    """A dtype that the model narrows on the way in, as JAX does float64."""


@dataclass(frozen=True)
class Branch:
    """A container. `kind` and `detail` are those of `containers.Contents`."""

    kind: str
    keys: tuple[Any, ...]
    children: tuple[Tree, ...]
    detail: Fixed | FixedObject | None = None

    def items(self) -> Iterator[tuple[Any, Tree]]:
        return zip(self.keys, self.children, strict=True)

    def step(self, key: object) -> str:
        """How Python reaches a child."""
        is_field = self.kind != "dict" and isinstance(key, str) and key.isidentifier()
        return f".{key}" if is_field else f"[{key!r}]"

    @cached_property
    def steps(self) -> tuple[str, ...]:
        return tuple(map(self.step, self.keys))


Tree: TypeAlias = Slot | Fixed | FixedObject | Branch


def is_array(value: object) -> bool:
    """Whether a value has a shape and a dtype, as any framework's arrays do, and their descriptions."""
    return hasattr(value, "shape") and hasattr(value, "dtype") and not isinstance(value, _NO_ARRAYS)


def tree_of(value: object, path: str, slot_for: Callable[[Any, str], Slot | None], depth: int = 0) -> Tree:
    """`slot_for` is asked about every part and its path, in order, and says which are arrays."""
    if (slot := slot_for(value, path)) is not None:
        return slot
    if is_literal(value) or (contents := contents_of(value)) is None:
        return fixed(value)
    if depth > _DEEPEST:
        raise Error(
            f"{path[:40]}… is nested over {_DEEPEST} deep", remedy="check that it does not hold itself"
        )
    keys = tuple(contents.children)
    step = Branch(contents.kind, (), ()).step
    children = tuple(
        tree_of(child, path + step(key), slot_for, depth + 1) for key, child in contents.children.items()
    )
    detail = None if contents.detail in (None, ()) else fixed(contents.detail)
    branch = Branch(contents.kind, keys, children, detail)
    if contents.make and not any(slots(branch)):
        return fixed(value)  # Such as a configuration, which the model should get whole.
    if odd := [key for key in keys if not _is_plain_key(key)]:
        raise Error(f"{path} has the key {odd[0]!r}", remedy="use strings, numbers or tuples of them as keys")
    if contents.make:
        _makers[branch.kind, keys, detail] = contents.make
    return branch


def slots(tree: Tree, path: str = "") -> Iterator[tuple[Slot, str]]:
    """Each array of a tree, with its path."""
    if isinstance(tree, Slot):
        yield tree, path
    elif isinstance(tree, Branch):
        for step, child in zip(tree.steps, tree.children, strict=True):
            yield from slots(child, path + step)


def build(tree: Tree, arrays: Sequence[Any]) -> Any:
    """The value that has these arrays in its slots."""
    if isinstance(tree, Slot):
        return arrays[tree.number]
    if not isinstance(tree, Branch):
        return tree.value
    children = [build(child, arrays) for child in tree.children]
    if tree.kind in _SEQUENCES:
        return children if tree.kind == "list" else tuple(children)
    if tree.kind == "dict":
        return dict(zip(tree.keys, children, strict=True))
    if make := _makers.get((tree.kind, tree.keys, tree.detail)) or maker_of(tree.kind, tree.keys):
        with suppress(Exception):  # A class may insist on its own framework's tensors, in any way it likes.
            return make(children)
    return Record(tree.kind, dict(zip(tree.keys, children, strict=True)))


def map_arrays(change: Callable[[Any], Any], value: object) -> Any:
    """A like nest with each array changed. A list that NumPy can stack is one array, as is a number."""
    if is_array(value) or is_stackable(value) or contents_of(value) is None:
        return change(value)
    changed = []

    def slot_for(part: object, path: str) -> Slot | None:
        if not is_array(part):
            return None
        changed.append(change(part))
        return Slot(len(changed) - 1)

    tree = tree_of(value, "the argument", slot_for)
    return change(value) if isinstance(value, tuple) and not changed else build(tree, changed)


def is_stackable(value: object) -> bool:
    """Whether it is a list, or a tuple without names, of numbers or of arrays of one shape."""
    return _is_row(value) and _stacked_shape(value, 0) is not None


def _is_row(value: object) -> bool:
    return isinstance(value, list) or type(value) is tuple


def _stacked_shape(value: Any, depth: int) -> tuple[int, ...] | None:
    if isinstance(value, int | float | complex):
        return ()
    if is_array(value):
        return tuple(value.shape)
    if not _is_row(value):
        is_like_array = isinstance(value, range) or hasattr(type(value), "__array__")
        return np.shape(value) if is_like_array and not isinstance(value, str) else None
    shapes = {_stacked_shape(each, depth + 1) for each in value} if depth < _DEEPEST else {None}
    inner = next(iter(shapes), ())
    return None if inner is None or len(shapes) > 1 else (len(value), *inner)


def collect(tree: Tree, value: object, path: str, arrays: list[Any]) -> None:
    """Put each array of `value` at its slot's number. Raises unless `value` nests as the tree does."""
    if isinstance(tree, Slot):
        arrays[tree.number] = value
    elif isinstance(tree, Branch):
        for child, step, given in zip(tree.children, tree.steps, _children(tree, value, path), strict=False):
            collect(child, given, path + step, arrays)
    elif not tree.matches(value):
        raise _not_as_traced(f"{path} is {_shown(value)}", tree)


def _children(tree: Branch, value: Any, path: str) -> Sequence[Any]:
    """In the tree's order. Any container will do that has the right keys, or the right length."""
    if type(value) is dict and tree.kind not in _SEQUENCES:
        return _by_key(tree, value, path)
    if type(value) in (tuple, list) and tree.kind != "dict":
        return _by_position(tree, value, path)
    if not is_literal(value):  # A class of a pytree may have a shape and a dtype, as a sparse matrix does.
        if tree.kind in _SEQUENCES:
            if isinstance(value, Iterable) and not isinstance(value, Mapping) and not is_array(value):
                return _by_position(tree, list(value), path)
        elif contents := contents_of(value):
            if tree.detail and contents.make and not tree.detail.matches(contents.detail):
                raise _not_as_traced(f"the static part of {path} is {_shown(contents.detail)}", tree.detail)
            return _by_key(tree, contents.children, path)
    raise Error(
        f"{path} is {_shown(value)}, where a {short_name(tree.kind)} is needed",
        remedy="nest the arguments as the examples were",
    )


def _by_position(tree: Branch, items: Sequence[Any], path: str) -> Sequence[Any]:
    lacking = tree.children[len(items) :]
    if len(items) > len(tree.children) or any(each != Fixed(None) for each in lacking):
        raise Error(
            f"{path} has the length {len(items)}",
            cause=f"the program was compiled for the length {len(tree.children)}",
            remedy="nest the arguments as the examples were, or compile again",
        )
    return items


def _by_key(tree: Branch, items: Mapping[Any, Any], path: str) -> Sequence[Any]:
    found = [items[key] for key in tree.keys if key in items]
    if len(found) == len(tree.keys) == len(items):
        return found
    missing = [key for key in tree.keys if key not in items]
    key = (missing or [key for key in items if key not in tree.keys])[0]
    raise Error(
        f"{path}{tree.step(key)} {'is missing' if missing else 'was not in the examples'}",
        cause=f"the program was compiled for the keys {_shown(list(tree.keys), 200)}",
        remedy="nest the arguments as the examples were, or compile again",
    )


def _not_as_traced(message: str, traced: Fixed | FixedObject) -> Error:
    return Error(
        message,
        cause=f"it was {str(traced)[:200]} when the program was compiled, and only arrays may change",
        remedy="pass that value, or compile again with this one",
    )


def _shown(value: object, limit: int = 80) -> str:
    text = "an array" if is_array(value) else repr(value)
    return text if len(text) <= limit else f"{text[:limit]}…"


def _is_plain_key(key: object) -> bool:
    return all(map(_is_plain_key, key)) if type(key) is tuple else is_literal(key)
