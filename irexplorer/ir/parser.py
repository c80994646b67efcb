"""Reads ops, blocks and regions, in MLIR's generic syntax and in each op's own."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from irexplorer.errors import did_you_mean
from irexplorer.ir.attribute_parser import AttributeParser
from irexplorer.ir.attributes import DenseArray
from irexplorer.ir.core import Block, Op, Value
from irexplorer.ir.dense import DenseElements
from irexplorer.ir.diagnostic import Diagnostic
from irexplorer.ir.dialect import dialect_of, unregistered_op
from irexplorer.ir.foreign import advice_on
from irexplorer.ir.location import Source, Span
from irexplorer.ir.scanner import BLANK
from irexplorer.ir.strings import BARE_NAME, plural
from irexplorer.ir.symbols import Module
from irexplorer.ir.syntax import parse_declared
from irexplorer.ir.traits import IsolatedFromAbove, NoTerminator
from irexplorer.ir.types import OpaqueType, Type

_VALUE_NAME = re.compile(r"%([\w$.-]+)")
_VALUE_USE = re.compile(r"%([\w$.-]+)(?:#([0-9]{1,9}))?")
_BLOCK_NAME = re.compile(r"\^[\w$.-]+")
_COMMA_AND_VALUE = re.compile(rf",(?={BLANK}%)")
_NOT_YET_KNOWN = OpaqueType("<unknown type>")

SEGMENTS_KEY = "operandSegmentSizes"
SPLIT_LINE = re.compile(r"^[^\S\n]*+// -----(?://.*|[^\S\n]*+)$", re.MULTILINE)
"""What separates the cases of a test, or heads the dump after a pass."""


class Argument(NamedTuple):
    """A block argument that an op's syntax names ahead of its region."""

    name: str
    type: Any
    span: Span


@dataclass
class _Scope:
    """The names defined in one region."""

    isolated: bool
    values: dict[str, Sequence[Value]] = field(default_factory=dict)
    blocks: dict[str, Block] = field(default_factory=dict)
    missing_blocks: dict[Block, Span] = field(default_factory=dict)
    # Uses of values that are defined further down, as a block that branches backwards may have.
    missing_values: dict[str, dict[int, tuple[Value, Span]]] = field(default_factory=dict)


def parse(
    source: Source | str,
    *,
    allow_unregistered: bool = False,
    constants: Mapping[str, DenseElements] | None = None,
) -> Module:
    """Read a program, wrapping it in a module if it is not one. The result is not verified yet.

    `constants` are those that the text names as `dense_resource<name>` and does not hold.
    """
    parser = Parser(Source(source) if isinstance(source, str) else source, allow_unregistered)
    parser.held_constants.update(constants or {})
    try:
        return parser.program()
    except RecursionError:
        # The limit on nesting leaves room on the stack, unless the caller has used most of it.
        raise parser.error("the program is nested too deeply here") from None


