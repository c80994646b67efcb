"""The IR itself: ops take and make values, sit in blocks, and hold regions of further blocks.

Change it only through the methods here. They keep use lists right and tell the observers.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, overload

from typing_extensions import TypeVar

from irexplorer.ir.attributes import TypedAttr
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.location import UNKNOWN, Location, Span
from irexplorer.ir.observer import observers
from irexplorer.ir.traits import Constant, Trait
from irexplorer.ir.types import Type

if TYPE_CHECKING:
    from irexplorer.ir.fields import Result, Schema
    from irexplorer.ir.parser import Parser
    from irexplorer.ir.printer import Printer

TypeT_co = TypeVar("TypeT_co", bound=Type, default=Any, covariant=True)
KindT = TypeVar("KindT")

# Ops, blocks and values draw on one counter, and an id is never given out twice.
_next_id = itertools.count(1).__next__


def reserve_ids(highest: int) -> None:
    """Give out no more ids up to this one, which came from another process."""
    global _next_id
    if _next_id() <= highest:
        _next_id = itertools.count(highest + 1).__next__


class Value(Generic[TypeT_co]):
    """An op's result or a block's argument: defined once, used anywhere that its definition dominates."""

    __slots__ = ("id", "index", "name", "owner", "type", "users")

    def __init__(self, type_: TypeT_co, owner: Op | Block, index: int) -> None:
        self.id = _next_id()
        self.type = type_
        self.owner = owner
        self.index = index
        self.name: str | None = None
        """What the user called it, if they wrote it."""
        self.users: dict[Op, None] = {}
        """The ops that use it, as an ordered set."""

    @property
    def producer(self) -> Op | None:
        """The op that makes it; a block's argument has none."""
        return self.owner if isinstance(self.owner, Op) else None

    @property
    def block(self) -> Block:
        """The block in which it is defined."""
        return self.owner.block if isinstance(self.owner, Op) else self.owner

    @property
    def constant(self) -> TypedAttr | None:
        """Its value, if a constant op makes it."""
        owner = self.owner
        return owner.attributes["value"] if isinstance(owner, Op) and Constant in owner.traits else None

    def replace_uses(self, new: Value, where: Callable[[Op], bool] | None = None) -> None:
        """Make its users, or those that `where` picks, use `new` instead."""
        if new is self:
            return
        for user in list(self.users):
            if where is None or where(user):
                user._exchange(self, new)
        for observer in observers.get():
            observer.value_replaced(self, new)

    def set_type(self, type_: Type) -> None:
        self.type = type_  # type: ignore[assignment]
        for observer in observers.get():
            observer.type_set(self)

    def __repr__(self) -> str:
        return f"<%{self.name or self.id}: {self.type}>"


def _new_values(types: Iterable[Type], owner: Op | Block, first: int = 0) -> tuple[Value, ...]:
    values: list[Value] = []
    for type_ in types:
        values.append(Value(type_, owner, first + len(values)))
    return tuple(values)


def replace_all(replacements: Mapping[Value, Value], where: Callable[[Op], bool] | None = None) -> None:
    """`replace_uses` for many values at once. An op that uses several of them is edited only once."""
    for user in {user: None for old in replacements for user in old.users}:
        if where is None or where(user):
            user.set_operands(tuple(map(replacements.get, user.operands, user.operands)))
    for observer in observers.get():
        for old, new in replacements.items():
            observer.value_replaced(old, new)


