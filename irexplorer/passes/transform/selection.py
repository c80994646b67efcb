"""The transforms that only look: they find ops, sort them into handles, and mark or print them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any, Final

from irexplorer.dialects import linalg, scf, transform
from irexplorer.errors import did_you_mean
from irexplorer.ir import UNIT, IsolatedFromAbove, Op, Terminator, format_ir
from irexplorer.ir.strings import plural
from irexplorer.passes.transform.effects import Found, effect, working_on
from irexplorer.passes.transform.handles import Handles, describe, name_of

_INTERFACES: Final[dict[transform.Interface | None, Any]] = {
    None: Op,
    transform.Interface.LINALG: linalg.Structured,
    transform.Interface.TILING: linalg.Structured,
    transform.Interface.LOOP: scf.Loop | scf.While,
}
# Later passes trust these, so only the transforms that check them may set them.
_TRUSTED_ATTRIBUTES: Final = ("mapping", "workgroup_size")


@effect
def match(step: transform.Match, handles: Handles) -> Found:
    roots = handles.read(step.target, step)
    candidates = [op for root in roots for op in _inside_out(root)]
    found = [op for op in candidates if _matches(step, op)]
    if roots and not found:
        counts = Counter(
            op.name
            for op in candidates
            if op.dialect in ("linalg", "scf", "func") and Terminator not in op.traits
        )
        present = ", ".join(f"{count} {name}" for name, count in counts.items()) or "no linalg op or loop"
        wanted = next(iter(step.op_names or ()), "")
        remedy = None if wanted in counts else did_you_mean(wanted, {op.name for op in candidates})
        if wanted.startswith("linalg.") and wanted not in counts and "linalg.generic" in counts:
            remedy = remedy or "match linalg.generic: in a kernel, every linalg op but a fill has become one"
        raise step.error(
            f"{step.name} found nothing in {describe(roots[0])}", cause=f"it holds {present}", remedy=remedy
        )
    return [found]


def _inside_out(op: Op) -> Iterator[Op]:
    if ("transform.with_named_sequence" in op.attributes and op.parent) or op.dialect == "transform":
        return
    for child in op.children():
        yield from _inside_out(child)
    yield op


def _matches(step: transform.Match, op: Op) -> bool:
    declared = op.schema.attributes
    wanted = {
        key: declared[key].coerce(value) if key in declared else value
        for key, value in (step.op_attrs or {}).items()
    }
    return (
        (step.op_names is None or op.name in step.op_names)
        and isinstance(op, _INTERFACES[step.interface])
        and all(op.attributes.get(key) == value for key, value in wanted.items())
    )


@effect
def split(step: transform.SplitHandle, handles: Handles) -> Found:
    ops, count = handles.read(step.target, step), len(step.results)
    if ops and (len(ops) < count or (len(ops) > count and step.overflow_result is None)):
        raise step.error(
            f"{name_of(step.target)} holds {plural(len(ops), 'op')}, not {count}",
            cause=f"it holds {'; '.join(map(describe, ops[:8]))}",
            remedy="give this op one result for each",
        )
    return [ops[at : at + 1] + (ops[count:] if at == step.overflow_result else []) for at in range(count)]


@effect
def merge(step: transform.MergeHandles, handles: Handles) -> Found:
    ops = [op for handle in step.handles for op in handles.read(handle, step)]
    return [list(dict.fromkeys(ops)) if step.deduplicate else ops]


@effect
def parents(step: transform.GetParent, handles: Handles) -> Found:
    found = []
    for op in handles.read(step.target, step):
        fitting = [
            outer
            for outer in list(op.ancestors())[1:]
            if handles.root.contains(outer)
            and step.op_name in (None, outer.name)
            and (IsolatedFromAbove in outer.traits or not step.isolated_from_above)
        ]
        with working_on(step, op):
            if not 1 <= step.nth_parent <= len(fitting):
                raise op.error(f"it lies inside {plural(len(fitting), 'such op')}, not {step.nth_parent}")
        found.append(fitting[step.nth_parent - 1])
    return [list(dict.fromkeys(found)) if step.deduplicate else found]


@effect
def producers(step: transform.GetProducer, handles: Handles) -> Found:
    found, position = [], step.operand_number
    for op in handles.read(step.target, step):
        with working_on(step, op):
            if not 0 <= position < len(op.operands):
                raise op.error(f"it has {plural(len(op.operands), 'operand')}, counted from 0")
            if op.operands[position].producer is None:
                raise op.error(f"its operand {position} is the argument of a block, which no op makes")
        found.append(op.operands[position].producer)
    return [found]


@effect
def consumers(step: transform.GetConsumers, handles: Handles) -> Found:
    found: list[Op] = []
    for op in handles.read(step.target, step):
        with working_on(step, op):
            if not 0 <= step.result_number < len(op.results):
                raise op.error(f"it has {plural(len(op.results), 'result')}, counted from 0")
        # A value's users are in the order of the edits, which differs between a payload and its copy.
        found += [user for user in handles.root.walk() if user in op.results[step.result_number].users]
    return [found]


@effect
def cast(step: transform.Cast, handles: Handles) -> Found:
    return [handles.read(step.target, step)]


@effect
def constant(step: transform.ParamConstant, handles: Handles) -> Found:
    return [[step.value]]


@effect
def annotate(step: transform.Annotate, handles: Handles) -> Found:
    (value,) = handles.read(step.param, step) if step.param else [UNIT]
    for op in handles.read(step.target, step):
        with working_on(step, op):
            if step.key in (*op.schema.attributes, *_TRUSTED_ATTRIBUTES):
                raise op.error(f"'{step.key}' is part of what the op means", remedy="choose another name")
        op.set_attribute(step.key, value)
    return []


@effect
def print_ops(step: transform.Print, handles: Handles) -> Found:
    if not handles.is_rehearsal:
        print(f"[[[ IR printer: {step.title} ]]]" if step.title else "[[[ IR printer: ]]]")
        for op in handles.read(step.target, step) if step.target else [handles.root]:
            print(format_ir(op, elide_above=16), end="")
    return []
