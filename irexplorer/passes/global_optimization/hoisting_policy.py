"""Decides which constant expressions are worth a global.

A global costs its memory for as long as the program is loaded, and a read of that memory at each use. So
views, fills and broadcasts are made again where they are needed, and move only as part of something larger.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from irexplorer.analysis.constant_expressions import UNSTORED_STAND_IN, ConstantExpressions, inputs_of
from irexplorer.analysis.loop_nests import body_cost, innermost_loops, is_elementwise, reuses_inputs
from irexplorer.dialects import linalg, tensor
from irexplorer.dialects.interfaces import DestinationStyle, NeverStored
from irexplorer.dialects.scalar_ops import splat_value
from irexplorer.ir import Constant, IntegerType, Op, ScalarType, TensorType, Type, Value, element_type, i1
from irexplorer.rewrite import Declined, Reason, active_journal

# A kernel computes this many instructions for an element about as fast as it loads one.
_CHEAP_ELEMENT = 8
_WORTH_STORING = Reason("it is the same at every call, and cheaper to load than to compute")
_PART = Reason("it is the same at every call, and only ops that are hoisted use it")


@dataclass(frozen=True)
class Policy:
    constants: ConstantExpressions
    largest_increase: int
    leave_fusible: bool

    def chosen(self) -> list[Op]:
        """The largest expressions worth storing that the rest of the function uses, in program order."""
        constants, chosen = self.constants, []
        needed: set[Op | None] = set()
        for op in reversed(constants.searched):
            if op not in constants.roots_of or constants.is_root(op):
                continue
            if op in needed or any(self._is_variable(user) for each in op.results for user in each.users):
                if obstacle := self.obstacle(op):
                    obstacle.answer("hoisted", Policy.obstacle, op)
                    needed.update(value.producer for value in inputs_of(op))
                else:
                    chosen.append(op)
                    _WORTH_STORING.answer("hoisted", Policy.obstacle, op)
            elif any(result.users for result in op.results):
                _PART.answer("hoisted", Policy.obstacle, op)
        if active_journal():
            self._explain_the_rest()
        return chosen[::-1]

    def _explain_the_rest(self) -> None:
        for op in self.constants.searched:
            if op.results and (obstacle := self.constants.why_not_constant(op)):
                obstacle.answer("hoisted", ConstantExpressions.why_not_constant, op)
            elif self.constants.is_root(op):
                Declined("it is a constant already, so there is no work to move").answer(
                    "hoisted", Policy.chosen, op
                )

    def obstacle(self, op: Op) -> Declined | None:
        """Store a constant expression only if that beats making it again at each call."""
        if obstacle := _cheaper_to_remake(op) or _awkward_type(op.result_types):
            return obstacle
        increase = _total_bytes(op.results) - _total_bytes(self._root_tensors(op))
        if increase > self.largest_increase:
            template = "it would take {} bytes more than the constants it comes from, and the limit is {}"
            return Declined(template, increase, self.largest_increase)
        return self._better_left(op) if self.leave_fusible else None

    def _is_variable(self, user: Op) -> bool:
        """Whether this user is no constant op, nor inside one."""
        return not any(outer in self.constants.roots_of for outer in user.ancestors())

    def _root_tensors(self, op: Op) -> list[Value]:
        return [
            root.result for root in self.constants.roots_of[op] if isinstance(root.result.type, TensorType)
        ]

    def _better_left(self, op: Op) -> Declined | None:
        """What folding or fusion will make all but free."""
        expression = self.constants.expression(op)
        nests = [each for outer in expression for each in outer.walk(linalg.Structured)]
        is_literal = all(Constant in root.traits for root in self.constants.roots_of[op])
        if is_literal and not nests and all(isinstance(each, ScalarType) for each in op.result_types):
            return Declined("it is a number that can be worked out at compile time")
        if _is_reordered_for_products(op):
            return Declined(
                "the matmul that uses it can read its source in any order",
                obstacle=next(iter(op.result.users)),
            )
        data = [each for each in self._root_tensors(op) if splat_value(each) is None]
        if _total_bytes(op.results) <= _total_bytes(data):
            return None
        if any(map(_is_overwritten, op.results)):
            return Declined("it is updated in place, so each call would have to copy it")
        if not isinstance(op, linalg.Structured) or not all(map(is_elementwise, nests)):
            return None
        if is_literal and not data and not any(nest.index_ops for nest in nests):
            return Declined("all its elements are the same")
        if sum(map(body_cost, nests)) <= _CHEAP_ELEMENT:
            return Declined("the kernel that uses it can compute an element as fast as load it")
        return None


def _cheaper_to_remake(op: Op) -> Declined | None:
    if NeverStored in op.traits or op.name == UNSTORED_STAND_IN:
        return Declined("{} moves only as part of a larger expression", op)
    if not inputs_of(op):
        return Declined("it reads no constant from outside itself")
    if not isinstance(op, linalg.Structured):
        return None
    tensors = [each.type for each in op.inputs if isinstance(each.type, TensorType)]
    if not tensors:
        return Declined("it reads no tensor, so making it costs less than loading it")
    if not is_elementwise(op):
        return None
    if _is_broadcast(op):
        return Declined("it is a broadcast, which would store each element many times")
    if max(_bits(each.element) for each in tensors) < min(_bits(each.element) for each in op.result_types):
        return Declined("it widens its elements, and the narrow ones are quicker to load")
    return None


def _is_broadcast(op: Op | None) -> bool:
    """Whether it only repeats elements, or reorders those that were repeated, as a change of layout does."""
    while isinstance(op, tensor.ExpandShape | tensor.CollapseShape) or _is_copy(op):
        assert op is not None
        if isinstance(op, linalg.Structured) and all(
            len(m.results) < len(op.iterators) for m in op.input_maps
        ):
            return True
        op = op.operands[0].producer
    return False


def _is_copy(op: Op | None) -> bool:
    return isinstance(op, linalg.Structured) and is_elementwise(op) and len(op.scalar_body.ops) == 1


def _is_reordered_for_products(op: Op) -> bool:
    if not isinstance(op, linalg.Generic) or body_cost(op) or not is_elementwise(op) or len(op.results) > 1:
        return False
    return len(op.inputs) == 1 and all(
        isinstance(user, linalg.Generic)
        and op.result not in user.outputs
        and (reuses_inputs(user) or _sums_rows_of_source(op, user))
        for user in op.result.users
    )


def _sums_rows_of_source(copy: linalg.Generic, user: linalg.Generic) -> bool:
    """A matrix times a vector reads each element once, and does so fastest along the rows that it sums."""
    read = user.maps[user.inputs.index(copy.result)] if copy.result in user.inputs else None
    if read is None or len(user.inputs) < 2 or not copy.maps[0].is_permutation:
        return False
    source = copy.maps[0].compose(copy.maps[-1].inverse()).compose(read)
    return not innermost_loops(source).isdisjoint(user.reduction_loops)


def _awkward_type(types: Iterable[Type]) -> Declined | None:
    for type_ in types:
        if isinstance(type_, TensorType) and not type_.is_static:
            return Declined("its size is not known at compile time")
        if element_type(type_) is i1 or (isinstance(type_, IntegerType) and type_.width % 8):
            return Declined("a value of type {} does not fill its bytes", type_)
    return None


def _is_overwritten(value: Value) -> bool:
    return any(
        isinstance(user, DestinationStyle) and value in map(user.destination, user.results)
        for user in value.users
        if value in user.operands
    )


def _bits(element: ScalarType) -> int:
    return element.width if isinstance(element, IntegerType) else 8 * element.bytes


def bytes_of(type_: Type) -> int:
    """The room that a tensor takes. Anything else, and a tensor of unknown size, counts as nothing."""
    if not isinstance(type_, TensorType) or not type_.is_static:
        return 0
    return -(-type_.size * (8 if type_.element is i1 else _bits(type_.element)) // 8)


def _total_bytes(values: Iterable[Value]) -> int:
    return sum(bytes_of(value.type) for value in values)