class Op:
    """One operation. Subclasses declare their fields and are registered by a `Dialect`."""

    name: ClassVar[str]
    traits: ClassVar[frozenset[Trait]] = frozenset()
    schema: ClassVar[Schema]
    syntax: ClassVar[str | None] = None
    """The custom syntax, in the language of `ir.syntax`. Or override `parse` and `print`."""
    default_dialect: ClassVar[str | None] = None
    """The dialect whose prefix the ops directly inside this one may leave out."""

    if TYPE_CHECKING:
        result: Result[Any]
    else:

        @property
        def result(self):
            (only,) = self.results
            return only

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Make a detached op from its fields, by name or in the order declared.

        A result field takes a type, and may be left out if the op can infer it. A region field takes
        blocks, which move into the op. `attributes=` adds undeclared attributes.
        """
        self._initialise(*self.schema.bind(args, kwargs))

    @classmethod
    def assemble(
        cls,
        operands: Sequence[Value],
        result_types: Sequence[Type],
        attributes: Mapping[str, Any],
        regions: Sequence[Sequence[Block]] = (),
        successors: Sequence[Block] = (),
        segments: tuple[int, ...] | None = None,
        location: Location = UNKNOWN,
    ) -> Self:
        """Make an op from its raw parts, for code that does not know which op it is."""
        op = cls.__new__(cls)
        op._initialise(operands, result_types, dict(attributes), regions, successors, segments, location)
        return op

    def _initialise(
        self,
        operands: Sequence[Value],
        result_types: Sequence[Type] | None,
        attributes: dict[str, Any],
        regions: Sequence[Sequence[Block]],
        successors: Sequence[Block],
        segments: tuple[int, ...] | None,
        location: Location,
    ) -> None:
        self.id = _next_id()
        self.operands = tuple(operands)
        self.segments = segments
        """How many operands each field has, if more than one field can vary."""
        self.attributes = attributes
        self.successors = tuple(successors)
        self.location = location
        self._block: Block | None = None
        self.previous: Op | None = None
        self.next: Op | None = None
        self.regions = tuple([Region(self, blocks) for blocks in regions]) if regions else ()
        if result_types is None:
            result_types = self.inferred_types()
            assert result_types is not None, f"{self.name} cannot infer its result types"
        self.results = _new_values(result_types, self)
        for operand in self.operands:
            operand.users[self] = None
        for observer in observers.get():
            observer.op_created(self)

    # What a declaration may override.

    def infer_type(self) -> Type | Sequence[Type] | None:
        """The result types, if the other fields determine them. The verifier checks them too."""
        return None

    def verify(self) -> None:
        """Raise a `Diagnostic` if the op breaks a rule that its fields cannot express."""

    def fold(self) -> Value | TypedAttr | None:
        """An existing value or a constant that equals the op's only result."""
        return None

    def effects(self) -> frozenset[Trait]:
        """The traits that describe its effects, for an op whose effects depend on its operands."""
        return self.traits

    def result_name(self) -> str | None:
        """A name for its result that says more than a number."""
        return None

    def result_names(self) -> Sequence[str]:
        """A name for each of several results, if they should print apart and not as `%0#1`."""
        return ()

    def argument_name(self, argument: Value) -> str | None:
        """A name for an argument of one of its blocks."""
        return None

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        """Read what follows the op's name."""
        return parser.declared_syntax(cls)

    def print(self, out: Printer) -> None:
        """Write what follows the op's name."""
        out.declared_syntax(self)

    # Looking around.

    def inferred_types(self) -> Sequence[Type] | None:
        inferred = self.infer_type()
        return [inferred] if isinstance(inferred, Type) else inferred

    @property
    def dialect(self) -> str:
        return self.name.partition(".")[0]

    @property
    def result_types(self) -> list[Any]:
        return [result.type for result in self.results]

    @property
    def is_placed(self) -> bool:
        """Whether it is in a block: false before it is inserted and after it is erased."""
        return self._block is not None

    @property
    def block(self) -> Block:
        assert self._block is not None, f"{self.name} is not in a block"
        return self._block

    @property
    def parent(self) -> Op | None:
        region = self._block and self._block.region
        return region.parent if region else None

    def ancestors(self) -> Iterator[Op]:
        """The op itself, then the ops around it, from the inside out."""
        op: Op | None = self
        while op is not None:
            yield op
            op = op.parent

    def enclosing(self, kind: type[KindT]) -> KindT | None:
        """The nearest op of this kind that is, or holds, this op."""
        return next((op for op in self.ancestors() if isinstance(op, kind)), None)

    def contains(self, inner: Op | Value) -> bool:
        """Whether an op (this one counts) or a value's definition lies inside this op."""
        op = inner.block.parent if isinstance(inner, Value) else inner
        while op is not self:
            if op is None or op._block is None or op._block.region is None:
                return False
            op = op._block.region.parent
        return True

    def children(self) -> list[Op]:
        """The ops directly inside this one."""
        return [op for region in self.regions for block in region.blocks for op in block.ops]

    @overload
    def walk(self) -> list[Op]: ...
    @overload
    def walk(self, kind: type[KindT]) -> list[KindT]: ...
    def walk(self, kind: type[Any] | None = None) -> list[Any]:
        """This op and all inside it, in the order printed. It is a snapshot, so the caller may edit."""
        found = [self]
        self._collect(found)
        return found if kind is None else [op for op in found if isinstance(op, kind)]

    def _collect(self, found: list[Op]) -> None:
        for region in self.regions:
            for block in region.blocks:
                op = block.first
                while op is not None:
                    found.append(op)
                    if op.regions:
                        op._collect(found)
                    op = op.next

    def captures(self) -> list[Value]:
        """The values from outside that the ops in its regions use, in order of first use."""
        inner = self.walk()[1:]
        blocks = {op.block for op in inner}
        return list({value: None for op in inner for value in op.operands if value.block not in blocks})

    def span(self, field: str) -> Location:
        """Where a field was written, or else where the op was."""
        at = self.location
        if isinstance(at, Span) and at.parts and field in at.parts:
            return Span(at.source, *at.parts[field])
        return at

    def error(self, message: str, *, cause: str | None = None, remedy: str | None = None) -> Diagnostic:
        """A diagnostic at this op, for the caller to raise."""
        return Diagnostic(self.location, message, cause=cause, remedy=remedy, op=self.id)

    # Editing.

    def place(self, block: Block, before: Op | None = None) -> None:
        """Insert or move the op: ahead of `before`, or at the block's end."""
        if before is self:
            return
        if self._block is not None:
            self._unlink()
        previous = before.previous if before else block.last
        self._block, self.previous, self.next = block, previous, before
        if previous:
            previous.next = self
        else:
            block.first = self
        if before:
            before.previous = self
        else:
            block.last = self
        block._positions = None
        for observer in observers.get():
            observer.op_placed(self)

    def move_before(self, other: Op) -> None:
        self.place(other.block, other)

    def move_after(self, other: Op) -> None:
        self.place(other.block, other.next)

    def _unlink(self) -> None:
        block = self._block
        if block is None:
            return
        if self.previous:
            self.previous.next = self.next
        else:
            block.first = self.next
        if self.next:
            self.next.previous = self.previous
        else:
            block.last = self.previous
        self._block = self.previous = self.next = None

    def erase(self) -> None:
        """Remove the op and all inside it. Nothing that stays may use its results."""
        for observer in observers.get():
            observer.op_erasing(self)
        self._discard()

    def _discard(self) -> None:
        for op in self.walk() if self.regions else (self,):
            for operand in op.operands:
                operand.users.pop(op, None)
            op._unlink()

    def replace_with(self, values: Iterable[Value]) -> None:
        """Make the users of its results use `values` instead, and erase it."""
        values = tuple(values)
        if len(values) == len(self.results) == 1:
            self.results[0].replace_uses(values[0])
        else:
            replace_all(dict(zip(self.results, values, strict=True)))
        self.erase()

    def set_operands(self, operands: Sequence[Value], segments: tuple[int, ...] | None = None) -> None:
        previous, self.operands = self.operands, tuple(operands)
        self.segments = segments or self.segments
        for operand in set(previous).difference(self.operands):
            operand.users.pop(self, None)
        for operand in self.operands:
            operand.users[self] = None
        for observer in observers.get():
            observer.operands_set(self, previous)

    def _exchange(self, old: Value, new: Value) -> None:
        """Unlike `set_operands`, this leaves the other operands' users alone. Some ops have thousands."""
        previous, operands, position = self.operands, list(self.operands), -1
        for _ in range(operands.count(old)):
            position = operands.index(old, position + 1)
            operands[position] = new
        self.operands = tuple(operands)
        del old.users[self]
        new.users[self] = None
        for observer in observers.get():
            observer.operands_set(self, previous)

    def set_operand(self, position: int, value: Value) -> None:
        self.set_operands([*self.operands[:position], value, *self.operands[position + 1 :]])

    def set_attribute(self, name: str, value: Any) -> None:
        """Set an attribute; `None` removes it. Declared attributes and operands can also be assigned to."""
        # The dictionary is replaced, never changed, so the journal can keep it without copying.
        merged = {**self.attributes, name: value}
        if value is None:
            del merged[name]
        self.attributes = merged
        for observer in observers.get():
            observer.attribute_set(self, name)

    def set_successors(self, successors: Sequence[Block]) -> None:
        self.successors = tuple(successors)
        for observer in observers.get():
            observer.successors_set(self)

    def derives_from(self, *origins: Op) -> None:
        """Note that this op does (part of) the work of those, so that a trace can follow them here."""
        for observer in observers.get():
            for origin in origins:
                observer.op_derived(self, origin)

    def __repr__(self) -> str:
        return f"<{self.name} #{self.id}>"


