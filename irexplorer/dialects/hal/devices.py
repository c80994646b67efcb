"""Ops that find devices, ask them questions, and load executables on them."""

from __future__ import annotations

from collections.abc import Sequence

from irexplorer.dialects.hal.attributes import Placement
from irexplorer.dialects.hal.calls import RuntimeCall
from irexplorer.dialects.hal.executables import (
    Executable,
    ExecutableBinary,
    ExecutableExport,
    ExecutableSource,
    ExecutableVariant,
)
from irexplorer.dialects.hal.types import (
    ALLOCATOR,
    DEVICE,
    EXECUTABLE,
    AllocatorType,
    DeviceType,
    ExecutableType,
    hal,
)
from irexplorer.ir import (
    Attr,
    Flag,
    IndexType,
    IntegerAttr,
    IntegerType,
    Op,
    Operand,
    Operands,
    Parser,
    Pinned,
    Printer,
    Pure,
    Reads,
    Result,
    SymbolRef,
    Symbols,
    SymbolUser,
    Type,
    TypedAttr,
    check_types,
    directive,
    i1,
    i32,
    index,
)


@hal.op("devices.count", traits=[Pure])
class DevicesCount(RuntimeCall):
    """How many devices the runtime offers."""

    result: Result[IndexType]
    syntax = " attr-dict : type($result)"

    def infer_type(self) -> Type:
        return index

    def result_name(self) -> str:
        return "device_count"


@hal.op("devices.get", traits=[Pure])
class DevicesGet(RuntimeCall):
    """The runtime's device with this number, or null if there is none."""

    number: Operand[IndexType]
    result: Result[DeviceType]
    syntax = "$number : type($result)"

    def infer_type(self) -> Type:
        return DEVICE

    def result_name(self) -> str:
        return "device"


@hal.op("device.resolve", traits=[Pure, Pinned])
class DeviceResolve(Op):
    """The device of this affinity, or else the one that the code around it runs on."""

    affinity: Attr[Placement | None]
    result: Result[DeviceType]
    syntax = "{? on($affinity)?} attr-dict : type($result)"

    def infer_type(self) -> Type:
        return DEVICE

    def result_name(self) -> str:
        return "device"


@hal.op("device.allocator", traits=[Pure])
class DeviceAllocator(RuntimeCall):
    """The allocator of a device's memory."""

    device: Operand[DeviceType]
    result: Result[AllocatorType]
    syntax = "<custom<typed>($device)> : type($result)"

    def infer_type(self) -> Type:
        return ALLOCATOR

    def result_name(self) -> str:
        return "allocator"


def _parse_default(parser: Parser) -> Sequence[TypedAttr | None]:
    return [TypedAttr.coerce(parser.attribute()) if parser.accept("=") else None]


def _print_default(out: Printer, default: TypedAttr | None) -> None:
    out.write("" if default is None else f" = {out.attribute(default)}")


directive("default", _parse_default, _print_default)


@hal.op("device.query", traits=[Pure])
class DeviceQuery(RuntimeCall):
    """Ask a device about itself. For an unknown key, `ok` is false and `value` is the default, or 0."""

    device: Operand[DeviceType]
    category: Attr[str]
    key: Attr[str]
    ok: Result[IntegerType]
    value: Result[IntegerType | IndexType]
    default_value: Attr[TypedAttr | None]
    syntax = (
        "<custom<typed>($device)> key($category :: $key) : type($ok), type($value)"
        "custom<default>($default_value) attr-dict-with-keyword"
    )

    @property
    def default(self) -> int:
        """The value for a key that the device does not know."""
        return self.default_value.value if isinstance(self.default_value, IntegerAttr) else 0

    def result_names(self) -> Sequence[str]:
        return "ok", "value"

    def verify(self) -> None:
        check_types(self, [self.ok], [i1], "the first result")
        if self.default_value is not None:
            check_types(self, [self.default_value.type], [self.value], "the default")


class _MakesExecutable(SymbolUser):
    def infer_type(self) -> Type:
        return EXECUTABLE

    def result_name(self) -> str:
        return "executable"


@hal.op("executable.lookup", traits=[Pure])
class ExecutableLookup(_MakesExecutable):
    """An executable as loaded on a device. A later pass arranges for it to be loaded once.

    If the device supports no variant, the program fails to load; an `optional` lookup gives null instead.
    """

    device: Operand[DeviceType]
    executable: Attr[SymbolRef]
    result: Result[ExecutableType]
    optional: Attr[Flag]
    syntax = "flag($optional) device(custom<typed>($device)) executable($executable) : type($result)"

    def verify_symbols(self, symbols: Symbols) -> None:
        if not isinstance(symbols.find(self, self.executable), ExecutableSource):
            symbols.require(self, self.executable, Executable, "executable")


@hal.op("executable.create", traits=[Reads])
class ExecutableCreate(_MakesExecutable):
    """Load one variant of an executable on a device, for the queues in the bit mask `queues`."""

    device: Operand[DeviceType]
    queues: Operand[IntegerType]
    target: Attr[SymbolRef]
    constants: Operands[IntegerType]
    result: Result[ExecutableType]
    syntax = (
        "device(custom<typed>($device)) affinity($queues) target($target){? constants([$constants])?}"
        " : type($result)"
    )

    def verify(self) -> None:
        check_types(self, self.constants, [i32] * len(self.constants), "the constants")

    def verify_symbols(self, symbols: Symbols) -> None:
        if not isinstance(symbols.find(self, self.target), ExecutableBinary):
            symbols.require(self, self.target, ExecutableVariant, "variant or binary")


@hal.op("executable.export.ordinal", traits=[Pure])
class ExportOrdinal(SymbolUser):
    """The number by which a loaded executable knows one of its kernels."""

    target: Attr[SymbolRef]
    result: Result[IndexType]
    syntax = "target($target) : type($result)"

    def infer_type(self) -> Type:
        return index

    def result_name(self) -> str:
        return "ordinal"

    def verify_symbols(self, symbols: Symbols) -> None:
        symbols.require(self, self.target, ExecutableExport, "export")
