"""Walks an FX graph of ATen ops, and translates each node.

An op that has no translation is decomposed by PyTorch, alone, and the small graph that results is walked in
its place. That is much quicker than decomposing the whole program, and keeps the ops that we know whole.
What is left is noted, and the walk goes on, so that one error can list it all.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Final

import torch
from torch.fx import Node
from torch.fx.node import map_aggregate, map_arg

from irexplorer import ir
from irexplorer.errors import Error, own_faults_reported
from irexplorer.frontends.importing import refuse_unsupported
from irexplorer.frontends.origins import Layer, Origins
from irexplorer.frontends.torch import decomposing, stacks, table, writes
from irexplorer.frontends.torch.building import AtenBuilder, as_numpy, element_for
from irexplorer.frontends.torch.symbols import SYMBOLIC, expression_of
from irexplorer.frontends.torch.table import Unsupported
from irexplorer.ir import Value

HOLDER: Final = "irexplorer_model"
"""The name under which the module that is exported holds the user's. Paths are shown without it."""

_UNKNOWN: Final = object()
"""The result of an op that is not supported, and of those that use it."""

_PLACEMENT: Final = {"device", "layout", "pin_memory", "memory_format", "non_blocking"}
_REMEDY: Final = "write that part with other ops, or keep it outside the compiled model"


def shown_path(path: str) -> str:
    """A module's or a weight's name, as `named_modules` would give it."""
    for prefix in ("L['self']", "L['fn']", "L['args'][0]", "self", HOLDER):
        if path == prefix or path.startswith(f"{prefix}."):
            path = path[len(prefix) + 1 :]
    return path.replace("_modules['", "").replace("_modules.", "").replace("']", "").removeprefix("L['")