class Block:
    """A list of ops that run in order. Its arguments stand in for other compilers' phi nodes."""

    __slots__ = ("_positions", "arguments", "first", "id", "last", "region")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.id = _next_id()
        self.arguments = _new_values(argument_types, self)
        self.first: Op | None = None
        self.last: Op | None = None
        self.region: Region | None = None
        self._positions: dict[Op, int] | None = None
        for observer in observers.get():
            observer.block_created(self)

    @property
    def ops(self) -> list[Op]:
        """A snapshot, so the caller may edit while it loops."""
        ops, op = [], self.first
        while op is not None:
            ops.append(op)
            op = op.next
        return ops

    @property
    def terminator(self) -> Op:
        assert self.last is not None
        return self.last

    @property
    def parent(self) -> Op | None:
        return self.region.parent if self.region else None

    def position(self, op: Op) -> int:
        """A number that grows along the block, to tell which of two ops comes first."""
        if self._positions is None:
            self._positions = {each: position for position, each in enumerate(self.ops)}
        return self._positions[op]

    def ancestor_of(self, op: Op) -> Op | None:
        """The op of this block that is, or holds, `op`."""
        return next((outer for outer in op.ancestors() if outer._block is self), None)

    def add_argument(self, type_: Type, position: int | None = None) -> Value:
        position = len(self.arguments) if position is None else position
        argument: Value = Value(type_, self, position)
        self._set_arguments([*self.arguments[:position], argument, *self.arguments[position:]])
        for observer in observers.get():
            observer.argument_added(argument)
        return argument

    def add_arguments(self, types: Iterable[Type]) -> list[Value]:
        """Append many arguments. One by one, that would take quadratic time."""
        added = _new_values(types, self, len(self.arguments))
        self.arguments += added
        for observer in observers.get():
            for argument in added:
                observer.argument_added(argument)
        return list(added)

    def erase_argument(self, argument: Value) -> None:
        for observer in observers.get():
            observer.argument_erasing(argument)
        self._set_arguments([other for other in self.arguments if other is not argument])

    def _set_arguments(self, arguments: list[Value]) -> None:
        self.arguments = tuple(arguments)
        for position, argument in enumerate(arguments):
            argument.index = position

    def place(self, region: Region, position: int | None = None) -> None:
        """Insert or move the block; by default, to the region's end."""
        self._unlink()
        self.region = region
        region.blocks.insert(len(region.blocks) if position is None else position, self)
        for observer in observers.get():
            observer.block_placed(self)

    def erase(self) -> None:
        for observer in observers.get():
            observer.block_erasing(self)
        for op in self.ops:
            op._discard()
        self._unlink()

    def _unlink(self) -> None:
        if self.region is not None:
            self.region.blocks.remove(self)
            self.region = None


class Region:
    """The blocks that make up one body of an op. Control enters at the first."""

    __slots__ = ("blocks", "parent")

    def __init__(self, parent: Op, blocks: Iterable[Block]) -> None:
        self.parent = parent
        self.blocks = list(blocks)
        for block in self.blocks:
            block._unlink()
            block.region = self

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @property
    def arguments(self) -> tuple[Value, ...]:
        return self.blocks[0].arguments
