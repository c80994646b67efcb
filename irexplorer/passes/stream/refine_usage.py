"""Work out how long each resource must live, and write that in its type.

    !stream.resource<*>    ==>    <external>    an argument or a result of the program
                                  <variable>    kept in a mutable global
                                  <transient>   gone by the end of the call
                                  <constant>    made at load time and only read from then on

Values that may be the same memory (a tied result and its operand, the two sides of a loop or a call) must
have the same type, so each such group takes the first of these lifetimes that any of its members needs.
"""

from __future__ import annotations

from collections import defaultdict

from irexplorer.analysis.junctions import host_code, junctions, update_signature
from irexplorer.dialects import stream, util
from irexplorer.dialects.stream import Lifetime
from irexplorer.ir import Module, Op, Value
from irexplorer.rewrite import module_pass, rewriting

_Member = Value | util.Global


@module_pass("iree-stream-refine-usage")
def refine_usage(module: Module) -> None:
    neighbours = _sharing(module)
    seen: set[_Member] = set()
    for start in list(neighbours):
        if start not in seen and start.type is stream.RESOURCE:
            group = [start]
            seen.add(start)
            for member in group:
                fresh = [each for each in dict.fromkeys(neighbours[member]) if each not in seen]
                seen.update(fresh)
                group += fresh
            with rewriting(set_lifetime, _definer(start)):
                set_lifetime(group)
    for function in host_code(module):
        update_signature(function)


def _sharing(module: Module) -> dict[_Member, list[_Member]]:
    """For each resource and each global that holds one, those that may be the same memory."""
    groups: list[list[_Member]] = []
    for function in host_code(module):
        for op in function.walk():
            groups += [[result] for result in op.results if stream.is_resource(result)]
            if isinstance(op, stream.Work):
                groups += [[result, op.operands[tied]] for result, tied in op.overwrites().items()]
    for junction in junctions(module, lambda type_: isinstance(type_, stream.ResourceType)):
        holder = [junction.owner] if isinstance(junction.owner, util.Global) else []
        groups.append([*holder, *junction.targets, *(use.value for use in junction.sources)])
    neighbours: dict[_Member, list[_Member]] = defaultdict(list)
    for first, *others in groups:
        neighbours[first] += others
        for other in others:
            neighbours[other].append(first)
    return neighbours


def _definer(member: _Member) -> Op:
    definer = member if isinstance(member, Op) else member.producer or member.block.parent
    assert definer is not None
    return definer


def set_lifetime(group: list[_Member]) -> None:
    """Give resources that may share memory the longest lifetime that one of them needs."""
    needs = set(map(_need, group))
    order = (Lifetime.EXTERNAL, Lifetime.VARIABLE, Lifetime.TRANSIENT, Lifetime.CONSTANT)
    type_ = stream.ResourceType(next((each for each in order if each in needs), Lifetime.TRANSIENT))
    for member in group:
        if isinstance(member, Value):
            member.set_type(type_)
        else:
            member.type = type_


def _need(member: _Member) -> Lifetime | None:
    if isinstance(member, util.Global):
        return Lifetime.VARIABLE if member.mutable else Lifetime.CONSTANT
    maker = member.producer
    if isinstance(maker, stream.TensorImport) or any(
        isinstance(op, stream.TensorExport) for op in member.users
    ):
        return Lifetime.EXTERNAL
    if isinstance(maker, stream.Work) and not maker.enclosing(util.Initializer):
        return Lifetime.TRANSIENT
    return Lifetime.CONSTANT if isinstance(maker, stream.AsyncConstant) else None
