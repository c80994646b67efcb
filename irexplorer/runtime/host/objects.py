"""Reference counting, for every object that a host program can hold.

A function that creates or returns an object gives its caller one reference; a parameter is only
borrowed. Counts are atomic, since calls on several threads share devices, constants and arguments.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from irexplorer.runtime.native import Struct, native
from irexplorer.runtime.native.language import atomic_add
from irexplorer.runtime.native.system import calloc, free


class Object(Struct):
    """The header of a counted object. `destroy` frees it when the last reference goes."""

    references: int
    destroy: Callable[[Any], None]


class Bytes(Object):
    """A read-only run of host memory: a constant, a string or an executable's binary."""

    data: int
    size: int


@native
def create(size: int, destroy: Callable[[Any], None]) -> Object:
    """A zeroed object of `size` bytes."""
    created = Object(calloc(1, size))
    created.references = 1
    created.destroy = destroy
    return created


@native
def destroy_plain(plain: Object) -> None:
    """Free an object that holds no others."""
    free(plain)


@native
def retain(held: Object) -> Object:
    """Take one more reference to an object, which may be null."""
    if held:
        atomic_add(held.references, 1)
    return held


@native
def release(held: Object) -> None:
    """Give up one reference to an object, which may be null."""
    if held and atomic_add(held.references, -1) == 1:
        held.destroy(held)


def read_bytes(source: Bytes) -> bytes:
    """A Python copy of `source`."""
    return ctypes.string_at(source.data, source.size)


def read_text(source: Bytes) -> str:
    """`source` as a string."""
    return read_bytes(source).decode(errors="replace")
