"""Edit a module in place until it equals another, as a pass would have done it.

Ops that the two share keep their ids and locations, so a journal that listens records only the difference,
and an op can be followed from its source line, through the change, to the machine code.
"""

from __future__ import annotations

from irexplorer.ir import Block, DenseElements, Op, Region, Value
from irexplorer.ir.attributes import format_attribute
from irexplorer.ir.location import Location
from irexplorer.ir.observer import observed_by, observers
from irexplorer.ir.origin import layers_of, located, stack_of
from irexplorer.trace.editing.matching import Matching


def make_like(module: Op, model: Op) -> None:
    """`model` is only read."""
    _Patch(module, model).apply()


class _Patch:
    """Each of its tables leads from a part of the model to the part of the module that stands for it."""

    def __init__(self, module: Op, model: Op) -> None:
        self._model = model
        self._matching = Matching(module, model)
        self._ops = dict(self._matching.kept)
        self._blocks: dict[Block, Block] = {}
        self._values: dict[Value, Value] = {}
        self._surplus: list[Op | Block] = []
        self._surplus_arguments: list[Value] = []

    def apply(self) -> None:
        # Operands come after all ops exist, since a block may use a value from one that is listed later.
        self._update(self._model)
        for wanted, old in self._matching.replaced.items():
            self._ops[wanted].derives_from(old)
            for result, heir in zip(old.results, self._ops[wanted].results, strict=True):
                result.replace_uses(heir)
        for wanted, op in self._ops.items():
            self._connect(op, wanted)
        for each in self._surplus:
            each.erase()
        for argument in self._surplus_arguments:
            argument.block.erase_argument(argument)

    def _update(self, wanted: Op) -> None:
        op = self._ops[wanted]
        for name in op.attributes | wanted.attributes:
            if not _reads_the_same(op.attributes.get(name), wanted.attributes.get(name)):
                op.set_attribute(name, wanted.attributes.get(name))
        for result, wanted_result in zip(op.results, wanted.results, strict=True):
            self._update_value(result, wanted_result)
        for region, wanted_region in zip(op.regions, wanted.regions, strict=True):
            self._update_region(region, wanted_region)

    def _update_value(self, value: Value, wanted: Value) -> None:
        self._values[wanted] = value
        if value.type != wanted.type:
            value.set_type(wanted.type)

    def _update_region(self, region: Region, wanted: Region) -> None:
        self._surplus += region.blocks[len(wanted.blocks) :]
        for missing in wanted.blocks[len(region.blocks) :]:
            Block(argument.type for argument in missing.arguments).place(region)
        for block, wanted_block in zip(region.blocks, wanted.blocks, strict=False):
            self._blocks[wanted_block] = block
            self._update_arguments(block, wanted_block)
            self._update_ops(block, wanted_block)

    def _update_arguments(self, block: Block, wanted: Block) -> None:
        self._surplus_arguments += block.arguments[len(wanted.arguments) :]
        block.add_arguments(argument.type for argument in wanted.arguments[len(block.arguments) :])
        for argument, wanted_argument in zip(block.arguments, wanted.arguments, strict=False):
            self._update_value(argument, wanted_argument)

    def _update_ops(self, block: Block, wanted: Block) -> None:
        staying = {self._ops[op] for op in wanted.ops if op in self._ops}
        self._surplus += [op for op in block.ops if op not in staying]
        place = block.first
        for op in wanted.ops:
            if op in self._ops:
                place = self._ops[op].next
            else:
                self._ops[op] = _bare_copy(op, self._location_for(op, place or block.parent))
                self._ops[op].place(block, place)
            self._update(op)

    def _location_for(self, new: Op, neighbour: Op | None) -> Location:
        """Its line of the edit, in the layer of the op that it replaces, or else of the next one."""
        model = self._matching.replaced.get(new, neighbour)
        if layers_of(new.location) or not (model and (path := layers_of(model.location))):
            return new.location
        return located(path, stack_of(new.location))

    def _connect(self, op: Op, wanted: Op) -> None:
        operands = tuple(self._values[operand] for operand in wanted.operands)
        if (op.operands, op.segments) != (operands, wanted.segments):
            op.set_operands(operands, wanted.segments)
        successors = tuple(self._blocks[block] for block in wanted.successors)
        if op.successors != successors:
            op.set_successors(successors)


def _reads_the_same(old: object, new: object) -> bool:
    """A pass may hold an attribute in another form than the parser gives for its text."""
    if old is None or new is None or isinstance(old, DenseElements):
        return old == new
    return (type(old) is type(new) and old == new) or format_attribute(old) == format_attribute(new)


def _bare_copy(op: Op, location: Location) -> Op:
    """Without operands or blocks. Observers hear of it once its results have the names that were written."""
    with observed_by(None):
        regions = [() for _ in op.regions]
        copy = type(op).assemble((), op.result_types, op.attributes, regions, (), op.segments, location)
    for result, original in zip(copy.results, op.results, strict=True):
        result.name = original.name
    for observer in observers.get():
        observer.op_created(copy)
    return copy
