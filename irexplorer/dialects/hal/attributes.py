"""The hal dialect's attributes: which devices a program wants, where work runs, how kernels are called."""

from __future__ import annotations

import re
from dataclasses import field
from typing import Any, ClassVar, Self

from irexplorer.dialects.hal.types import DEVICE, DeviceType, hal
from irexplorer.dialects.interfaces import HoistableAttribute
from irexplorer.ir import Attribute, AttributeParser, Dictionary, IntegerAttr, Show, SymbolRef
from irexplorer.ir.records import record


def _identifier(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", text.lower())


def _plain(config: Dictionary) -> dict[str, Any]:
    return {key: value.value if isinstance(value, IntegerAttr) else value for key, value in config.items()}


@hal.attribute("executable.target")
@record
class ExecutableTarget(Attribute):
    """What to compile a kernel with (`backend`), into what (`binary_format`), and for which hardware."""

    backend: str
    binary_format: str
    config: Dictionary = field(default_factory=Dictionary)

    @property
    def settings(self) -> dict[str, Any]:
        """The configuration, with integers as Python's."""
        return _plain(self.config)

    @property
    def variant_name(self) -> str:
        """What a variant for this target is called."""
        return _identifier(self.binary_format)

    @property
    def alias(self) -> str:
        return f"executable_target_{self.variant_name}"

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        backend = parser.string()
        parser.expect(",")
        binary_format = parser.string()
        config = Dictionary(parser.dictionary() if parser.accept(",") else {})
        parser.expect(">")
        return cls(backend, binary_format, config)

    def format(self, show: Show) -> str:
        parts = [self.backend, self.binary_format, *([self.config] if self.config else [])]
        return f"{self.spelling}<{', '.join(map(show, parts))}>"


class DeviceAttr(Attribute):
    """The initial value of a device global: a way to find a device when the program loads."""

    type: ClassVar[DeviceType] = DEVICE

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        parsed = cls.parse_inside(parser)
        parser.expect(">")
        if parser.accept(":"):
            parser.checked(parser.type, DeviceType, str(DEVICE))
        return parsed

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{self.format_inside(show)}> : {DEVICE}"

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        """Read what stands between the angle brackets."""
        raise NotImplementedError

    def format_inside(self, show: Show) -> str:
        """Write what stands between the angle brackets."""
        raise NotImplementedError


@hal.attribute("device.target")
@record
class DeviceTarget(DeviceAttr):
    """The first device with this id that loads one of these formats; a config's `ordinal` skips some."""

    device_id: str
    executable_targets: tuple[ExecutableTarget, ...] = ()
    config: Dictionary = field(default_factory=Dictionary)

    @property
    def ordinal(self) -> int:
        """How many matching devices to pass over."""
        ordinal = _plain(self.config).get("ordinal")
        return ordinal if isinstance(ordinal, int) else 0

    @property
    def alias(self) -> str:
        return f"device_target_{_identifier(self.device_id)}"

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        def target() -> ExecutableTarget:
            return parser.checked(parser.attribute, ExecutableTarget, "a #hal.executable.target")

        device_id, config, targets = parser.string(), {}, []
        while parser.accept(","):
            if parser.peek("{"):
                config = parser.dictionary()
            else:
                targets = parser.enclosed("[]", target)
        return cls(device_id, tuple(targets), Dictionary(config))

    def format_inside(self, show: Show) -> str:
        return ", ".join(map(show, [self.device_id, *filter(None, [self.config, self.executable_targets])]))


@hal.attribute("device.alias")
@record
class DeviceAlias(DeviceAttr):
    """Short for the default target of a kind of device, optionally its number `ordinal`."""

    device_id: str
    ordinal: int | None = None

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        device_id, ordinal = parser.string(), None
        if parser.accept("["):
            ordinal = parser.integer()
            parser.expect("]")
        return cls(device_id, ordinal)

    def format_inside(self, show: Show) -> str:
        return show(self.device_id) + ("" if self.ordinal is None else f"[{self.ordinal}]")


@hal.attribute("device.ordinal")
@record
class DeviceOrdinal(DeviceAttr):
    """The runtime's device with this number, whatever it is."""

    ordinal: int

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        return cls(parser.integer())

    def format_inside(self, show: Show) -> str:
        return str(self.ordinal)


@hal.attribute("device.fallback")
@record
class DeviceFallback(DeviceAttr):
    """Whatever another device global became."""

    device: SymbolRef

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        return cls(parser.symbol())

    def format_inside(self, show: Show) -> str:
        return show(self.device)


@hal.attribute("device.select")
@record
class DeviceSelect(DeviceAttr):
    """The first of several choices that yields a device."""

    choices: tuple[DeviceAttr, ...]

    @classmethod
    def parse_inside(cls, parser: AttributeParser) -> Self:
        def choice() -> DeviceAttr:
            return parser.checked(parser.attribute, DeviceAttr, "a device, such as a #hal.device.target")

        return cls(tuple(parser.enclosed("[]", choice)))

    def format_inside(self, show: Show) -> str:
        return show(self.choices)


@record
class Placement(Attribute):
    """Names a device, and optionally some of its queues."""

    device: SymbolRef
    queues: tuple[int, ...] = ()

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        placement = cls(parser.symbol(), parser.integers() if parser.accept(",") else ())
        parser.expect(">")
        return placement

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{show(self.device)}{f', {show(self.queues)}' if self.queues else ''}>"


@hal.attribute("device.affinity")
@record
class DeviceAffinity(Placement, HoistableAttribute):
    """Run on the device that this global holds."""


@hal.attribute("device.promise")
@record
class DevicePromise(Placement):
    """An affinity to a device that the compile options have yet to declare."""


@hal.attribute("pipeline.binding")
@record
class PipelineBinding(Attribute):
    """One buffer that a kernel takes. An indirect one may be another buffer at each call."""

    read_only: bool = False
    indirect: bool = False

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<", "storage_buffer")
        flags = _parse_flags(parser, {"ReadOnly", "Indirect"}) if parser.accept(",") else set()
        parser.expect(">")
        return cls("ReadOnly" in flags, "Indirect" in flags)

    def format(self, show: Show) -> str:
        flags = "|".join(["ReadOnly"] * self.read_only + ["Indirect"] * self.indirect)
        spelled = f", {show(flags) if '|' in flags else flags}" if flags else ""
        return f"{self.spelling}<storage_buffer{spelled}>"


@hal.attribute("pipeline.layout")
@record
class PipelineLayout(Attribute):
    """How the host passes a kernel its arguments: so many 32-bit constants, and these buffers."""

    constants: int
    bindings: tuple[PipelineBinding, ...]

    @property
    def alias(self) -> str:
        return "pipeline_layout"

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        def binding() -> PipelineBinding:
            return parser.checked(parser.attribute, PipelineBinding, "a #hal.pipeline.binding")

        constants = 0
        parser.expect("<")
        if parser.accept("constants"):
            parser.expect("=")
            constants = parser.integer()
            parser.expect(",")
        parser.expect("bindings", "=")
        bindings = parser.enclosed("[]", binding)
        if parser.accept(","):
            parser.expect("flags", "=")
            _parse_flags(parser, {"Indirect"})  # it follows from the bindings
        parser.expect(">")
        return cls(constants, tuple(bindings))

    def format(self, show: Show) -> str:
        constants = f"constants = {self.constants}, " if self.constants else ""
        flags = ", flags = Indirect" if any(binding.indirect for binding in self.bindings) else ""
        return f"{self.spelling}<{constants}bindings = {show(self.bindings)}{flags}>"


def _parse_flags(parser: AttributeParser, known: set[str]) -> set[str]:
    start = parser.position
    flags = set(parser.word_or_string().split("|")) - {"None"}
    if not flags <= known:
        raise parser.error(f"expected flags from among {', '.join(sorted(known))}", start)
    return flags
