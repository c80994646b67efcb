"""Declare native functions, and compile them together when the first one is needed."""

from __future__ import annotations

import ast
import ctypes
import functools
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

from irexplorer import forks
from irexplorer.runtime.background import Job
from irexplorer.runtime.linking.linker import Library, compile_for_this_process
from irexplorer.runtime.native.language import Array, Struct
from irexplorer.runtime.native.translate import Callee, Translator, hints

F = TypeVar("F", bound=Callable[..., Any])

Store = Callable[[str, Callable[[], bytes]], bytes]
"""Takes what an object file depends on besides our source files, and a way to make it. Gives the file."""

_RUNTIME = "irexplorer.runtime."
_store: ContextVar[Store | None] = ContextVar("store", default=None)
_pending: list[NativeFunction] = []
_started: list[tuple[list[NativeFunction], Job[bytes]]] = []
"""The first of the pending functions and their object file, if `start_compiling` has asked for it."""
_placed: dict[str, int] = {}
"""The addresses of the runtime's functions and structs. Code names them, so any process can link it."""
_compiling = forks.Lock()


class NativeFunction:
    """A function in machine code. Python can call it too, and keeps the GIL while it does."""

    def __init__(self, declaration: Callable[..., Any], address: int = 0) -> None:
        self.declaration = declaration
        self.symbol = f"{declaration.__module__}.{declaration.__qualname__}"
        self.known_address = 0
        if address:
            self.place(address)

    def place(self, address: int) -> None:
        """Say where the code is."""
        self.known_address = address
        if self.symbol.startswith(_RUNTIME):
            _placed.setdefault(self.symbol, address)

    @property
    def address(self) -> int:
        """Where the code starts."""
        if not self.known_address:
            _compile_pending()
        return self.known_address

    @functools.cached_property
    def entry(self) -> Callable[..., int]:
        """The function as ctypes calls it."""
        parameters = [ctypes.c_void_p] * self.declaration.__code__.co_argcount
        return ctypes.PYFUNCTYPE(ctypes.c_int64, *parameters)(self.address)

    def __call__(self, *arguments: int) -> Any:
        result_type = hints(self.declaration)["return"]
        word = self.entry(*arguments)
        return None if result_type is type(None) else result_type(word)


def native(function: F) -> F:
    """Compile `function` to machine code. It may use only what `language` describes."""
    _pending.append(NativeFunction(function))
    return cast(F, _pending[-1])


def foreign(library: ctypes.CDLL, name: str) -> Callable[[F], F]:
    """Declare a C function whose parameters are all integers or pointers."""

    def declare(declaration: F) -> F:
        return cast(F, NativeFunction(declaration, _address_of_c(library[name])))

    return declare


def callback(function: F) -> F:
    """Let native code call a Python function, which takes the GIL while it runs. It must not raise."""
    types = [hint for name, hint in hints(function).items() if name != "return"]

    def enter(*words: int) -> int:
        return int(function(*(type_(word) for type_, word in zip(types, words, strict=True))) or 0)

    pointer = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(types))(enter)
    _never_free(pointer)
    return cast(F, NativeFunction(function, _address_of_c(pointer)))


def address_of(function: Callable[..., Any]) -> int:
    """The address of a function declared by `native`, `foreign` or `callback`."""
    return cast(NativeFunction, function).address


def entry_of(function: Callable[..., Any]) -> Callable[..., int]:
    """The quickest way to call a native function. It takes ints, bytes and ctypes arrays."""
    return cast(NativeFunction, function).entry


@contextmanager
def kept_in(store: Store) -> Iterator[None]:
    """Let `store` supply the machine code of the runtime's functions, if they are first needed meanwhile."""
    token = _store.set(store)
    try:
        yield
    finally:
        _store.reset(token)


def start_compiling() -> None:
    """Have LLVM compile the functions declared so far on another thread, since they will be needed soon."""
    with _compiling:
        if _pending and not _started:
            _place_structs()
            # Only LLVM's part can run beside other Python code, so the translation is done here.
            source = _translate(_pending)
            _started.append((list(_pending), Job(lambda: compile_for_this_process(source))))


def _address_of_c(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _never_free(code: object) -> None:
    # Worker threads and late finalisers still run this code while Python shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))


def _compile_pending() -> None:
    with forks.postponed(may_be_helper=True), _compiling:
        if _started:
            functions, code = _started.pop()
            _link(functions, code.result())
        if functions := list(_pending):
            _place_structs()
            _link(functions, _object_file(functions))


def _link(functions: list[NativeFunction], code: bytes) -> None:
    library = Library(code, exports=[function.symbol for function in functions], imports=dict(_placed))
    _never_free(library)
    for function in functions:
        function.place(library[function.symbol])
    del _pending[: len(functions)]


if hasattr(os, "register_at_fork"):
    # LLVM's thread may not have begun at a fork, and the child would wait for it for ever.
    os.register_at_fork(after_in_child=_started.clear)


def _place_structs() -> None:
    """Name those that the runtime keeps in globals."""
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith(_RUNTIME):
            for name, value in list(vars(module).items()):
                if isinstance(value, Struct | Array) and value:
                    _placed.setdefault(f"{module_name}.{name}", int(value))


def _object_file(functions: list[NativeFunction]) -> bytes:
    def make() -> bytes:
        return compile_for_this_process(_translate(functions))

    store, symbols = _store.get(), sorted(function.symbol for function in functions)
    if store is None or not all(symbol.startswith(_RUNTIME) for symbol in symbols):
        return make()
    # The translator reads a global's value once, so the values are part of the code.
    numbers = {
        (function.declaration.__module__, name): int(value)
        for function in functions
        for name, value in vars(sys.modules[function.declaration.__module__]).items()
        if isinstance(value, int) and not isinstance(value, Struct | Array)
    }
    return store(repr([symbols, sorted(_placed), sorted(numbers.items())]), make)


def _translate(functions: list[NativeFunction]) -> str:
    symbols = {address: symbol for symbol, address in _placed.items()}

    @functools.cache
    def definitions(path: str) -> dict[int, ast.FunctionDef]:
        return dict(_by_first_line(ast.parse(Path(path).read_text(encoding="utf-8")).body))

    def translate(function: NativeFunction) -> str:
        code = function.declaration.__code__
        tree = definitions(code.co_filename)[code.co_firstlineno]
        return Translator(function.declaration, _as_callee, symbols).definition(function.symbol, tree)

    return "\n\n".join(
        [*map(translate, functions), *(f'declare i64 @"{symbol}"()' for symbol in list(_placed))]
    )


def _by_first_line(statements: list[ast.stmt]) -> Iterator[tuple[int, ast.FunctionDef]]:
    for node in statements:
        if isinstance(node, ast.If):
            yield from _by_first_line(node.body + node.orelse)
        elif isinstance(node, ast.FunctionDef) and node.decorator_list:
            yield node.decorator_list[0].lineno, node


def _as_callee(function: object) -> Callee | None:
    if not isinstance(function, NativeFunction):
        return None
    address = function.known_address
    by_name = not address or _placed.get(function.symbol) == address
    pointer = f'@"{function.symbol}"' if by_name else f"inttoptr (i64 {address} to ptr)"
    return Callee(pointer, function.declaration)
