"""Conditions on a device, which a `hal.device.switch` chooses its region by.

A matcher answers the same question in three settings: `holds` for a device that is at hand, `decide` for one
that is only described, and `lower` as code that asks when the program runs. Nothing else knows one matcher
from another, so a new one is a new class here.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, ClassVar, Final, Self

from irexplorer.dialects import arith
from irexplorer.dialects.hal.attributes import DeviceTarget
from irexplorer.dialects.hal.devices import DeviceQuery
from irexplorer.dialects.hal.types import hal
from irexplorer.ir import Attribute, AttributeParser, Builder, IntegerAttr, Show, Value, i1, i64

Ask = Callable[[str, str], int | None]
"""A device's answer for a category and a key, or None if it does not know them."""


class Matcher(Attribute):
    """A condition that a device meets or does not."""

    def holds(self, ask: Ask) -> bool:
        """Whether the device that gives these answers meets it."""
        raise NotImplementedError

    def decide(self, target: DeviceTarget) -> bool | None:
        """Whether the devices that fit `target` meet it, or None if some may and some may not."""
        return None

    def lower(self, build: Builder, device: Value) -> Value:
        """Build the queries that tell, as an `i1`."""
        raise NotImplementedError

    def simplified(self, known: Callable[[Matcher], bool | None] = lambda _: None) -> Matcher:
        """The same condition in its plainest form, given what is `known` of it and of its parts."""
        return {True: ALWAYS, False: NEVER, None: self}[known(self)]

    @classmethod
    def stated_by(cls, target: DeviceTarget) -> list[Self]:
        """The conditions of this class that the target's config requires of its device."""
        return []


def stated_facts(target: DeviceTarget) -> Matcher:
    """All that a target's config states. Folding relies on it, so the search for the device checks it."""
    kinds = [kind for kind in hal.attributes.values() if issubclass(kind, Matcher)]
    return MatchAll(tuple(fact for kind in kinds for fact in kind.stated_by(target))).simplified()


def unanimous(verdicts: Iterable[bool | None]) -> bool | None:
    """The verdict that all share, if there is one."""
    distinct = set(verdicts)
    return distinct.pop() if len(distinct) == 1 else None


@hal.attribute("match.always")
@dataclass(frozen=True)
class MatchAlways(Matcher):
    """Holds for every device."""

    def holds(self, ask: Ask) -> bool:
        return True

    def decide(self, target: DeviceTarget) -> bool:
        return True

    def lower(self, build: Builder, device: Value) -> Value:
        return arith.constant(build, True, i1)


@dataclass(frozen=True)
class _Combination(Matcher):
    parts: tuple[Matcher, ...]

    decisive: ClassVar[bool]
    """A single part with this value gives it to the whole."""
    join: ClassVar[type[arith.OrI | arith.AndI]]

    def holds(self, ask: Ask) -> bool:
        return (any if self.decisive else all)(part.holds(ask) for part in self.parts)

    def decide(self, target: DeviceTarget) -> bool | None:
        verdicts = [part.decide(target) for part in self.parts]
        if self.decisive in verdicts:
            return self.decisive
        return None if None in verdicts else not self.decisive

    def lower(self, build: Builder, device: Value) -> Value:
        if not self.parts:
            return arith.constant(build, not self.decisive, i1)
        values = (part.lower(build, device) for part in self.parts)
        return functools.reduce(lambda left, right: build(self.join(left, right)), values)

    def simplified(self, known: Callable[[Matcher], bool | None] = lambda _: None) -> Matcher:
        if (verdict := known(self)) is not None:
            return ALWAYS if verdict else NEVER
        settling, neutral = (ALWAYS, NEVER) if self.decisive else (NEVER, ALWAYS)
        flat: list[Matcher] = []
        for part in (each.simplified(known) for each in self.parts):
            flat += part.parts if isinstance(part, type(self)) else [part]
        parts = tuple(part for part in dict.fromkeys(flat) if part != neutral)
        if settling in parts:
            return settling
        return type(self)(parts) if len(parts) > 1 else next(iter(parts), neutral)

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        parser.expect("<")
        parts = parser.enclosed("[]", lambda: parse_matcher(parser))
        parser.expect(">")
        return cls(tuple(parts))

    def format(self, show: Show) -> str:
        return f"{self.spelling}<{show(self.parts)}>"


@hal.attribute("match.any")
@dataclass(frozen=True)
class MatchAny(_Combination):
    """Holds if one of these does. With none, it never holds."""

    decisive = True
    join = arith.OrI


@hal.attribute("match.all")
@dataclass(frozen=True)
class MatchAll(_Combination):
    """Holds if all of these do. With none, it always holds."""

    decisive = False
    join = arith.AndI


ALWAYS: Final = MatchAlways()
NEVER: Final = MatchAny(())


def parse_matcher(parser: AttributeParser) -> Matcher:
    """Read an attribute that must be a matcher."""
    return parser.checked(parser.attribute, Matcher, 'a condition, such as #hal.device.match.id<"vulkan">')


@dataclass(frozen=True)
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
@dataclass(frozen=True)
class MatchId(_Pattern):
    """Holds if the device's id, such as `local` or `vulkan`, fits the pattern."""

    category = "hal.device.id"

    def decide(self, target: DeviceTarget) -> bool:
        return self.fits(target.device_id)


@hal.attribute("device.match.executable.format")
@dataclass(frozen=True)
class MatchFormat(_Pattern):
    """Holds if the format of the executables that the device loads fits the pattern."""

    category = "hal.executable.format"

    def decide(self, target: DeviceTarget) -> bool | None:
        # A device loads one format, which may be any of those that its target lists.
        return unanimous(self.fits(each.binary_format) for each in target.executable_targets)


@hal.attribute("device.match.feature")
@dataclass(frozen=True)
class MatchFeature(_Pattern):
    """Holds if one of the device's features, such as `avx2` or `shaderFloat16`, fits the pattern."""

    category = "hal.device.feature"
    fact = "features"


@hal.attribute("device.match.extension")
@dataclass(frozen=True)
class MatchExtension(_Pattern):
    """Holds if one of the extensions that the driver has enabled fits the pattern."""

    category = "hal.device.extension"
    fact = "extensions"


@hal.attribute("device.match.architecture")
@dataclass(frozen=True)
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


@dataclass(frozen=True)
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
@dataclass(frozen=True)
class MatchAlignment(_AtLeast):
    """Holds if every allocation on the device is aligned to at least this many bytes."""

    key = "min_allocation_alignment"


@hal.attribute("device.match.descriptor_sets")
@dataclass(frozen=True)
class MatchDescriptorSets(_AtLeast):
    """Holds if at least this many descriptor sets can be bound at once."""

    key = "max_descriptor_sets"


@hal.attribute("device.match.memory")
@dataclass(frozen=True)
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
