"""The matchers that ask a device one question each."""

from __future__ import annotations

from fnmatch import fnmatchcase
from typing import Any, ClassVar, Self

from irexplorer.dialects import arith
from irexplorer.dialects.hal.attributes import DeviceTarget
from irexplorer.dialects.hal.devices import DeviceQuery
from irexplorer.dialects.hal.matchers import Ask, Matcher, unanimous
from irexplorer.dialects.hal.types import hal
from irexplorer.ir import AttributeParser, Builder, IntegerAttr, Show, Value, i1, i64
from irexplorer.ir.records import record


@record
class _Pattern(Matcher):
    """A pattern for a whole name, in which `*` is any run of characters and `?` is exactly one."""

    pattern: str

    category: ClassVar[str]
    fact: ClassVar[str] = ""
    """The key under which a target's config names what its device has."""

    def fits(self, name: str) -> bool:
        return fnmatchcase(name, self.pattern.replace("[", "[[]"))

    def holds(self, ask: Ask) -> bool:
        return bool(ask(self.category, self.pattern))

    def decide(self, target: DeviceTarget) -> bool | None:
        # The device may have more than is stated. A stated pattern promises no name in particular.
        stated = [each.pattern for each in self.stated_by(target)]
        names = [name for name in stated if not {"*", "?"} & set(name)]
        return self.pattern in stated or any(map(self.fits, names)) or None

    def lower(self, build: Builder, device: Value) -> Value:
        return build.add(DeviceQuery(device, self.category, self.pattern, i1, i1, IntegerAttr(0, i1))).value

    @classmethod
    def stated_by(cls, target: DeviceTarget) -> list[Self]:
        stated = target.config.get(cls.fact)
        names = stated if isinstance(stated, tuple) else [stated]
        return [cls(name) for name in names if isinstance(name, str)]

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        pattern = parser.string()
        parser.expect(">")
        return cls(pattern)

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{show(self.pattern)}>"


@hal.attribute("device.match.id")
@record
class MatchId(_Pattern):
    """Holds if the device's id, such as `local` or `vulkan`, fits the pattern."""

    category = "hal.device.id"

    def decide(self, target: DeviceTarget) -> bool:
        return self.fits(target.device_id)


@hal.attribute("device.match.executable.format")
@record
class MatchFormat(_Pattern):
    """Holds if the format of the executables that the device loads fits the pattern."""

    category = "hal.executable.format"

    def decide(self, target: DeviceTarget) -> bool | None:
        # A device loads one format, which may be any of those that its target lists.
        return unanimous(self.fits(each.binary_format) for each in target.executable_targets)


@hal.attribute("device.match.feature")
@record
class MatchFeature(_Pattern):
    """Holds if one of the device's features, such as `avx2` or `shaderFloat16`, fits the pattern."""

    category = "hal.device.feature"
    fact = "features"


@hal.attribute("device.match.extension")
@record
class MatchExtension(_Pattern):
    """Holds if one of the extensions that the driver has enabled fits the pattern."""

    category = "hal.device.extension"
    fact = "extensions"


@hal.attribute("device.match.architecture")
@record
class MatchArchitecture(_Pattern):
    """Holds if the device's architecture, such as `x86_64` or `nvidia`, fits the pattern."""

    category = "hal.device.architecture"
    fact = "architecture"

    def decide(self, target: DeviceTarget) -> bool | None:
        # A device has only one, so a name that is stated rules out the others.
        names = [each.pattern for each in self.stated_by(target) if not {"*", "?"} & set(each.pattern)]
        return self.fits(names[0]) if names else super().decide(target)


def _stated_number(target: DeviceTarget, key: str) -> int | None:
    stated: Any = target.config.get(key)
    return stated.value if isinstance(stated, IntegerAttr) else stated if isinstance(stated, int) else None


@record
class _AtLeast(Matcher):
    """A lower bound on a number that the device reports. A target's config states one under the same key."""

    least: int

    key: ClassVar[str]

    def holds(self, ask: Ask) -> bool:
        answer = ask("hal.device", self.key)
        return answer is not None and answer >= self.least

    def decide(self, target: DeviceTarget) -> bool | None:
        return any(stated.least >= self.least for stated in self.stated_by(target)) or None

    def lower(self, build: Builder, device: Value) -> Value:
        # The default is below every bound, and the same for all, so that they share one query.
        answer = build.add(DeviceQuery(device, "hal.device", self.key, i1, i64, IntegerAttr(-1, i64))).value
        return build(arith.CmpI(arith.IntegerPredicate.SGE, answer, arith.constant(build, self.least, i64)))

    @classmethod
    def stated_by(cls, target: DeviceTarget) -> list[Self]:
        stated = _stated_number(target, cls.key)
        return [] if stated is None else [cls(max(int(stated), 0))]

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        start, least = parser.position, parser.integer()
        if not 0 <= least < 1 << 63:
            raise parser.error("expected a count that is not negative and fits in an i64", start)
        parser.expect(">")
        return cls(least)

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{self.least}>"


@hal.attribute("device.match.alignment")
@record
class MatchAlignment(_AtLeast):
    """Holds if every allocation on the device is aligned to at least this many bytes."""

    key = "min_allocation_alignment"


@hal.attribute("device.match.descriptor_sets")
@record
class MatchDescriptorSets(_AtLeast):
    """Holds if at least this many descriptor sets can be bound at once."""

    key = "max_descriptor_sets"


@hal.attribute("device.match.memory")
@record
class MatchMemory(Matcher):
    """`<unified>` holds if the host and the device share memory, and `<discrete>` if they do not."""

    unified: bool

    key: ClassVar[str] = "unified_memory"

    def holds(self, ask: Ask) -> bool:
        return ask("hal.device", self.key) == self.unified

    def decide(self, target: DeviceTarget) -> bool | None:
        return unanimous(stated == self for stated in self.stated_by(target))

    def lower(self, build: Builder, device: Value) -> Value:
        answer = build.add(DeviceQuery(device, "hal.device", self.key, i1, i64, IntegerAttr(-1, i64))).value
        wanted = arith.constant(build, int(self.unified), i64)
        return build(arith.CmpI(arith.IntegerPredicate.EQ, answer, wanted))

    @classmethod
    def stated_by(cls, target: DeviceTarget) -> list[Self]:
        stated = _stated_number(target, cls.key)
        return [] if stated is None else [cls(bool(stated))]

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        start, word = parser.position, parser.word()
        if word not in ("unified", "discrete"):
            raise parser.error("expected 'unified' or 'discrete'", start)
        parser.expect(">")
        return cls(word == "unified")

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{'unified' if self.unified else 'discrete'}>"
