"""The template language from which an op's parser and printer are both made.

    syntax = "$operand, dims = $permutation : functional-type"

Text stands for itself, and is printed as spaced. The other elements are:

    $field                  operands, an attribute, a region or a successor
    type($a)                the types of a field; `type($a, $b)` is one type that several share
    functional-type         `(operand types) -> result types`; `functional-type($a)` lists only `$a`
    attr-dict               the remaining attributes; by default it stands before the first ` :`
    attr-dict-with-keyword  the same, after the word `attributes`
    more-attrs              further ones as `attrs = {...}`, which are printed with the rest
    symbol($a), flag($a)    a string as `@name`; a boolean as the field's own name, or nothing
    visibility              `public` or `private`, which may be left out
    hints                   `fastmath<...>` or `overflow<...>`, which is read and dropped
    custom<name>($a, $b)    a piece of syntax registered with `directive`
    {? ...?}                a group that is left out when its fields are empty; its first element tells

A result whose type is not mentioned is inferred.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, get_args, get_origin

from irexplorer.errors import did_you_mean
from irexplorer.ir.attributes import Keyword, SymbolRef
from irexplorer.ir.core import Op, Value
from irexplorer.ir.fields import Attr, Field, OperandField, RegionField, ResultField, Successor
from irexplorer.ir.strings import plural
from irexplorer.ir.types import FunctionType, format_types

if TYPE_CHECKING:
    from irexplorer.ir.parser import Parser
    from irexplorer.ir.printer import Printer

Given = dict[str, Any]
"""The constructor arguments read so far."""

_HINT = re.compile(r"(?:fastmath|overflow)\s*<[\w\s,]*>")

_compiled: dict[type[Op], list[_Element]] = {}
_directives: dict[str, tuple[Callable[..., Sequence[Any]], Callable[..., None]]] = {}


def directive(name: str, parse: Callable[..., Sequence[Any]], write: Callable[..., None]) -> None:
    """Register `custom<name>`: `parse(parser)` gives the fields, and `write(out, *fields)` prints them."""
    _directives[name] = parse, write


class _Element:
    def __init__(self, fields: Sequence[Field] = (), text: str = "") -> None:
        self.fields = fields
        self.text = text

    def comes_next(self, parser: Parser) -> bool:
        raise NotImplementedError("this element cannot open an optional group")

    def parse(self, parser: Parser, given: Given) -> None:
        raise NotImplementedError

    def print(self, op: Op, out: Printer) -> None:
        raise NotImplementedError


class _Text(_Element):
    def __init__(self, text: str) -> None:
        super().__init__(text=text)
        self.tokens = re.findall(r"->|=>|::|[\w.]+|\S", text)

    def comes_next(self, parser: Parser) -> bool:
        start = parser.last_end
        found = all(parser.accept(token) for token in self.tokens[:2])
        parser.advance_to(start)
        return found

    def parse(self, parser: Parser, given: Given) -> None:
        parser.expect(*self.tokens)

    def print(self, op: Op, out: Printer) -> None:
        out.write(self.text)


class _Variable(_Element):
    def comes_next(self, parser: Parser) -> bool:
        field = self.fields[0]
        if isinstance(field, Attr):
            kind = field.kinds[0]
            if _is_keyword(kind):
                return any(parser.peek(member) for member in kind)
            return parser.peek({str: '"', SymbolRef: "@"}.get(kind, "["))
        return parser.peek("{" if isinstance(field, RegionField) else "%")

    def parse(self, parser: Parser, given: Given) -> None:
        field, start = self.fields[0], parser.position
        if isinstance(field, Attr):
            given[field.name] = field.coerce(_parse_bare(parser, field.kinds[0]))
        elif isinstance(field, RegionField):
            given[field.name] = parser.separated(parser.region) if field.variadic else parser.region()
            return
        elif isinstance(field, Successor):
            given[field.name] = parser.successor()
        else:
            given[field.name] = parser.operands() if field.variadic else parser.operand()
        parser.op_span.parts = {**(parser.op_span.parts or {}), field.name: (start, parser.last_end)}

    def print(self, op: Op, out: Printer) -> None:
        field = self.fields[0]
        if isinstance(field, OperandField):
            out.write(out.values(field.values(op)))
            return
        value = getattr(op, field.name)
        if isinstance(field, RegionField):
            for position, region in enumerate(value if field.variadic else [value]):
                out.write(", " if position else "")
                out.region(region)
        elif isinstance(field, Attr):
            out.write(_format_bare(out, value, field.kinds[0]))
        else:
            out.write(out.label(value))


def _is_keyword(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Keyword)


def _parse_bare(parser: Parser, kind: Any) -> Any:
    """An attribute whose kind the op knows, so that the text need not say it."""
    if get_origin(kind) is tuple:
        return tuple(parser.enclosed("[]", lambda: _parse_bare(parser, get_args(kind)[0])))
    if _is_keyword(kind):
        start, word = parser.position, parser.word_or_string()
        if word not in list(kind):
            raise parser.error(f"expected one of {', '.join(kind)}", start, remedy=did_you_mean(word, kind))
        return kind(word)
    return parser.integer() if kind is int else parser.attribute()


def _format_bare(out: Printer, value: Any, kind: Any) -> str:
    if get_origin(kind) is tuple:
        return f"[{', '.join(_format_bare(out, item, get_args(kind)[0]) for item in value)}]"
    return str(value) if kind is int or _is_keyword(kind) else out.attribute(value)


def _values_given(given: Given, field: Field) -> list[Value]:
    values = given.get(field.name, [])
    return [values] if isinstance(values, Value) else [] if values is None else list(values)


_HoldsValues = OperandField | ResultField


def _values_of(op: Op, fields: Sequence[Field]) -> list[Value]:
    return [v for field in fields if isinstance(field, _HoldsValues) for v in field.values(op)]


class _Types(_Element):
    def parse(self, parser: Parser, given: Given) -> None:
        first, start = self.fields[0], parser.position
        if len(self.fields) > 1 or not first.variadic:
            shared = parser.type()
            for field in self.fields:
                if isinstance(field, ResultField):
                    given[field.name] = shared
                else:
                    for value in _values_given(given, field):
                        parser.check_type(value, shared)
        elif isinstance(first, ResultField):
            given[first.name] = [] if parser.peek(")") else parser.types()
        elif values := _values_given(given, first):
            parser.check_types(values, parser.types(), start)

    def print(self, op: Op, out: Printer) -> None:
        if len(self.fields) == 1:
            out.write(format_types([value.type for value in _values_of(op, self.fields)]))
        else:
            shared = (value.type for field in self.fields for value in _values_of(op, [field]))
            out.write(str(next(shared, "")))


class _FunctionalType(_Element):
    def __init__(self, operands: Sequence[Field], results: Sequence[Field]) -> None:
        super().__init__(operands)
        self.results = results

    def parse(self, parser: Parser, given: Given) -> None:
        start, signature = parser.position, parser.function_type()
        operands = [value for field in self.fields for value in _values_given(given, field)]
        parser.check_types(operands, signature.inputs, start)
        types, fixed = signature.results, sum(not field.variadic for field in self.results)
        if len(types) < fixed or (len(types) > fixed and fixed == len(self.results)):
            raise parser.error(f"this op has {plural(fixed, 'result')}, not {len(types)}", start)
        for field in self.results:
            share = types[field.bounds(len(types))]
            given[field.name] = share if field.variadic else share[0]

    def print(self, op: Op, out: Printer) -> None:
        inputs = tuple(value.type for value in _values_of(op, self.fields))
        out.write(str(FunctionType(inputs, tuple(op.result_types))))


class _AttrDict(_Element):
    shown: frozenset[str] = frozenset()

    def parse(self, parser: Parser, given: Given) -> None:
        properties = {}
        if parser.peek("<{"):  # MLIR prints an op's own attributes apart from any others.
            parser.expect("<")
            properties = parser.attr_dict()
            parser.expect(">")
        given["attributes"] = properties | parser.attr_dict(keyword=self.text.endswith("keyword"))

    def print(self, op: Op, out: Printer) -> None:
        out.attr_dict(op, self.shown, keyword=self.text.endswith("keyword"))


class _MoreAttrs(_Element):
    def parse(self, parser: Parser, given: Given) -> None:
        if parser.accept("attrs"):
            parser.expect("=")
            given["attributes"] |= parser.attr_dict()

    def print(self, op: Op, out: Printer) -> None: ...


class _Symbol(_Element):
    def comes_next(self, parser: Parser) -> bool:
        return parser.peek("@")

    def parse(self, parser: Parser, given: Given) -> None:
        given[self.fields[0].name] = parser.symbol_name()

    def print(self, op: Op, out: Printer) -> None:
        out.write(str(SymbolRef.to(getattr(op, self.fields[0].name))))


class _Flag(_Element):
    def parse(self, parser: Parser, given: Given) -> None:
        given[self.fields[0].name] = parser.accept(self.fields[0].name)

    def print(self, op: Op, out: Printer) -> None:
        out.write(f" {self.fields[0].name}" if getattr(op, self.fields[0].name) else "")


class _Visibility(_Element):
    def parse(self, parser: Parser, given: Given) -> None:
        given["sym_visibility"] = parser.visibility()

    def print(self, op: Op, out: Printer) -> None:
        out.write(op.attributes.get("sym_visibility", "public"))


class _Hints(_Element):
    """Fast-math and overflow flags only permit shortcuts. We take none, so we drop them."""

    def parse(self, parser: Parser, given: Given) -> None:
        parser.match(_HINT)

    def print(self, op: Op, out: Printer) -> None: ...


class _Custom(_Element):
    def parse(self, parser: Parser, given: Given) -> None:
        values = _directives[self.text][0](parser)
        given.update(zip((field.name for field in self.fields), values, strict=True))

    def print(self, op: Op, out: Printer) -> None:
        _directives[self.text][1](out, *(getattr(op, field.name) for field in self.fields))


class _Group(_Element):
    def __init__(self, elements: list[_Element]) -> None:
        super().__init__([field for element in elements for field in element.fields])
        self.elements = elements
        self.opener = next(each for each in elements if not isinstance(each, _Text) or each.tokens)

    def parse(self, parser: Parser, given: Given) -> None:
        if self.opener.comes_next(parser):
            for element in self.elements:
                element.parse(parser, given)

    def print(self, op: Op, out: Printer) -> None:
        if any(_is_set(op, field) for field in self.fields):
            for element in self.elements:
                element.print(op, out)


def _is_set(op: Op, field: Field) -> bool:
    if isinstance(field, Attr):
        return field.key in op.attributes
    value = getattr(op, field.name)
    return bool(value.blocks if isinstance(field, RegionField) and not field.variadic else value)


# The attribute dictionary and flags may be absent, so they print their own leading space.
_ELEMENT = re.compile(
    r"\{\?(?P<group>.*?)\?\}"
    r"| ?(?P<dictionary>attr-dict(?:-with-keyword)?)"
    r"|(?P<call> ?flag|\btype|\bsymbol|functional-type|custom<(?P<custom>\w+)>)"
    r"\((?P<fields>\$\w+(?:, \$\w+)*)\)"
    r"| (?P<hints>hints)\b"
    r"| (?P<more>more-attrs)"
    r"|(?P<word>functional-type|\bvisibility\b)"
    r"|\$(?P<variable>\w+)"
)
_CALLS = {"type": _Types, "symbol": _Symbol, "flag": _Flag}


def _compile(template: str, cls: type[Op]) -> list[_Element]:
    elements: list[_Element] = []
    end = 0
    for found in _ELEMENT.finditer(template):
        elements += [_Text(template[end : found.start()]), _element(found, cls)]
        end = found.end()
    elements.append(_Text(template[end:]))
    return [element for element in elements if not isinstance(element, _Text) or element.text]


def _element(found: re.Match[str], cls: type[Op]) -> _Element:
    schema = cls.schema
    fields = [schema.fields[name] for name in re.findall(r"\w+", found["fields"] or found["variable"] or "")]
    if found["group"]:
        return _Group(_compile(found["group"], cls))
    if found["dictionary"]:
        return _AttrDict(text=found["dictionary"])
    if found["hints"]:
        return _Hints()
    if found["more"]:
        return _MoreAttrs()
    if found["variable"]:
        return _Variable(fields)
    if found["custom"]:
        return _Custom(fields, found["custom"])
    if "functional-type" in (found["word"], found["call"]):
        return _FunctionalType(fields or schema.operands, schema.results)
    if found["word"]:
        return _Visibility([schema.fields["sym_visibility"]])
    return _CALLS[found["call"].strip()](fields)


def _elements(cls: type[Op]) -> list[_Element]:
    if cls not in _compiled:
        _compiled[cls] = _compile_syntax(cls)
    return _compiled[cls]


def _compile_syntax(cls: type[Op]) -> list[_Element]:
    assert cls.syntax is not None
    template = (
        cls.syntax
        if cls.syntax.startswith(("(", "<", " ", "{?", "attr-dict", "flag("))
        else f" {cls.syntax}".rstrip()
    )
    if "attr-dict" not in template:
        colon = re.search(r" :", re.sub(r"\{\?.*?\?\}", lambda group: "_" * len(group[0]), template))
        at = colon.start() if colon else len(template)
        template = f"{template[:at]} attr-dict{template[at:]}"
    elements = _compile(template, cls)
    shown = frozenset(field.key for each in elements for field in each.fields if isinstance(field, Attr))
    for element in elements:
        if isinstance(element, _AttrDict):
            element.shown = shown
    return elements


def parse_declared(cls: type[Op], parser: Parser) -> Op:
    given: Given = {"location": parser.op_span}
    for element in _elements(cls):
        element.parse(parser, given)
    # Not through `cls(...)`: an op may have a constructor that is handier than its fields.
    op = cls.__new__(cls)
    Op.__init__(op, **given)
    return op


def print_declared(op: Op, out: Printer) -> None:
    for element in _elements(type(op)):
        element.print(op, out)
