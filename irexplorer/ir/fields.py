"""The annotations with which an op declares its operands, attributes, results, regions and successors.

Each is a descriptor: `op.lhs` reads the op's flat operand list, and `op.lhs = x` edits it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Union, get_args, get_origin

import numpy as np
from typing_extensions import TypeVar

from irexplorer.ir.annotations import own_annotations
from irexplorer.ir.attributes import UNIT, DenseArray, IntegerAttr, Unit
from irexplorer.ir.core import Block, Op, Region, TypeT_co, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.location import UNKNOWN
from irexplorer.ir.records import record
from irexplorer.ir.types import Type, i1, i64

AttrT = TypeVar("AttrT")


class Field:
    """A declared part of an op. `position` counts the fields of the same sort."""

    variadic = False

    def __init__(self, name: str, constraint: Any) -> None:
        self.name = name
        self.constraint = constraint
        self.position = 0
        self.siblings: Sequence[Field] = ()
        self.follows_variadic = False

    def bounds(self, total: int, segments: tuple[int, ...] | None = None) -> slice:
        """Its share of the op's operands or results."""
        if segments is not None:
            start = sum(segments[: self.position])
            return slice(start, start + segments[self.position])
        after = len(self.siblings) - self.position - 1
        if self.variadic:
            return slice(self.position, total - after)
        start = total - after - 1 if self.follows_variadic else self.position
        return slice(start, start + 1)


class OperandField(Field):
    def values(self, op: Op) -> tuple[Value, ...]:
        if not (self.variadic or self.follows_variadic) and op.segments is None:
            return op.operands[self.position : self.position + 1]
        return op.operands[self.bounds(len(op.operands), op.segments)]

    def assign(self, op: Op, values: Sequence[Value]) -> None:
        operands, segments = list(op.operands), op.segments
        operands[self.bounds(len(operands), segments)] = values
        if segments is not None:
            segments = (*segments[: self.position], len(values), *segments[self.position + 1 :])
        op.set_operands(operands, segments)


class Operand(OperandField, Generic[TypeT_co]):
    """Exactly one operand."""

    def __get__(self, op: Op, owner: object = None) -> Value[TypeT_co]:
        return self.values(op)[0] if self.follows_variadic else op.operands[self.position]

    def __set__(self, op: Op, value: Value) -> None:
        self.assign(op, [value])


class OptionalOperand(OperandField, Generic[TypeT_co]):
    """One operand or none."""

    variadic = True

    def __get__(self, op: Op, owner: object = None) -> Value[TypeT_co] | None:
        return next(iter(self.values(op)), None)

    def __set__(self, op: Op, value: Value | None) -> None:
        self.assign(op, [] if value is None else [value])


class Operands(OperandField, Generic[TypeT_co]):
    """Any number of operands."""

    variadic = True

    def __get__(self, op: Op, owner: object = None) -> tuple[Value[TypeT_co], ...]:
        segments, position = op.segments, self.position
        if segments is None:
            return op.operands[position : len(op.operands) - len(self.siblings) + position + 1]
        start = sum(segments[:position]) if position else 0
        return op.operands[start : start + segments[position]]

    def __set__(self, op: Op, values: Sequence[Value]) -> None:
        self.assign(op, values)


class ResultField(Field):
    def values(self, op: Op) -> tuple[Value, ...]:
        return op.results[self.bounds(len(op.results))]


class Result(ResultField, Generic[TypeT_co]):
    """Exactly one result."""

    def __get__(self, op: Op, owner: object = None) -> Value[TypeT_co]:
        return self.values(op)[0] if self.follows_variadic else op.results[self.position]


class Results(ResultField, Generic[TypeT_co]):
    """Any number of results. An op has at most one such field."""

    variadic = True

    def __get__(self, op: Op, owner: object = None) -> tuple[Value[TypeT_co], ...]:
        return self.values(op)


class RegionField(Field):
    pass


