"""Keep the contexts that calls have finished with, and start the thread pool with the first one."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager

from irexplorer import forks
from irexplorer.errors import Error
from irexplorer.runtime.cpu import pool, services, thread_count
from irexplorer.runtime.host import blocks
from irexplorer.runtime.host.context import MOST_QUOTED, Context, clear_failure
from irexplorer.runtime.native import size_of
from irexplorer.runtime.native.system import calloc

idle: list[Context] = []
"""Contexts that no call is using. Append to it what `take` gave."""

_starting = forks.Lock()


def take() -> Context:
    """A context for this thread alone. There are never more than there were calls at one time."""
    try:
        return idle.pop()
    except IndexError:
        return _create()


@contextmanager
def borrowed() -> Iterator[Context]:
    """`take` a context for the length of a `with` block."""
    context = take()
    try:
        clear_failure(context)
        yield context
    finally:
        idle.append(context)


def _create() -> Context:
    with _starting:
        workers = _pool()
    scratch = services.create_scratch()
    if not scratch:
        raise Error("there is no memory left to run a program in")
    workspace = pool.Workspace(calloc(1, size_of(pool.Workspace)))
    workspace.pool = workers
    workspace.scratch = scratch
    context = Context(calloc(1, size_of(Context)))
    context.workspace = workspace
    context.quoted = calloc(MOST_QUOTED, 8)
    return context


@functools.cache
def _pool() -> pool.Pool:
    return pool.create_pool(thread_count())


def _forget_threads() -> None:
    """A forked child has none of its parent's threads, and must not wait for what they held."""
    blocks.CACHE_LOCK.held = 0
    _pool.cache_clear()
    idle.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
