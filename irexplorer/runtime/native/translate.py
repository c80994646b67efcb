"""Translate one native function from Python's syntax tree to LLVM IR.

Each variable is a stack slot holding an `i64`, so no phi is needed. Python annotations serve one
purpose: knowing which struct an address points to, and so where its fields lie.
"""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import itertools
import platform
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple, get_args, get_origin

from irexplorer.runtime.native import language
from irexplorer.runtime.native.language import WORD, Array, Struct

ARITHMETIC = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.FloorDiv: "sdiv", ast.Mod: "srem",
    ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.LShift: "shl", ast.RShift: "ashr",
}  # fmt: skip
COMPARISONS = {ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "slt", ast.LtE: "sle", ast.Gt: "sgt", ast.GtE: "sge"}
PAUSE = {
    **dict.fromkeys(["x86_64", "amd64"], "call void @llvm.x86.sse2.pause()"),
    **dict.fromkeys(["aarch64", "arm64"], "call void @llvm.aarch64.isb(i32 15)"),
}.get(platform.machine().lower(), "fence seq_cst")


@functools.cache
def hints(declared: Any) -> dict[str, Any]:
    """Like `typing.get_type_hints` for a function or a struct, but each spelling is compiled only once."""
    found = {}
    for owner in reversed(declared.__mro__) if isinstance(declared, type) else [declared]:
        scope = getattr(owner, "__globals__", None) or vars(sys.modules[owner.__module__])
        for name, hint in inspect.get_annotations(owner).items():
            hint = eval(_compiled(hint), scope) if isinstance(hint, str) else hint
            found[name] = type(None) if hint is None else hint
    return found


@functools.cache
def _compiled(annotation: str) -> CodeType:
    return compile(annotation, "<annotation>", "eval")


@dataclass(frozen=True)
class Callee:
    """A function that native code can name: its address as an LLVM `ptr` constant, and its declaration."""

    pointer: str
    declaration: Callable[..., Any]


class Word(NamedTuple):
    """An LLVM operand, with the Python type of the word that it is or points to."""

    text: str
    type: Any = int