class Body(RegionField):
    """Exactly one region."""

    def __get__(self, op: Op, owner: object = None) -> Region:
        return op.regions[self.position]


class Bodies(RegionField):
    """Any number of regions, after the op's other ones."""

    variadic = True

    def __get__(self, op: Op, owner: object = None) -> tuple[Region, ...]:
        return op.regions[self.position :]


class Successor(Field):
    """A block to which the op may branch."""

    def __get__(self, op: Op, owner: object = None) -> Block:
        return op.successors[self.position]


@record
class _Options:
    default: Any
    key: str | None


def attribute(default: Any = None, *, key: str | None = None) -> Any:
    """Give an `Attr` a default, or a `key` in MLIR's text that is not its name in Python."""
    return _Options(default, key)


class Attr(Field, Generic[AttrT]):
    """An attribute. It is optional if it has a default or may be `None`; a default is never stored."""

    def __init__(self, name: str, constraint: Any, options: _Options | None = None) -> None:
        is_union = not isinstance(constraint, type) and get_origin(constraint) in (Union, UnionType)
        choices = get_args(constraint) if is_union else (constraint,)
        super().__init__(name, constraint)
        self.key = (options and options.key) or name
        self.default = False if constraint == Flag else options and options.default
        self.optional = NoneType in choices or self.default is not None
        self.kinds = tuple(kind for kind in choices if kind is not NoneType)

    def __get__(self, op: Op, owner: object = None) -> AttrT:
        return op.attributes.get(self.key, self.default)  # type: ignore[return-value]

    def __set__(self, op: Op, value: AttrT) -> None:
        op.set_attribute(self.key, None if value == self.default else value)

    def coerce(self, value: Any) -> Any:
        """A parsed attribute as the declared Python type, as far as it is one."""
        return _coerce(value, self.kinds[0]) if len(self.kinds) == 1 else value

    def accepts(self, value: Any) -> bool:
        return any(_conforms(value, kind) for kind in self.kinds)

    def spelled(self, value: Any) -> Any:
        """The attribute as MLIR writes it in a dictionary."""
        if self.kinds in ((tuple[int, ...],), (tuple[bool, ...],)) and self.accepts(value):
            return DenseArray(i1 if self.kinds == (tuple[bool, ...],) else i64, value)
        return UNIT if self.kinds == (Flag,) else value


Flag = Annotated[bool, "unit"]
"""A `bool` that MLIR writes as a unit attribute, by its presence alone. Its default is false."""


