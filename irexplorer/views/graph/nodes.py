"""Put the parts of an outline into words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from irexplorer.dialects import hal, linalg
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Block, Op, Value
from irexplorer.ir.origin import Layer
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.performance.layers import main_op
from irexplorer.views import labels
from irexplorer.views.formulas import name_of
from irexplorer.views.formulas.control import label_of
from irexplorer.views.formulas.weights import holds_weight
from irexplorer.views.graph.differences import differences, formula_differences
from irexplorer.views.graph.marks import Marks, drawn_as
from irexplorer.views.graph.model import Contents, NamedLayer, Node
from irexplorer.views.graph.part import Part
from irexplorer.views.text.highlight import Token, shorten

_MOST_FORERUNNERS: Final = 8
_MOST_NAMED: Final = 60
_LONGEST_CONDITION: Final = 80
_LONGEST_LAYER: Final = 48
_LONGEST_PATH: Final = 300

_HINTS: Final = {
    "blocks": "Ops that run in order, from the top. The last one says what runs next.",
    "run": "Neighbouring ops, boxed only to keep the picture small.",
    "symbols": "Definitions of one kind, which the rest of the program refers to by name.",
    "repeat": "The same ops several times over, as in the layers of a model. They are drawn once.",
    "instance": "One of several stretches that have the same ops.",
    "layer": "Ops that lie between the model's layers.",
}


def node_of(part: Part, marks: Marks, kernels: Kernels, is_open: bool) -> Node:
    """The part's node, as yet without its body."""
    if part.argument:
        return _argument(part.id, part.argument, marks)
    if part.kind == "op":
        node = _op(part.id, part.ops[0], marks, kernels)
        if part.inside:
            node.contents = Contents(len(part.ops[0].walk()) - 1, marks.inside(part.ops[0]))
        return node
    node = Node(part.id, "group", [_group_title(part, marks)], hint=_HINTS[part.kind])
    node.contents = Contents(len(marks.living(part.ops)), marks.among(part.ops))
    node.repeats = len(part.instances) or 1
    if part.kind != "symbols" and (living := marks.living(part.ops)):
        node.ends = [living[0].id, living[-1].id]
    typical = part.instances[0] if part.instances else part.ops
    if part.kind != "symbols" and len(typical) > 1 and not (is_open and part.kind != "run"):
        node.caption = labels.highlights(typical, kernels)
    if part.kind == "layer" or part.members:
        _describe_layers(node, part.members or [part], marks, kernels, is_open)
    return node


def _describe_layers(
    node: Node, layers: Sequence[Part], marks: Marks, kernels: Kernels, is_open: bool
) -> None:
    """Name, class and what it gives."""
    first, last = layers[0], layers[-1]
    if node.contents and node.contents.changes and not is_open:
        node.note = f"{node.contents.changes:,} changed"
    if not (first.layer and last.layer):
        return
    names = list(dict.fromkeys([first.layer.name, last.layer.name]))
    node.title = [Token(" … ".join(_name_within(first.within, name) for name in names))]
    node.family, node.layer = "layer", NamedLayer(shorten(names[0], _LONGEST_PATH), main_op(first.ops).id)
    kind = shorten(first.layer.kind, _LONGEST_LAYER)
    node.caption = " · ".join(filter(None, [kind, labels.output_of(marks.living(last.ops), kernels)]))
    what = (
        "Layers of the model with the same ops and sizes, drawn once"
        if len(layers) > 1
        else "A layer of the model"
    )
    does = labels.highlights(first.ops, kernels)
    node.hint = f"{what}: {shorten(' to '.join(names), _LONGEST_PATH)}.\nIt does: {does}"


def _name_within(outer: Layer | None, name: str) -> str:
    """Without what the box around it has said, unless only a number would be left."""
    own = name.removeprefix(f"{outer.name}.") if outer else name
    return shorten(".".join(name.split(".")[-2:]) if own.isdigit() else own, _LONGEST_LAYER)


def _argument(id_: str, value: Value, marks: Marks) -> Node:
    parent = value.block.parent
    is_input = isinstance(parent, FunctionLike) and value.block is parent.body.entry
    hint = "An input of the function." if is_input else "A value that this block is given each time it runs."
    title = list(name_of(value, marks.names).tokens)
    return Node(id_, "argument", title, labels.shape(value.type), hint=hint)


def _op(id_: str, op: Op, marks: Marks, kernels: Kernels) -> Node:
    diff = marks.diff
    names = marks.old_names if marks.is_ghost(op) else marks.names
    node = Node(id_, "op", labels.title(op, names, kernels), labels.caption(op, kernels), op.id)
    node.family, node.mark, node.hint = labels.family(op), marks.mark(op), labels.hint(op, names, kernels)
    counterparts = marks.counterparts(op)[-_MOST_NAMED:]
    others = list(dict.fromkeys(filter(None, map(drawn_as, counterparts)))) or counterparts
    if marks.looks_ahead:
        node.note = labels.kin_note("becomes", op, others)
    else:
        node.was = [f"op{old.id}" for old in others[-_MOST_FORERUNNERS:]]
        node.note = labels.kin_note(
            "was", op, [old for old in others if _is_worth_naming(old, op, marks, kernels)]
        )
    if node.mark and (changes := diff.changed.get(op.id)):
        node.changes = differences(diff, op.id)
        node.note = node.note or ("moved" if changes[0].aspect == "place" else "")
    elif node.mark == "changed":
        node.changes = formula_differences(diff, op.id)
        node.note = "" if node.changes else "other body"
    return node


def _is_worth_naming(old: Op, op: Op, marks: Marks, kernels: Kernels) -> bool:
    """A dispatch takes in a copy of the fill that its kernel starts from, but that is not what it was."""
    return marks.main_heir(old) is op and not (isinstance(old, linalg.Fill) and kernels.launched_by(op))


def _group_title(part: Part, marks: Marks) -> Token:
    if part.kind == "blocks":
        ends = dict.fromkeys([part.blocks[0], part.blocks[-1]])
        return Token(" to ".join(map(_block_title, ends)), "irx-symbol")
    if part.kind == "symbols":
        living = marks.living(part.ops) or part.ops
        count = f"{len(living):,}"
        return Token(f"{count} weights" if holds_weight(living[0]) else f"{count} × {living[0].name}")
    if part.kind == "repeat":
        one = marks.living(part.instances[0])
        return Token(labels.name(one[0]) if len(one) == 1 else f"the same {len(one):,} ops")
    if part.kind == "layer":
        return Token("other ops")
    if part.kind == "instance":
        return Token(f"repeat {part.first:,}")
    return Token(f"ops {part.first:,} to {part.first + len(part.ops) - 1:,}")


def _block_title(block: Block) -> str:
    """A label in a control-flow graph, or else the name of the region that is this one block."""
    region = block.region
    assert region is not None
    if len(region.blocks) > 1:
        return label_of(block)
    position, fields = region.parent.regions.index(region), region.parent.schema.regions
    if isinstance(region.parent, hal.DeviceSwitch):
        return shorten(str(region.parent.conditions[position]), _LONGEST_CONDITION)
    is_named = position < len(fields) and not fields[position].variadic
    return fields[position].name.replace("_", " ") if is_named else f"region {position}"
