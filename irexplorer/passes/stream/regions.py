"""What both scheduling passes need: which work must wait for which, and how to put work into a region."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from irexplorer.dialects import stream
from irexplorer.dialects.sized import UNTIED
from irexplorer.ir import Block, Builder, Op, Value, replace_all


def prerequisites(op: stream.Work) -> list[Op]:
    """The ops that must finish before `op` starts: those that make its inputs, or read what it overwrites."""
    makers = [resource.producer for resource, _ in op.resource_operands() if resource.producer]
    readers = [
        user for tied in op.overwrites().values() for user in op.operands[tied].users if user is not op
    ]
    return makers + readers


def enclose(build: Builder, work: Sequence[stream.Work], kind: type[stream.WorkRegion], **fields: Any) -> Any:
    """Move the work into a new op of this kind, which lists the resources that go in and come out."""
    members = set[Op](work)
    inputs = {
        resource: size
        for op in work
        for resource, size in op.resource_operands()
        if resource.producer not in members
    }
    outputs = {
        result: size
        for op in work
        for result, size in zip(op.results, op.result_sizes(), strict=True)
        if not members.issuperset(result.users)
    }
    body = Block(resource.type for resource in inputs)
    inside = dict(zip(inputs, body.arguments, strict=True))
    memory: dict[Value, int] = {argument: argument.index for argument in body.arguments}
    for op in work:
        op.place(body)
        op.set_attribute("affinity", None)
        op.set_operands([inside.get(value, value) for value in op.operands])
        memory |= {result: memory.get(op.operands[tied], UNTIED) for result, tied in op.overwrites().items()}
    ties = [memory.get(result, UNTIED) for result in outputs]
    types = [result.type for result in outputs]
    region = build.add(kind(inputs, inputs.values(), types, outputs.values(), ties, body, **fields))
    region.derives_from(*work)
    replace_all(dict(zip(outputs, region.outputs, strict=True)), where=lambda user: user not in members)
    build.inside(body).add(stream.Yield(outputs, outputs.values()))
    return region