class Walker:
    def __init__(self, build: AtenBuilder) -> None:
        self.build = build
        self.origins = Origins()
        self._unsupported: list[tuple[str, ir.Location]] = []
        self._remedies: dict[str, None] = {}
        self._decomposing: list[Any] = []

    def walk(self, module: Any, inputs: Sequence[object]) -> Any:
        """The results of a whole graph. An input may be a function, which is called at its first use."""
        results = self._run(module, inputs)
        refuse_unsupported(self._unsupported, "; ".join(self._remedies))
        return results

    def locate(self, node: Node) -> ir.Location:
        stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
        layers = [
            Layer(shown_path(path), _class_name(kind), _call_number(key))
            for key, (path, kind) in stack.items()
        ]
        return self.origins.locate(layers, stacks.frames_of(node))

    def _run(self, module: Any, inputs: Sequence[object]) -> Any:
        values: dict[Node, Any] = dict(zip(module.graph.find_nodes(op="placeholder"), inputs, strict=True))

        def value_of(node: Node) -> Any:
            if isinstance(values[node], functools.partial):
                values[node] = values[node]()
            return values[node]

        for node in module.graph.nodes:
            if node.op == "placeholder":
                self._bind_symbols(node.meta.get("val"), values[node])
            elif node.op == "get_attr":
                held = operator.attrgetter(node.target)(module)
                values[node] = self.build.constant(as_numpy(held)) if torch.is_tensor(held) else held
            elif node.op == "output":
                return map_arg(node.args[0], value_of)
            else:
                if not self._decomposing and (stacks.frames_of(node) or node.meta.get("nn_module_stack")):
                    self.build.location = self.locate(node)
                values[node] = self._located(node, value_of)
        raise AssertionError("a graph ends with its output")

    def _located(self, node: Node, value_of: Callable[[Node], Any]) -> Any:
        try:
            with own_faults_reported(f"importing {node.target}"):
                return self._node(node, *map_arg((node.args, node.kwargs), value_of))
        except Unsupported as error:
            if self._decomposing:
                raise
            self._unsupported.append((f"{_name(node.target)} {error.message}".strip(), self.build.location))
            self._remedies[error.remedy or _REMEDY] = None
            return self._stand_in(node.meta.get("val"))
        except ir.Diagnostic:
            raise
        except Error as error:
            located = ir.Diagnostic(
                self.build.location, error.message, cause=error.cause, remedy=error.remedy
            )
            raise located from error.__cause__

    def _node(self, node: Node, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        target, expected = node.target, node.meta.get("val")
        if _has_unknown((arguments, keywords)):
            is_op = isinstance(target, torch._ops.OpOverload)
            if is_op and not (table.find(op := writes.without_writing(target)) or decomposing.find(op)):
                raise Unsupported("")
            return self._stand_in(expected)
        if target is operator.getitem:
            return arguments[0][arguments[1]]
        if isinstance(expected, SYMBOLIC) and self.build.symbols.knows(expression_of(expected)):
            return self.build.symbols.number(expected)
        self.build.all_expected = expected if isinstance(expected, list | tuple) else [expected]
        if isinstance(target, torch._ops.HigherOrderOperator):
            results = self._nested(target.name(), arguments)
        elif isinstance(target, torch._ops.OpOverload):
            results = self._op(node, arguments, keywords)
        elif isinstance(expected, int | float):
            return expected
        else:
            raise Unsupported("")
        return self._as_expected(results, expected)

    def _op(self, node: Node, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        build, op = self.build, writes.without_writing(node.target)
        fakes = map_arg((node.args, node.kwargs), lambda each: each.meta.get("val"))
        refusal = Unsupported("")
        if translation := table.find(op):
            build.operands = fakes[0]
            positional, named = _by_schema(op, arguments, keywords)
            try:
                return translation(build, *positional, **named)
            except Unsupported as error:
                refusal = error
        if op in self._decomposing or not (parts := decomposing.decompose(op, *fakes)):
            raise refusal
        self._decomposing.append(op)
        try:
            leaves = torch.utils._pytree.tree_leaves((arguments, keywords))
            return self._run(parts.module, [leaves[place] for place in parts.inputs])
        except Unsupported as error:
            raise (refusal if translation else error) from None
        finally:
            self._decomposing.pop()

    def _nested(self, name: str, arguments: Sequence[Any]) -> Any:
        """An op that takes graphs, such as `torch.cond`."""
        if not (translation := table.find(f"higher_order.{name}")):
            raise Unsupported("")
        location = self.build.location

        def callable_(argument: object) -> object:
            def call(*inputs: object) -> Any:
                results = self._run(argument, inputs)
                self.build.location = location
                if _has_unknown(results):
                    raise Unsupported("with such an op inside")
                return results

            return call if isinstance(argument, torch.fx.GraphModule) else argument

        return translation(self.build, *map(callable_, arguments))

    def _as_expected(self, result: Any, expected: Any) -> Any:
        """A result with the dtype that PyTorch gives it. Its symbols get their meaning if they are new."""
        build = self.build
        if isinstance(expected, list | tuple):
            results = [result] if isinstance(result, Value) else result
            return [self._as_expected(*pair) for pair in zip(results, expected, strict=True)]
        if isinstance(result, list | tuple) and expected is not None:
            (result,) = result
        if torch.is_tensor(expected):
            if result is None:  # A result that only the op's own backward kernel would read.
                return self._stand_in(expected)
            result = build.cast(result, element_for(expected.dtype))
        self._bind_symbols(expected, result)
        if torch.is_tensor(expected) and all(isinstance(size, int) for size in expected.shape):
            if not result.type.is_static:
                result = build.reshape(result, tuple(expected.shape))
            assert result.type.shape == tuple(expected.shape), f"{result.type} for {expected.shape}"
        return result

    def _bind_symbols(self, expected: Any, result: Any) -> None:
        symbols = self.build.symbols
        if symbols.is_new(expected) and result is not _UNKNOWN:
            symbols.bound[expression_of(expected)] = result
        elif torch.is_tensor(expected) and isinstance(result, Value):
            for axis, size in enumerate(expected.shape):
                if symbols.is_new(size):
                    symbols.bound[expression_of(size)] = self.build.shape(result)[axis]

    def _stand_in(self, expected: Any) -> Any:
        """Zeros in place of a result, if its shape is known."""
        if isinstance(expected, list | tuple):
            return [self._stand_in(each) for each in expected]
        symbols = self.build.symbols
        if torch.is_tensor(expected) and all(symbols.knows(expression_of(size)) for size in expected.shape):
            return self.build.full(symbols.shape(expected), 0, element_for(expected.dtype))
        return _UNKNOWN


def _by_schema(
    op: Any, arguments: Sequence[Any], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """All positional arguments by position, and the other ones that were given and concern the values."""
    named = {name: value for name, value in keywords.items() if name not in _PLACEMENT}
    lacking = [each for each in op._schema.arguments[len(arguments) :] if not each.kwarg_only]
    return [*arguments, *(named.pop(each.name, each.default_value) for each in lacking)], named


def _has_unknown(nest: object) -> bool:
    found: list[bool] = []
    map_aggregate(nest, lambda each: found.append(each is _UNKNOWN))
    return any(found)


def _name(target: Any) -> str:
    is_op = isinstance(target, torch._ops.OpOverload)
    return str(target).removesuffix(".default") if is_op else getattr(target, "__name__", str(target))


def _class_name(kind: object) -> str:
    return kind.__name__ if isinstance(kind, type) else str(kind).rpartition(".")[2]


def _call_number(key: str) -> int:
    """PyTorch tells the calls of one module apart by keys that end in `@1`, `@2` and so on."""
    number = key.rpartition("@")[2]
    return int(number) if "@" in key and number.isdigit() else 0
