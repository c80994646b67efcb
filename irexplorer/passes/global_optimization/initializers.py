"""Moving work from a function to load time: new globals, and an initializer at a place where it may run."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from irexplorer.analysis.constant_expressions import inputs_of
from irexplorer.analysis.devices import DEFAULT_AFFINITY
from irexplorer.dialects import arith, hal, iree_tensor_ext, util
from irexplorer.dialects.interfaces import CallLike, FunctionLike, HoistableAttribute
from irexplorer.ir import (
    Block,
    Builder,
    IntegerType,
    Module,
    Op,
    TensorType,
    Type,
    Value,
    i64,
    index,
    symbols_in,
    unique_name,
)

Attributes = Mapping[str, Any]


def hoistable_attributes(op: Op) -> dict[str, Any]:
    """The dialect attributes that ask to follow `op`, from it and the ops around it. The innermost wins."""
    found: dict[str, Any] = {}
    for outer in op.ancestors():
        for name, value in outer.attributes.items():
            if "." in name and isinstance(value, HoistableAttribute) and value.attaches_to_hoisted_ops():
                found.setdefault(name, value)
    # The default holds throughout the module anyway.
    found.pop(DEFAULT_AFFINITY, None)
    return found


class Initializers:
    """Adds globals and initializers to a module, each after all that it depends on."""

    def __init__(self, module: Module) -> None:
        self._symbols = symbols_in(module)
        self._module = module
        self._uses_of_name = Counter[str]()
        self.variables = {name: op for name, op in self._symbols.items() if isinstance(op, util.Global)}
        self.stored: dict[Value, util.Global] = {}
        """The values that have moved, and the global that holds each."""
        self._devices = [name for name, variable in self.variables.items() if variable.type is hal.DEVICE]
        self._ready_after: dict[str, Op] = dict(self.variables)
        self._run_at_load: set[Op] = set()
        for op in module.children():
            if isinstance(op, util.Initializer):
                self._note_stores(op)

    def functions(self) -> list[FunctionLike]:
        """Those that no initializer calls, and so find every global set."""
        functions = [op for op in self._module.children() if isinstance(op, FunctionLike)]
        return [each for each in functions if each.body.blocks and each not in self._run_at_load]

    def add(self, expression: Sequence[Op], on_global: Attributes, on_initializer: Attributes) -> None:
        """Compute a copy of the expression in a new initializer, and store its last op's results."""
        last = expression[-1]
        body = Builder(Block(), origin=last)
        earlier = {value: None for op in expression for value in inputs_of(op) if value in self.stored}
        copies = {value: _load(body, self.stored[value], value.type, immutable=False) for value in earlier}
        for op in expression:
            body.clone(op, copies)
        outside = self._place_for(last, [each for op in body.block.ops for each in op.walk(util.GlobalLoad)])
        for result in last.results:
            type_ = _storage_type(result.type)
            variable = util.Global(self._name(type_), "private", type_, attributes=dict(on_global))
            self.stored[result] = self.variables[variable.sym_name] = outside.add(variable)
            self._symbols[variable.sym_name] = variable
            body.add(util.GlobalStore(_convert(body, copies[result], type_), variable.reference))
        body.add(util.Return([]))
        initializer = outside.add(util.Initializer(body.block, attributes=dict(on_initializer)))
        self._ready_after.update({self.stored[result].sym_name: initializer for result in last.results})

    def replace_by_loads(self, op: Op) -> None:
        """Read the op's stored results instead, ahead of any loop that it is in."""
        outermost = next(each for each in op.ancestors() if isinstance(each.parent, FunctionLike))
        build = Builder(outermost.block, outermost, op)
        op.replace_with([_load(build, self.stored[each], each.type, immutable=True) for each in op.results])

    def _note_stores(self, initializer: Op) -> None:
        reached = [initializer]
        for op in (inner for outer in reached for inner in outer.walk()):
            if isinstance(op, util.GlobalStore):
                name = op.variable.leaf
                self._ready_after[name] = self._latest([self._ready_after[name], initializer])
            elif isinstance(op, CallLike) and self._symbols[op.callee.root] not in reached:
                reached.append(self._symbols[op.callee.root])
        self._run_at_load.update(reached)

    def _place_for(self, op: Op, loads: Iterable[util.GlobalLoad]) -> Builder:
        """Just ahead of the op's function, unless a device or an input is only ready further down."""
        function = self._module.body.entry.ancestor_of(op)
        assert function is not None
        names = [*self._devices, *(load.variable.leaf for load in loads)]
        latest = self._latest([function, *(self._ready_after[name] for name in names)])
        return Builder(function.block, function if latest is function else latest.next, op)

    def _latest(self, ops: Iterable[Op]) -> Op:
        return max(ops, key=self._module.body.entry.position)

    def _name(self, type_: Type) -> str:
        stem = "__hoisted_" + re.sub(r"\W+", "_", str(type_)).strip("_")
        count = self._uses_of_name[stem]
        self._uses_of_name[stem] += 1
        return unique_name(f"{stem}_{count - 1}" if count else stem, self._symbols)


def _storage_type(type_: Type) -> Type:
    """An index is stored with a fixed width, and elements of a few bits as the bytes that they fill."""
    if isinstance(type_, TensorType) and isinstance(type_.element, IntegerType):
        bits = type_.size * type_.element.width
        if type_.element.width in (2, 4) and bits % 8 == 0:
            return TensorType((bits // 8,), IntegerType(8))
    return i64 if type_ is index else type_


def _convert(build: Builder, value: Value, type_: Type) -> Value:
    if value.type is type_:
        return value
    if isinstance(type_, TensorType):
        return build(iree_tensor_ext.Bitcast(value, type_))
    return build(arith.IndexCast(value, type_))


def _load(build: Builder, variable: util.Global, type_: Type, *, immutable: bool) -> Value:
    return _convert(build, build(util.GlobalLoad(variable.reference, variable.type, immutable)), type_)
