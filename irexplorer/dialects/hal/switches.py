"""`hal.device.switch`, which lets host code differ by device, and its simplifications."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from irexplorer.dialects import cf, scf, util
from irexplorer.dialects.hal.executables import Return
from irexplorer.dialects.hal.matchers import ALWAYS, NEVER, MatchAny, Matcher, parse_matcher
from irexplorer.dialects.hal.types import DEVICE, DeviceType, hal
from irexplorer.dialects.interfaces import BranchLike, FunctionLike
from irexplorer.ir import (
    Attr,
    Block,
    Bodies,
    Builder,
    Diagnostic,
    Op,
    Operand,
    Parser,
    Printer,
    Region,
    RegionEffects,
    Results,
    check_types,
)
from irexplorer.ir.equivalence import region_fingerprint
from irexplorer.ir.strings import plural
from irexplorer.ir.traits import Trait
from irexplorer.ir.types import format_result_types
from irexplorer.rewrite import Declined, Outcome, canonical

NO_MATCH = "the device meets no condition of this switch"


class Case(NamedTuple):
    """A region of a switch, with the condition on which it runs."""

    condition: Matcher
    region: Region


@hal.op("device.switch")
class DeviceSwitch(Op):
    """Run the first region whose condition the device meets. With results, it is an error if none does."""

    device: Operand[DeviceType]
    conditions: Attr[tuple[Any, ...]]
    branches: Bodies
    outputs: Results

    @property
    def cases(self) -> list[Case]:
        return [Case(*pair) for pair in zip(self.conditions, self.regions, strict=True)]

    @property
    def exits(self) -> list[Return]:
        """The ops by which control leaves the regions."""
        return [op for op in self.children() if isinstance(op, Return)]

    @property
    def may_fail(self) -> bool:
        """Whether some device could leave it with no results to give."""
        return bool(self.results) and MatchAny(self.conditions).simplified() != ALWAYS

    def effects(self) -> frozenset[Trait]:
        return frozenset() if self.may_fail else frozenset({RegionEffects})

    def no_match(self, cause: str) -> Diagnostic:
        """The error for a device that is left without results."""
        return self.error(NO_MATCH, cause=cause, remedy=f"end the switch with a region for {ALWAYS}")

    def verify(self) -> None:
        if not self.regions or len(self.conditions) != len(self.regions):
            raise self.error(
                "a switch needs at least one region, and one condition for each",
                cause=f"it has {plural(len(self.regions), 'region')}"
                f" and {plural(len(self.conditions), 'condition')}",
            )
        if not all(isinstance(condition, Matcher) for condition in self.conditions):
            raise self.error(f"each condition must be a matcher, such as {ALWAYS}")
        if kernel := next((outer for outer in self.ancestors() if outer.dialect == "linalg"), None):
            raise self.error(
                f"a switch cannot stand inside {kernel.name}",
                cause="a switch is host code, and that body becomes a kernel",
                remedy=f"put the switch around the {kernel.name}",
            )
        for region in self.regions:
            if not region.blocks or region.arguments:
                raise self.error("each region of a switch must have a body, and takes no arguments")
            for end in (block.terminator for block in region.blocks):
                if not isinstance(end, Return | BranchLike):
                    raise end.error(f"a region of a switch is left by hal.return, not by {end.name}")
        for end in self.exits:
            check_types(end, end.operands, self.results, "the returned values")

    @classmethod
    def parse(cls, parser: Parser) -> Op:
        parser.expect("<")
        device = parser.operand()
        parser.expect(":")
        parser.check_type(device, parser.checked(parser.type, DeviceType, str(DEVICE)))
        parser.expect(">")
        types = parser.result_types() if parser.accept("->") else []
        cases = parser.separated(lambda: (parse_matcher(parser), parser.region()))
        conditions, regions = zip(*cases, strict=True)
        return cls(device, conditions, regions, types, attributes=parser.attr_dict(keyword=True))

    def print(self, out: Printer) -> None:
        out.write(f"<{out.value(self.device)} : {DEVICE}>")
        out.write(f" -> {format_result_types(self.result_types)}" if self.results else "")
        for position, (condition, region) in enumerate(self.cases):
            out.write("," if position else "")
            out.newline()
            out.write(out.attribute(condition), " ")
            out.region(region)
        out.attr_dict(self, ["conditions"], keyword=True)


def with_cases(op: DeviceSwitch, build: Builder, cases: Sequence[Case]) -> DeviceSwitch:
    """Build a switch like `op` that has only these of its regions, on these conditions."""
    attributes = {**op.attributes, "conditions": tuple(case.condition for case in cases)}
    regions = [list(case.region.blocks) for case in cases]
    return build.add(op.assemble(op.operands, op.result_types, attributes, regions))


def reachable(cases: Iterable[Case]) -> list[Case]:
    """The cases that can run, each without the conditions that have failed by the time it is tried."""
    failed: set[Matcher] = set()
    kept = []
    for written, region in cases:
        condition = written.simplified().simplified(lambda part: False if part in failed else None)
        if condition != NEVER:
            kept.append(Case(condition, region))
        if condition == ALWAYS:
            break
        failed.update(condition.parts if isinstance(condition, MatchAny) else [condition])
    return kept


def can_branch_at(op: Op) -> bool:
    """Whether the region that holds `op` may have several blocks, once the switches around it are gone."""
    owner = next(outer for outer in op.ancestors() if outer is not op and not isinstance(outer, DeviceSwitch))
    return isinstance(owner, FunctionLike | util.Initializer | scf.ExecuteRegion)


def move_out(region: Region, rest: Block) -> Block:
    """Move a case's blocks ahead of `rest`, to which they then jump with the results. Gives the first."""
    blocks = [cf.place_before(block, rest) for block in list(region.blocks)]
    for end in (block.terminator for block in blocks):
        if isinstance(end, Return):
            Builder.before(end).add(cf.Branch(rest, end.values))
            end.erase()
    return blocks[0]


@canonical
def simplify_conditions(op: DeviceSwitch, build: Builder) -> Outcome:
    """Flatten `any` and `all`, and drop each region whose condition cannot be the first to hold."""
    cases = reachable(op.cases)
    if not cases and not op.results:
        return ()
    cases = cases or [Case(NEVER, op.regions[0])]  # It must stay, to fail.
    if cases == op.cases:
        return Declined("each condition is in its plainest form, and may be the first to hold")
    return with_cases(op, build, cases)


@canonical
def merge_equal_cases(op: DeviceSwitch, build: Builder) -> Outcome:
    """Neighbouring regions that do the same become one, which runs if any of their conditions holds."""
    runs = [list(run) for _, run in itertools.groupby(op.cases, lambda case: region_fingerprint(case.region))]
    if len(runs) == len(op.regions):
        return Declined("no two neighbouring regions are the same")
    merged = [Case(MatchAny(tuple(case.condition for case in run)), run[0].region) for run in runs]
    return with_cases(op, build, merged)


@canonical
def inline_certain_case(op: DeviceSwitch, build: Builder) -> Outcome:
    """A switch whose first condition always holds is just its first region."""
    condition, region = op.cases[0]
    if condition != ALWAYS:
        return Declined("which region runs depends on the device")
    if len(region.blocks) == 1:
        return build.move_body(region.entry, [])
    if not can_branch_at(op):
        return Declined("the region has several blocks, and the one around it may have only one")
    rest = cf.split_after(op)
    build.add(cf.Branch(move_out(region, rest), []))
    return rest.arguments
