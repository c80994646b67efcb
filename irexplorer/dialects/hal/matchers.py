"""Conditions on a device, which a `hal.device.switch` chooses its region by.

A matcher answers the same question in three settings: `holds` for a device that is at hand, `decide` for one
that is only described, and `lower` as code that asks when the program runs. Nothing else knows one matcher
from another, so a new one is a new class in `device_matchers`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import ClassVar, Final, Self

from irexplorer.dialects import arith
from irexplorer.dialects.hal.attributes import DeviceTarget
from irexplorer.dialects.hal.types import hal
from irexplorer.ir import Attribute, AttributeParser, Builder, Show, Value, i1
from irexplorer.ir.records import record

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
@record
class MatchAlways(Matcher):
    """Holds for every device."""

    def holds(self, ask: Ask) -> bool:
        return True

    def decide(self, target: DeviceTarget) -> bool:
        return True

    def lower(self, build: Builder, device: Value) -> Value:
        return arith.constant(build, True, i1)


@record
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
@record
class MatchAny(_Combination):
    """Holds if one of these does. With none, it never holds."""

    decisive = True
    join = arith.OrI


@hal.attribute("match.all")
@record
class MatchAll(_Combination):
    """Holds if all of these do. With none, it always holds."""

    decisive = False
    join = arith.AndI


ALWAYS: Final = MatchAlways()
NEVER: Final = MatchAny(())


def parse_matcher(parser: AttributeParser) -> Matcher:
    """Read an attribute that must be a matcher."""
    return parser.checked(parser.attribute, Matcher, 'a condition, such as #hal.device.match.id<"vulkan">')