class Parser(AttributeParser):
    """Ops with a syntax of their own call the public methods from their `parse`."""

    def __init__(self, source: Source, allow_unregistered: bool = False) -> None:
        super().__init__(source)
        self._allow_unregistered = allow_unregistered
        self._scopes = [_Scope(isolated=True)]
        self._open_ops: list[type[Op]] = [Module]
        self._latest_use: dict[Value, tuple[int, int]] = {}
        self.op_span = Span(source, 0, 0)
        """The location of the op being read."""

    def program(self) -> Module:
        ops = []
        while not self.at_end:
            if SPLIT_LINE.search(self.text, self.last_end, self.position):
                self.forget_locations()
            if self.peek("{-#"):
                self.advance_to(self.resources.end_of_section(self.position))
            elif self.peek("#") or self.peek("!"):
                self.alias_definition()
            else:
                ops.append(self._operation())
        self._close_scope()
        if len(ops) == 1 and isinstance(ops[0], Module):
            return ops[0]
        block = Block()
        for op in ops:
            op.place(block)
        return Module(block, location=Span(self.source, 0, 0))

    # Values.

    def operand(self) -> Value:
        use = self.require(_VALUE_USE, "a value such as %x")
        value = self._look_up(use[1], int(use[2] or 0), Span(self.source, *use.span()))
        self._latest_use[value] = use.span()
        return value

    def operands(self) -> list[Value]:
        """Any number of operands. A comma that no operand follows is left unread."""
        values = [self.operand()] if self.peek("%") else []
        while values and self.match(_COMMA_AND_VALUE):
            values.append(self.operand())
        return values

    def check_type(self, value: Value, stated: Type) -> Value:
        """Hold an operand to the type that the text states for it."""
        if value.type is _NOT_YET_KNOWN:
            value.set_type(stated)
        elif value.type is not stated:
            start, end = self._latest_use[value]
            raise _type_mismatch(Span(self.source, start, end), value.type, stated)
        return value

    def check_types(self, values: Sequence[Value], stated: Sequence[Type], start: int) -> None:
        """Hold operands to the list of types that was read since `start`."""
        if len(values) != len(stated):
            raise self.error(
                f"{plural(len(stated), 'type')} given for {plural(len(values), 'operand')}", start
            )
        for value, type_ in zip(values, stated, strict=True):
            self.check_type(value, type_)

    def typed_operands(self) -> list[Value]:
        """`%a, %b : f32, i32`, or nothing."""
        values = self.operands()
        if values:
            self.expect(":")
            start = self.position
            self.check_types(values, self.types(), start)
        return values

    def argument(self, type_: Type | None = None) -> Argument:
        """`%name: type`, or just `%name` if the type is given."""
        name = self.require(_VALUE_NAME, "a name such as %x")
        if type_ is None:
            self.expect(":")
            type_ = self.type()
        self.skip_location()
        return Argument(name[1], type_, Span(self.source, *name.span()))

    def skip_location(self) -> None:
        if self.peek("loc"):
            self.location()

    def _visible_scopes(self) -> list[_Scope]:
        innermost_wall = max(i for i, scope in enumerate(self._scopes) if scope.isolated)
        return self._scopes[innermost_wall:]

    def _look_up(self, name: str, position: int, at: Span) -> Value:
        for scope in reversed(self._scopes):
            if name in scope.values:
                return _pick(scope.values[name], position, at)
            if scope.isolated:
                break
        missing = self._scopes[-1].missing_values.setdefault(name, {})
        if position not in missing:
            missing[position] = Block([_NOT_YET_KNOWN]).arguments[0], at
        return missing[position][0]

    def _define(self, name: str, values: Sequence[Value], at: Span) -> None:
        if any(name in scope.values for scope in self._visible_scopes()):
            raise Diagnostic(
                at,
                f"%{name} is already defined",
                cause="each value is assigned exactly once",
                remedy="give this one a new name",
            )
        scope = self._scopes[-1]
        scope.values[name] = values
        if len(values) == 1 and not name[0].isdigit():
            values[0].name = name
        if name in scope.missing_values:
            for position, (stand_in, use) in scope.missing_values.pop(name).items():
                self._resolve(stand_in, use, values, position)

    def _resolve(self, stand_in: Value, use: Span, values: Sequence[Value], position: int) -> None:
        value = _pick(values, position, use)
        if stand_in.type not in (_NOT_YET_KNOWN, value.type):
            raise _type_mismatch(use, value.type, stand_in.type)
        stand_in.replace_uses(value)

    def _close_scope(self) -> None:
        scope = self._scopes[-1]
        for at in scope.missing_blocks.values():
            raise Diagnostic(at, f"there is no block {self.text[at.start : at.end]} in this region")
        if scope.isolated:
            self._check_defined(scope)
        for name, uses in scope.missing_values.items():
            outer = self._scopes[-2].missing_values.setdefault(name, {})
            for position, (stand_in, at) in uses.items():
                stand_in.replace_uses(outer.setdefault(position, (stand_in, at))[0])
        self._scopes.pop()

    def _check_defined(self, scope: _Scope) -> None:
        for name, uses in scope.missing_values.items():
            for _, at in uses.values():
                raise self._undefined(name, at) from None

    def _undefined(self, name: str, at: Span) -> Diagnostic:
        known = [f"%{each}" for scope in self._visible_scopes() for each in scope.values]
        remedy = did_you_mean(f"%{name}", known) or "define it above, in this region or one around it"
        return Diagnostic(at, f"%{name} is not defined", remedy=remedy)

    # Blocks and regions.

    def successor(self) -> Block:
        label = self.require(_BLOCK_NAME, "a block such as ^bb1")
        scope = self._scopes[-1]
        if label[0] not in scope.blocks:
            block = scope.blocks[label[0]] = Block()
            scope.missing_blocks[block] = Span(self.source, *label.span())
        return scope.blocks[label[0]]

    def region(self, arguments: Sequence[Argument] = (), terminator: type[Op] | None = None) -> list[Block]:
        """`{ ... }`.

        `arguments` name those of the entry block; `terminator` is added where it is left out.
        """
        return self.nested(lambda: self._region(arguments, terminator))

    def _region(self, arguments: Sequence[Argument], terminator: type[Op] | None) -> list[Block]:
        owner, outer_span = self._open_ops[-1], self.op_span
        self.expect("{")
        self._scopes.append(_Scope(isolated=IsolatedFromAbove in owner.traits))
        blocks = []
        may_be_empty = terminator is not None or NoTerminator in owner.traits
        if arguments or not (self.peek("^") or (self.peek("}") and not may_be_empty)):
            blocks.append(self._block_body(Block(), arguments))
        while self.peek("^"):
            blocks.append(self._labelled_block())
        self.expect("}")
        self._close_scope()
        self.op_span = outer_span
        if terminator is not None and not isinstance(blocks[-1].last, terminator):
            terminator(location=outer_span).place(blocks[-1])
        return blocks

    def _labelled_block(self) -> Block:
        start, block = self.position, self.successor()
        if self._scopes[-1].missing_blocks.pop(block, None) is None:
            raise self.error("this block is already defined", start)
        arguments = self.enclosed("()", self.argument) if self.peek("(") else []
        self.expect(":")
        return self._block_body(block, arguments)

    def _block_body(self, block: Block, arguments: Sequence[Argument]) -> Block:
        values = block.add_arguments([argument.type for argument in arguments])
        for argument, value in zip(arguments, values, strict=True):
            self._define(argument.name, [value], argument.span)
        while not (self.peek("}") or self.peek("^") or self.at_end):
            self._operation().place(block)
        return block

    # Ops.

    def attr_dict(self, keyword: bool = False) -> dict[str, Any]:
        """The op's optional `{name = value}`, or `attributes {name = value}`."""
        present = self.accept("attributes") if keyword else self.peek("{")
        return self._coerced(self.dictionary()) if present else {}

    def op_class(self) -> type[Op]:
        """An op named by itself, as in a reduction's short form."""
        start, name = self.position, self.word()
        return self._op_class(name, self.span_from(start), generic=False)

    def visibility(self) -> str:
        return next((word for word in ("private", "nested", "public") if self.accept(word)), "public")

    def declared_syntax(self, cls: type[Op]) -> Op:
        if cls.syntax is None:
            raise Diagnostic(
                self.op_span,
                f"{cls.name} has no short syntax",
                remedy=f'write it as "{cls.name}"(operands) {{attributes}} : (types) -> types',
            )
        return parse_declared(cls, self)

    def _coerced(self, attributes: dict[str, Any]) -> dict[str, Any]:
        for key, declared in self._open_ops[-1].schema.attributes.items():
            if key in attributes:
                attributes[key] = declared.coerce(attributes[key])
                if attributes[key] == declared.default:
                    del attributes[key]
        return attributes

    def _operation(self) -> Op:
        names = self.separated(self._result_name) if self.peek("%") else []
        if names:
            self.expect("=")
        start, generic = self.position, self.peek('"')
        name = self.string() if generic else self.require(BARE_NAME, "an op")[0]
        span = self.op_span = self.span_from(start)
        cls = self._op_class(name, span, generic)
        self._open_ops.append(cls)
        op = self._generic(cls) if generic else self._custom(cls)
        self._open_ops.pop()
        op.location = span
        if self.peek("loc"):
            span.declared = self.location()
        named = sum(count for _, count, _ in names)
        if names and named != len(op.results):
            raise op.error(f"{op.name} has {plural(len(op.results), 'result')} here, not {named}")
        first = 0
        for result_name, count, at in names:
            self._define(result_name, op.results[first : first + count], at)
            first += count
        return op

    def _custom(self, cls: type[Op]) -> Op:
        try:
            return cls.parse(self)
        except (AttributeError, TypeError, ValueError, LookupError, ArithmeticError, AssertionError):
            # Inferring a result type is the first look at the operands, and they are not verified yet.
            self._check_defined(self._scopes[-1])
            raise Diagnostic(self.op_span, f"the operands and types do not fit {cls.name}") from None

    def _result_name(self) -> tuple[str, int, Span]:
        name = self.require(_VALUE_NAME, "a name such as %x")
        count = self.integer() if self.accept(":") else 1
        if count < 1:
            raise self.error("a name must stand for at least one result", name.start())
        return name[1], count, Span(self.source, *name.span())

    def _op_class(self, name: str, at: Span, generic: bool) -> type[Op]:
        prefixes = [cls.default_dialect for cls in reversed(self._open_ops) if cls.default_dialect]
        candidates = [name] if "." in name else [f"{prefix}.{name}" for prefix in prefixes]
        known: list[str] = []
        for candidate in candidates:
            if dialect := dialect_of(candidate):
                if candidate in dialect.ops:
                    return dialect.ops[candidate]
                if candidate in dialect.refusals:
                    why, way_out = dialect.refusals[candidate]
                    raise Diagnostic(at, f"the op '{name}' is not supported", cause=why, remedy=way_out)
                known += dialect.ops
        if generic and self._allow_unregistered:
            return unregistered_op(name)
        cause, remedy = advice_on(name, known)
        raise Diagnostic(at, f"the op '{name}' is not supported", cause=cause, remedy=remedy)

    def _generic(self, cls: type[Op]) -> Op:
        operands = self.enclosed("()", self.operand)
        successors = self.enclosed("[]", self.successor) if self.peek("[") else []
        attributes = {}
        if self.accept("<"):
            attributes = self.attr_dict()
            self.expect(">")
        regions = self.enclosed("()", self.region) if self.peek("(") else []
        attributes |= self.attr_dict()
        self.expect(":")
        start, signature = self.position, self.function_type()
        self.check_types(operands, signature.inputs, start)
        sizes = attributes.pop(SEGMENTS_KEY, None)
        segments = sizes.values if cls.schema.has_segments and _holds_integers(sizes) else None
        return cls.assemble(operands, signature.results, attributes, regions, successors, segments)


def _holds_integers(attribute: object) -> bool:
    return isinstance(attribute, DenseArray) and all(type(each) is int for each in attribute.values)


def _pick(values: Sequence[Value], position: int, at: Span) -> Value:
    if position >= len(values):
        raise Diagnostic(at, f"that op has only {plural(len(values), 'result')}, counted from #0")
    return values[position]


def _type_mismatch(use: Span, actual: Type, stated: Type) -> Diagnostic:
    return Diagnostic(
        use,
        f"{use.source.text[use.start : use.end]} has type {actual}, but is used as {stated}",
        cause="a value keeps the type that it was defined with; nothing is converted or broadcast silently",
        remedy="correct the type, or convert the value first",
    )
