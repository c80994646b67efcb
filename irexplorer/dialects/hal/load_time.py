"""The parts of a variant that the host runs when it loads the executable, and how kernels read them."""

from __future__ import annotations

from irexplorer.dialects.hal.executables import KernelHolder, Return
from irexplorer.dialects.hal.types import DEVICE, hal
from irexplorer.errors import did_you_mean
from irexplorer.ir import (
    Attr,
    Body,
    FunctionType,
    IsolatedFromAbove,
    Op,
    Parser,
    Printer,
    Pure,
    Result,
    Type,
    check_types,
    i1,
    i32,
)
from irexplorer.ir.types import format_result_types


class _LoadTimeCode(Op):
    """A nameless function that may take the device."""

    traits = frozenset({IsolatedFromAbove})
    function_type: Attr[FunctionType]
    body: Body

    def verify(self) -> None:
        if not isinstance(self.parent, KernelHolder) or not self.body.blocks:
            raise self.error(f"{self.name} needs a body, and belongs in a hal.executable.variant")
        check_types(self, self.body.arguments, self.function_type.inputs, "the entry block's arguments")
        for terminator in (block.last for block in self.body.blocks):
            if isinstance(terminator, Return):
                check_types(terminator, terminator.values, self.function_type.results, "the returned values")
            elif terminator is not None and not terminator.successors:
                raise terminator.error(f"a block of {self.name} must end in a branch or in hal.return")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        arguments = parser.enclosed("()", parser.argument)
        parser.expect("->")
        signature = FunctionType(tuple(each.type for each in arguments), tuple(parser.result_types()))
        keys = []
        if "keys" in cls.schema.attributes:
            parser.expect("as")
            keys = [parser.enclosed("()", parser.string) if parser.peek("(") else [parser.string()]]
        attributes = parser.attr_dict(keyword=True)
        return cls(signature, parser.region(arguments), *keys, attributes=attributes)

    def print(self, out: Printer) -> None:
        results = format_result_types(self.function_type.results)
        out.write(f"({out.arguments(self.body.arguments)}) -> {results}")
        if "keys" in self.schema.attributes:
            keys = [out.attribute(key) for key in self.attributes["keys"]]
            out.write(" as ", keys[0] if len(keys) == 1 else f"({', '.join(keys)})")
        out.attr_dict(self, self.schema.attributes, keyword=True)
        out.write(" ")
        out.region(self.body, arguments=False)


@hal.op("executable.condition")
class ExecutableCondition(_LoadTimeCode):
    """What a device must meet, besides the format, for this variant to be loaded on it."""

    @staticmethod
    def of(variant: Op) -> ExecutableCondition | None:
        """The condition of a variant, if it has one."""
        return next((op for op in variant.children() if isinstance(op, ExecutableCondition)), None)

    def verify(self) -> None:
        super().verify()
        if self.function_type is not FunctionType((DEVICE,), (i1,)):
            raise self.error(f"a condition takes a {DEVICE} and gives an i1")
        if self.parent and self.of(self.parent) is not self:
            raise self.error("a variant can have only one condition", remedy="join them with arith.andi")


@hal.op("executable.constant.block")
class ExecutableConstantBlock(_LoadTimeCode):
    """Computes named values, once for each device, that are passed to `hal.executable.create`."""

    keys: Attr[tuple[str, ...]]

    @staticmethod
    def all_of(variant: Op) -> list[ExecutableConstantBlock]:
        """The constant blocks of a variant."""
        return [op for op in variant.children() if isinstance(op, ExecutableConstantBlock)]

    @classmethod
    def keys_of(cls, variant: Op) -> list[str]:
        """The names of a variant's constants, in the order in which they are passed."""
        return [key for block in cls.all_of(variant) for key in block.keys]

    def verify(self) -> None:
        super().verify()
        if self.function_type.inputs not in ((), (DEVICE,)):
            raise self.error(f"a constant block takes a {DEVICE} or nothing")
        if self.function_type.results != (i32,) * len(self.keys):
            raise self.error("a constant block gives one i32 for each of its keys")


@hal.op("executable.constant.load", traits=[Pure])
class ExecutableConstantLoad(Op):
    """In a kernel, the value that a constant block gave this key when the executable was loaded."""

    key: Attr[str]
    result: Result
    syntax = " $key attr-dict : type($result)"

    def infer_type(self) -> Type:
        return i32

    def position_in(self, keys: list[str]) -> int:
        """Which of its variant's constants it reads."""
        if self.key not in keys:
            remedy = did_you_mean(self.key, keys) or "add a hal.executable.constant.block that does"
            raise self.error(f'no constant block gives "{self.key}"', remedy=remedy)
        if keys.count(self.key) > 1:
            raise self.error(f'several constants are named "{self.key}"', remedy="rename all but one")
        return keys.index(self.key)

    def verify(self) -> None:
        check_types(self, self.results, [i32], "the result")
        if not self.enclosing(KernelHolder):
            raise self.error(f"{self.name} belongs in a kernel of a hal.executable.source or variant")
