"""Declare the imports and the read-only data that a module turns out to need, and call the imports."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from irexplorer.dialects import arith, vm
from irexplorer.ir import (
    Builder,
    DenseElements,
    FloatType,
    IntegerType,
    Module,
    Op,
    Parameter,
    ScalarType,
    SymbolRef,
    Symbols,
    Type,
    Value,
    i64,
    index,
    symbols_in,
    unique_name,
)
from irexplorer.runtime.array import element_type_code

_LONGEST_NAME = 24


class Linkage:
    """The declarations at the top of a module that is being converted."""

    def __init__(self, module: Module) -> None:
        self.symbols = Symbols()
        self._block = module.body.entry
        self._last: Op | None = None
        self._names = set(symbols_in(module))
        self._imports = {op.sym_name: op.reference for op in module.children() if isinstance(op, vm.Import)}
        self._rodata: dict[str | DenseElements | Parameter, SymbolRef] = {}

    def rodata(
        self, build: Builder, value: str | DenseElements | Parameter, name: str = "", origin: Op | None = None
    ) -> Value:
        """A reference to these bytes."""
        if value not in self._rodata:
            name = name or "_utf8_" + re.sub(r"\W+", "_", str(value)[:_LONGEST_NAME], flags=re.ASCII)
            name = unique_name(f"{name}_{len(self._rodata)}", self._names)
            self._declare(vm.Rodata(name, "private", value), origin or build.origin)
            self._rodata[value] = SymbolRef.to(name)
        return build(vm.RodataRef(self._rodata[value]))

    def call(self, build: Builder, name: str, arguments: Sequence[Any]) -> Sequence[Value]:
        """Call an import with what `hal.RuntimeCall.arguments` gives."""
        signature = vm.known_imports()[name]
        if name not in self._imports:
            self._declare(vm.Import(name, "private", signature), build.origin)
            self._imports[name] = SymbolRef.to(name)
        passed = [self._pass(build, *pair) for pair in zip(arguments, signature.inputs, strict=True)]
        values, sizes = vm.flatten(passed)
        if any(isinstance(type_, vm.VariadicType) for type_ in signature.inputs):
            return build.add(vm.VariadicCall(self._imports[name], values, signature.results, sizes)).results
        return build.add(vm.Call(self._imports[name], values, signature.results)).results

    def _pass(self, build: Builder, argument: Any, wanted: Type) -> Value | Sequence[Value]:
        match argument:
            case Value():
                return to_word(build, argument) if wanted is i64 else argument
            case str():
                return self.rodata(build, argument)
            case ScalarType():
                return arith.constant(build, element_type_code(argument.dtype), wanted)
            case int():
                return arith.constant(build, argument, wanted)
        return list(argument)

    def _declare(self, op: vm.Rodata | vm.Import, origin: Op | None) -> None:
        following = self._last.next if self._last else self._block.first
        self._last = Builder(self._block, following, origin).add(op)
        self._names.add(op.sym_name)


def to_word(build: Builder, value: Value) -> Value:
    """The bits of a scalar, in the low end of an i64."""
    if value.type is index:
        return build(arith.IndexCast(value, i64))
    bits = _bits_type(build, value.type)
    value = value if value.type is bits else build(arith.Bitcast(value, bits))
    return value if bits is i64 else build(arith.ExtUI(value, i64))


def from_word(build: Builder, word: Value, wanted: Type) -> Value:
    """Undo `to_word`. A value that has the wanted type already stays as it is."""
    if word.type is wanted:
        return word
    if wanted is index:
        return build(arith.IndexCast(word, index))
    bits = _bits_type(build, wanted)
    word = word if bits is i64 else build(arith.TruncI(word, bits))
    return word if wanted is bits else build(arith.Bitcast(word, wanted))


def _bits_type(build: Builder, type_: Type) -> IntegerType:
    if isinstance(type_, IntegerType | FloatType) and type_.width <= i64.width:
        return IntegerType(type_.width)
    assert build.origin is not None
    raise build.origin.error(f"a single {type_} cannot pass between the host and a device")
