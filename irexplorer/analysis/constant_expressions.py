"""Which values of a function are the same at every call, and could be computed before the first.

A *root* is a constant or a load of an immutable global. A *constant expression* is the result of a pure op
that reads only roots and other constant expressions, through its operands or from inside its regions. One
sweep in program order finds them all, since a value that arrives through a block's argument is never one.
An optimisation barrier is not pure, so nothing after it is constant.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from irexplorer.dialects import arith, cf, hal, scf, util
from irexplorer.dialects.interfaces import CallLike, ConstantLike, FunctionLike
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.dialects.slices import Sliced
from irexplorer.ir import (
    Constant,
    FloatType,
    IndexType,
    IntegerType,
    MayTrap,
    Op,
    Pinned,
    TensorType,
    Type,
    Value,
    is_pure,
)
from irexplorer.ir.dominance import reverse_postorder
from irexplorer.rewrite import Declined

_STORABLE = IntegerType | FloatType | IndexType | TensorType | util.BufferType
_CONTROL_FLOW = scf.Loop | scf.While | scf.Choice
_NOTHING_TO_STORE = Declined("its results are not values that a global could hold")

# IREE's convention for tests: these undeclared ops count as pure, and the second is never stored.
STAND_IN, UNSTORED_STAND_IN = "iree_unregistered.const_expr", "iree_unregistered.non_leaf_const_expr"


def inputs_of(op: Op) -> list[Value]:
    """All that an op reads: its operands, and the values that its regions use from outside."""
    return [*op.operands, *op.captures()] if op.regions else list(op.operands)


class ConstantExpressions:
    """The constant expressions of one function. `variables` are the module's globals, by name."""

    def __init__(self, function: FunctionLike, variables: Mapping[str, util.Global]) -> None:
        self.function, self._variables = function, variables
        self.searched = list(_host_ops(function))
        """The ops that the host runs, definitions first. Those in a kernel's body are not among them."""
        self.roots_of: dict[Op, frozenset[Op]] = {}
        """Each constant op, with the roots that it depends on. A root depends on itself."""
        self._positions = {op: position for position, op in enumerate(self.searched)}
        for op in self.searched:
            self._classify(op)

    def is_root(self, op: Op) -> bool:
        return op in self.roots_of.get(op, ())

    def expression(self, op: Op, known: Mapping[Value, object] | None = None) -> list[Op]:
        """The ops that compute a constant op, in order and itself last, short of `known` values."""
        found, pending = {op}, [op]
        while pending:
            for value in inputs_of(pending.pop()):
                producer = value.producer
                if producer and producer not in found and value not in (known or ()):
                    found.add(producer)
                    pending.append(producer)
        return sorted(found, key=self._positions.__getitem__)

    def why_not_constant(self, op: Op) -> Declined | None:
        """A value can be computed at load time only if every call would get the same one."""
        if not op.results or not all(_is_storable(result.type) for result in op.results):
            return _NOTHING_TO_STORE
        if self._starts_expression(op):
            return None
        if isinstance(op, util.GlobalLoad):
            return Declined("it reads the global {}, which may change", op.variable)
        # The operands rule out most ops, and are much quicker to list than what regions use.
        if obstacle := self._variable(op.operands) or self._ineligible(op) or self._variable(inputs_of(op)):
            return obstacle
        if _may_trap(op) and not self._always_runs(op):
            return Declined("it may fail, and stands in code that may not run")
        return None

    def _classify(self, op: Op) -> None:
        if not self.why_not_constant(op):
            sources = [self.roots_of[each.producer] for each in inputs_of(op) if each.producer]
            is_root = self._starts_expression(op)
            self.roots_of[op] = frozenset({op}) if is_root else frozenset().union(*sources)

    def _variable(self, values: Iterable[Value]) -> Declined | None:
        for value in values:
            if (producer := value.producer) in self.roots_of:
                continue
            if isinstance(producer, hal.TensorImport) or value.owner is self.function.body.entry:
                return Declined("it reads an argument of the function", obstacle=producer)
            if producer is None:
                return Declined(
                    "it reads a value that a loop or a branch passes on", obstacle=value.block.parent
                )
            return Declined("it reads the result of {}, which is not a constant expression", producer)
        return None

    def _starts_expression(self, op: Op) -> bool:
        if isinstance(op, util.GlobalLoad):
            variable = self._variables.get(op.variable.leaf)
            return variable is not None and not variable.mutable
        return Constant in op.traits or ConstantLike in op.traits

    def _ineligible(self, op: Op) -> Declined | None:
        if Pinned in op.traits:
            return Declined("its result depends on where it stands")
        if isinstance(op, ScalarOp) and op.parent is not self.function:
            return Declined(
                "arithmetic in {} may be on its way into a kernel, which reads no globals", op.parent
            )
        if op.name in (STAND_IN, UNSTORED_STAND_IN) or is_pure(op):
            return None
        return Declined("it is not pure: it has an effect, or is a barrier to optimisation")

    def _always_runs(self, op: Op) -> bool:
        """Whether any call gets this far: no branch goes round the op, and no check comes before it."""
        if not self.function.is_public or op.block is not self.function.body.entry:
            return False
        return not any(
            isinstance(each, cf.Assert | util.StatusCheckOk | CallLike)
            for each in self.searched[: self._positions[op]]
        )


def _host_ops(parent: Op) -> Iterator[Op]:
    for region in parent.regions:
        for block in reverse_postorder(region) if len(region.blocks) > 1 else region.blocks:
            for op in block.ops:
                yield op
                if isinstance(op, _CONTROL_FLOW):
                    yield from _host_ops(op)


def _is_storable(type_: Type) -> bool:
    return isinstance(type_, _STORABLE)


def _may_trap(op: Op) -> bool:
    """Whether it may go out of bounds, divide by zero or never end."""
    return any(
        isinstance(inner, arith.IntegerDivision | scf.While)
        or (MayTrap in inner.traits and not _is_static_slice(inner))
        for inner in op.walk()
    )


def _is_static_slice(op: Op) -> bool:
    """The verifier has checked the bounds of such a slice."""
    return isinstance(op, Sliced) and all(
        isinstance(operand.type, TensorType) and operand.type.is_static for operand in op.operands
    )