def _coerce(value: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple:
        if isinstance(value, DenseElements) and value.type.rank:
            value = tuple(value.array.tolist())
        elif isinstance(value, DenseArray):
            value = value.values
        is_sequence = isinstance(value, tuple | list)
        return tuple(_coerce(item, get_args(kind)[0]) for item in value) if is_sequence else value
    if kind is int and isinstance(value, IntegerAttr):
        return value.value
    if kind == Flag and isinstance(value, Unit):
        return True
    return kind.coerce(value) if hasattr(kind, "coerce") else value


def _conforms(value: Any, kind: Any) -> bool:
    if get_origin(kind) is tuple:
        return isinstance(value, tuple) and all(_conforms(item, get_args(kind)[0]) for item in value)
    return kind is Any or isinstance(value, bool if kind == Flag else kind)


class Schema:
    """An op class's fields, gathered from its annotations and those of its bases."""

    def __init__(self, cls: type[Op]) -> None:
        self.name = cls.name
        self.fields = _declared_fields(cls)
        every = list(self.fields.values())
        self.operands = [field for field in every if isinstance(field, OperandField)]
        self.results = [field for field in every if isinstance(field, ResultField)]
        self.regions = [field for field in every if isinstance(field, RegionField)]
        self.successors = [field for field in every if isinstance(field, Successor)]
        self.attributes: dict[str, Attr[Any]] = {f.key: f for f in every if isinstance(f, Attr)}
        self.has_segments = sum(field.variadic for field in self.operands) > 1
        self._infers = cls.infer_type is not Op.infer_type
        self._result_names = {field.name for field in self.results}
        for group in (self.operands, self.results, self.regions, self.successors):
            for position, field in enumerate(group):
                field.position, field.siblings = position, group
                field.follows_variadic = any(earlier.variadic for earlier in group[:position])

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        """Sort a constructor's arguments into the raw parts of an op."""
        given = dict(zip(self.fields, args, strict=False))
        location, attributes = UNKNOWN, {}
        if kwargs:
            location, attributes = kwargs.pop("location", UNKNOWN), dict(kwargs.pop("attributes", ()))
            given.update(kwargs)
        if len(args) > len(self.fields) or (kwargs and not kwargs.keys() <= self.fields.keys()):
            raise TypeError(f"{self.name} has only the fields {', '.join(self.fields)}")
        for key, field in self.attributes.items():
            value = given.get(field.name)
            if value is not None:
                if type(value) in (tuple, list) or (isinstance(value, np.ndarray) and value.ndim == 1):
                    # A user's rule may have worked out its axes with NumPy.
                    value = tuple([int(each) if isinstance(each, np.integer) else each for each in value])
                if field.default is None or value != field.default:
                    attributes[key] = value
        counts: list[int] = []
        inferred = self._infers and self._result_names.isdisjoint(given)
        try:
            operands = _flatten(self.operands, given, counts)
            types = None if inferred else _flatten(self.results, given, [])
        except KeyError as missing:
            raise TypeError(f"{self.name} lacks {missing}; its fields are {', '.join(self.fields)}") from None
        regions = [_blocks(region) for region in _flatten(self.regions, given, [])] if self.regions else ()
        successors = [given[field.name] for field in self.successors] if self.successors else ()
        segments = tuple(counts) if self.has_segments else None
        return operands, types, attributes, regions, successors, segments, location


def _flatten(fields: Sequence[Field], given: Mapping[str, Any], counts: list[int]) -> list[Any]:
    """The fields' items in one list. `counts` gains the number that each has."""
    flat: list[Any] = []
    for field in fields:
        before = len(flat)
        if not field.variadic:
            flat.append(given.get(field.name, ()) if type(field) is Body else given[field.name])
        elif isinstance(value := given.get(field.name), (Value, Type)):
            flat.append(value)
        elif value is not None:
            flat += value
        counts.append(len(flat) - before)
    return flat


def _blocks(region: Region | Block | Sequence[Block]) -> list[Block]:
    if isinstance(region, Block):
        return [region]
    return list(region.blocks if isinstance(region, Region) else region)


def _declared_fields(cls: type[Op]) -> dict[str, Field]:
    fields: dict[str, Field] = {}
    for base in reversed(cls.__mro__):
        for name, (sort, constraint, options) in _own_declarations(base).items():
            fields[name] = sort(name, constraint, options) if sort is Attr else sort(name, constraint)
    return fields


@cache
def _own_declarations(cls: type) -> dict[str, tuple[Any, Any, _Options | None]]:
    if cls is Op or not issubclass(cls, Op):
        return {}
    declarations: dict[str, tuple[Any, Any, _Options | None]] = {}
    for name, annotation in own_annotations(cls).items():
        sort = getattr(annotation, "__origin__", annotation)
        if isinstance(sort, type) and issubclass(sort, Field):
            assert name not in _RESERVED, f"{cls.__name__}.{name} would hide Op.{name}"
            declarations[name] = sort, getattr(annotation, "__args__", [Any])[0], vars(cls).get(name)
    return declarations


_RESERVED = {*vars(Op), *Op.__annotations__} - {"result"}
_RESERVED |= {"id", "operands", "results", "attributes", "regions", "successors", "segments", "location"}
_RESERVED |= {"previous", "next"}
