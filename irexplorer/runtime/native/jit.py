"""Declare native functions, and compile them together when the first one is needed."""

from __future__ import annotations

import ast
import ctypes
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from irexplorer.runtime.linker import Library, compile_for_this_process
from irexplorer.runtime.native.translate import Callee, Translator, hints

F = TypeVar("F", bound=Callable[..., Any])

_pending: list[NativeFunction] = []
_compiling = threading.RLock()


class NativeFunction:
    """A function in machine code. Python can call it too, and keeps the GIL while it does."""

    def __init__(self, declaration: Callable[..., Any], address: int = 0) -> None:
        self.declaration = declaration
        self.symbol = f"{declaration.__module__}.{declaration.__qualname__}"
        self.known_address = address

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


def _address_of_c(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _never_free(code: object) -> None:
    # Worker threads and late finalisers still run this code while Python shuts down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))


def _compile_pending() -> None:
    with _compiling:
        functions = list(_pending)
        if not functions:
            return
        symbols = [function.symbol for function in functions]
        library = Library(compile_for_this_process(_translate(functions)), exports=symbols)
        _never_free(library)
        for function in functions:
            function.known_address = library[function.symbol]
        del _pending[: len(functions)]


def _translate(functions: list[NativeFunction]) -> str:
    @functools.cache
    def definitions(path: str) -> dict[int, ast.FunctionDef]:
        return dict(_by_first_line(ast.parse(Path(path).read_text(encoding="utf-8")).body))

    def translate(function: NativeFunction) -> str:
        code = function.declaration.__code__
        tree = definitions(code.co_filename)[code.co_firstlineno]
        return Translator(function.declaration, _as_callee).definition(function.symbol, tree)

    return "\n\n".join(map(translate, functions))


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
    pointer = f"inttoptr (i64 {address} to ptr)" if address else f'@"{function.symbol}"'
    return Callee(pointer, function.declaration)