class Translator:
    """Holds the instructions and variables of the function being translated."""

    def __init__(
        self,
        function: Callable[..., Any],
        as_callee: Callable[[object], Callee | None],
        symbols: Mapping[int, str] | None = None,
    ) -> None:
        """`symbols` names the addresses that differ from process to process."""
        self.symbols = symbols or {}
        self.function = function
        self.as_callee = as_callee
        self.variables: dict[str, Word] = {}
        self.slots: list[str] = []
        self.lines: list[str] = []
        self.loop_exits: list[str] = []
        self.numbers = itertools.count()

    def definition(self, symbol: str, tree: ast.FunctionDef) -> str:
        """The whole function as LLVM IR. One that returns nothing returns 0."""
        names = [parameter.arg for parameter in tree.args.args]
        for name in names:
            self.assign(ast.Name(name), Word(f"%{name}", hints(self.function)[name]))
        self.statements(tree.body[1:] if ast.get_docstring(tree, clean=False) else tree.body)
        header = f'define i64 @"{symbol}"({", ".join(f"i64 %{name}" for name in names)}) nounwind {{'
        return "\n".join([header, *self.slots, *self.lines, "ret i64 0", "}"])

    def emit(self, instruction: str, type_: Any = int) -> Word:
        name = f"%v.{next(self.numbers)}"
        self.lines.append(f"{name} = {instruction}")
        return Word(name, type_)

    def slot(self, words: int = 1, type_: Any = int) -> Word:
        name = f"%v.{next(self.numbers)}"
        self.slots.append(f"{name} = alloca [{words} x i64]")
        return Word(name, type_)

    def labels(self, count: int) -> list[str]:
        return [f"b.{next(self.numbers)}" for _ in range(count)]

    def jump(self, target: str, then_start: str) -> None:
        self.lines += [f"br label %{target}", f"{then_start}:"]

    def unsupported(self, node: ast.stmt | ast.expr) -> SyntaxError:
        place = f"{self.function.__code__.co_filename}:{node.lineno}"
        return SyntaxError(f"{place}: a native function cannot use `{ast.unparse(node)}`")

    # Statements

    def statements(self, body: list[ast.stmt]) -> None:
        for node in body:
            self.statement(node)

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.value(value)
            case ast.Assign([target], value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, operator, value):
                self.assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.Return(value):
                result = self.value(value).text if value else "0"
                self.lines += [f"ret i64 {result}", f"{self.labels(1)[0]}:"]
            case ast.Break():
                self.jump(self.loop_exits[-1], *self.labels(1))
            case ast.If(test, body, otherwise):
                self.either(test, lambda: self.statements(body), lambda: self.statements(otherwise))
            case ast.While(test, body, []):
                self.loop(test, body)
            case ast.For(ast.Name() as index, ast.Call(ast.Name("range"), [count]), body, []):
                end = ast.Name(f"{index.id}.end")
                self.assign(end, self.value(count))
                self.assign(index, Word("0"))
                step = ast.AugAssign(index, ast.Add(), ast.Constant(1))
                self.loop(ast.Compare(index, [ast.Lt()], [end]), [*body, step])
            case _:
                raise self.unsupported(node)

    def assign(self, target: ast.expr, value: Word) -> None:
        if isinstance(target, ast.Name) and target.id not in self.variables:
            self.variables[target.id] = self.slot(type_=value.type)
        place = self.place(target)
        self.lines.append(f"store i64 {value.text}, ptr {place.text}")

    def either(self, test: ast.expr, then: Callable[[], None], otherwise: Callable[[], None]) -> None:
        yes, no, end = self.labels(3)
        self.branch(test, yes, no, then_start=yes)
        then()
        self.jump(end, no)
        otherwise()
        self.jump(end, end)

    def loop(self, test: ast.expr, body: list[ast.stmt]) -> None:
        head, inside, end = self.labels(3)
        self.jump(head, head)
        self.branch(test, inside, end, then_start=inside)
        self.loop_exits.append(end)
        self.statements(body)
        self.jump(head, self.loop_exits.pop())

    def branch(self, test: ast.expr, yes: str, no: str, then_start: str) -> None:
        """Go to `yes` or `no`, evaluating no more of `test` than it takes to decide."""
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                return self.branch(operand, no, yes, then_start)
            case ast.BoolOp(operator, [*leading, last]):
                for operand, rest in zip(leading, self.labels(len(leading)), strict=True):
                    targets = (rest, no) if isinstance(operator, ast.And) else (yes, rest)
                    self.branch(operand, *targets, then_start=rest)
                return self.branch(last, yes, no, then_start)
            case ast.Compare(left, [comparison], [right]):
                operands = f"{self.value(left).text}, {self.value(right).text}"
                holds = self.emit(f"icmp {COMPARISONS[type(comparison)]} i64 {operands}")
            case ast.Compare():
                raise self.unsupported(test)
            case _:
                holds = self.emit(f"icmp ne i64 {self.value(test).text}, 0")
        self.lines += [f"br i1 {holds.text}, label %{yes}, label %{no}", f"{then_start}:"]
        return None

    # Expressions

    def static(self, node: ast.expr) -> Any:
        """The Python object that `node` names outside the function, or None if it is computed inside."""
        match node:
            case ast.Name(name) if name not in self.variables:
                scope = self.function.__globals__
                return scope[name] if name in scope else getattr(builtins, name)
            case ast.Attribute(base, name) if not isinstance(self.static(base), Struct | None):
                return getattr(self.static(base), name)
            case ast.Subscript(base, element) if self.static(base) is Array:
                return self.static(base)[self.static(element)]
        return None

    def place(self, node: ast.expr) -> Word:
        """The `ptr` to a variable, a field or an array element."""
        match node:
            case ast.Name(name):
                return self.variables[name]
            case ast.Attribute(base, name):
                struct = self.value(base)
                offset, type_ = str(struct.type.layout[name].offset), hints(struct.type)[name]
            case ast.Subscript(base, index):
                struct = self.value(base)
                offset = self.emit(f"mul i64 {self.value(index).text}, {WORD}").text
                (type_,) = get_args(struct.type)
            case _:
                raise self.unsupported(node)
        return self.emit(f"getelementptr i8, ptr {self.pointer(struct)}, i64 {offset}", type_)

    def pointer(self, address: Word) -> str:
        return self.emit(f"inttoptr i64 {address.text} to ptr").text

    def value(self, node: ast.expr) -> Word:
        known = self.static(node)
        if isinstance(known, Struct | Array) and known in self.symbols:
            return self.emit(f'ptrtoint ptr @"{self.symbols[known]}" to i64', type(known))
        if isinstance(known, int):
            return Word(str(int(known)), type(known))
        if callee := self.as_callee(known):
            return self.emit(f"ptrtoint ptr {callee.pointer} to i64")
        match node:
            case ast.Constant(int(number)):
                return Word(str(int(number)))
            case ast.UnaryOp(ast.USub(), operand):
                return self.emit(f"sub i64 0, {self.value(operand).text}")
            case ast.BinOp(left, operator, right) if type(operator) in ARITHMETIC:
                operands = f"{self.value(left).text}, {self.value(right).text}"
                return self.emit(f"{ARITHMETIC[type(operator)]} i64 {operands}")
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self.value(ast.IfExp(node, ast.Constant(1), ast.Constant(0)))
            case ast.IfExp(test, then, otherwise):
                result = ast.Name(f"chosen.{next(self.numbers)}")
                self.either(
                    test,
                    lambda: self.assign(result, self.value(then)),
                    lambda: self.assign(result, self.value(otherwise)),
                )
                return self.value(result)
            case ast.Call(function, arguments, []):
                return self.built_in(function, arguments) or self.call(function, arguments)
        place = self.place(node)
        return self.emit(f"load i64, ptr {place.text}", place.type)

    def call(self, function: ast.expr, arguments: list[ast.expr]) -> Word:
        known = self.static(function)
        if isinstance(get_origin(known) or known, type):
            return Word(self.value(*arguments).text, known)  # a cast
        if callee := self.as_callee(known):
            pointer, result = callee.pointer, hints(callee.declaration)["return"]
        else:
            address = self.value(function)
            pointer, result = self.pointer(address), get_args(address.type)[-1]
        operands = ", ".join(f"i64 {self.value(argument).text}" for argument in arguments)
        return self.emit(f"call i64 {pointer}({operands})", result)

    def built_in(self, function: ast.expr, arguments: list[ast.expr]) -> Word | None:
        if isinstance(function, ast.Attribute) and function.attr == "bit_length":
            zeros = self.emit(f"call i64 @llvm.ctlz.i64(i64 {self.value(function.value).text}, i1 false)")
            return self.emit(f"sub i64 64, {zeros.text}")
        match known := self.static(function):
            case builtins.min | builtins.max:
                left, right = (self.value(argument).text for argument in arguments)
                holds = self.emit(f"icmp {'slt' if known is min else 'sgt'} i64 {left}, {right}")
                return self.emit(f"select i1 {holds.text}, i64 {left}, i64 {right}")
            case language.size_of:
                return Word(str(language.size_of(self.static(*arguments))))
            case language.stack:
                struct = self.static(*arguments)
                return self.emit(f"ptrtoint ptr {self.slot(len(struct.layout)).text} to i64", struct)
            case language.store32:
                address, word = map(self.value, arguments)
                half = self.emit(f"trunc i64 {word.text} to i32")
                self.lines.append(f"store i32 {half.text}, ptr {self.pointer(address)}")
                return word
            case language.pause:
                self.lines.append(PAUSE)
                return Word("0")
        if getattr(known, "__module__", None) == language.__name__ and not get_origin(known):
            return self.atomic(known, self.place(arguments[0]).text, *map(self.value, arguments[1:]))
        return None

    def atomic(self, operation: object, place: str, *words: Word) -> Word:
        operands = ", ".join([f"ptr {place}", *(f"i64 {word.text}" for word in words)])
        match operation:
            case language.atomic_load:
                return self.emit(f"load atomic i64, {operands} seq_cst, align {WORD}")
            case language.atomic_add:
                return self.emit(f"atomicrmw add {operands} seq_cst")
            case language.atomic_store | language.atomic_exchange:
                return self.emit(f"atomicrmw xchg {operands} seq_cst")
        pair = self.emit(f"cmpxchg {operands} seq_cst seq_cst")
        succeeded = self.emit(f"extractvalue {{i64, i1}} {pair.text}, 1")
        return self.emit(f"zext i1 {succeeded.text} to i64")
