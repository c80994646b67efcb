"""If, Loop and Scan.

A branch that is decided during the import leaves only its own ops. A loop becomes a `while`, and what it
gives in each trip is written to a row of a tensor. A loop that carries a sequence, or that stacks rows
while a carried tensor changes its shape, is unrolled.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.builder import Span
from irexplorer.frontends.compound import control
from irexplorer.frontends.onnx.node import Body, Item, Node
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.sizes import Shape, Size, is_static, maximum
from irexplorer.ir import Value

Step = Callable[..., Sequence[Any]]
"""Takes the trip's number and the carried values. Gives the new ones, and then a row of each stack."""

_MOST_UNROLLED = 1024


@translates("If")
def if_(node: Node, condition: Value, *, then_branch: Body, else_branch: Body) -> tuple[Item, ...]:
    condition = node.scalar(condition)
    if (known := node.known(condition)) is not None:
        return tuple((then_branch if known else else_branch)())
    layout, other = (_layout(node, branch) for branch in (then_branch, else_branch))
    if layout != other:
        taken = node.number(condition, "condition of an If whose branches differ in rank or kind")
        return tuple((then_branch if taken else else_branch)())

    def tensors(branch: Body) -> list[Value]:
        return [x for each in branch() for x in (each if isinstance(each, list) else [each]) if x is not None]

    results = iter(
        control.branch(node.build, condition, partial(tensors, then_branch), partial(tensors, else_branch))
    )
    return tuple(_mapped(lambda _: next(results), each) for each in layout)


def _layout(node: Node, branch: Body) -> list[Any]:
    """What a branch gives, with a rank for each tensor."""
    with _thrown_away(node, ir.Block()):
        return [_mapped(lambda x: x.type.rank, each) for each in branch()]


def _mapped(change: Callable[[Any], Any], item: Any) -> Any:
    return (
        [change(each) for each in item] if isinstance(item, list) else None if item is None else change(item)
    )


@contextmanager
def _thrown_away(node: Node, block: ir.Block) -> Iterator[None]:
    """To learn what a graph gives, its ops are written into a block that is never used."""
    with node.build.region(block):
        yield
    block.erase()


@translates("Loop")
def loop(
    node: Node, limit: Value | None = None, condition: Value | None = None, *initial: Item, body: Body
) -> Any:
    build, start = (
        node.build,
        node.build.constant(np.array(True)) if condition is None else node.scalar(condition),
    )
    count = None if limit is None else maximum(node.size(limit), 0)
    if count is None and condition is None:
        raise Error("the loop has neither a trip count nor a condition, so it would never end")

    def step(trip: Value, *carried: Item) -> list[Any]:
        """A trip is only taken while the condition holds. Without one, the body's own is ignored."""
        true = build.constant(np.array(True))
        goes_on, *results = body(trip, true, *carried[1:])
        if len(results) < len(initial):
            raise Error(f"the body must give the condition and {len(initial)} carried values")
        return [true if condition is None else node.scalar(goes_on), *results]

    state: list[Any] = [start, *initial]
    if not all(isinstance(each, Value) for each in initial):
        return _unrolled(node, count, state, step)
    trial = _rehearsed(node, state, step)
    varying = _varying_axes(node, state, step, trial.forms)
    if varying is None or (varying and len(trial.forms) > len(state)):
        return _unrolled(node, count, state, step)
    if count is not None and not varying and trial.goes_on and bool(node.known(start)):
        return tuple(repeat(node, count, state, step)[1:])

    def goes_on(trip: Value, is_wanted: Value, *_: Value) -> Value:
        return is_wanted if count is None else ((node.term(trip) < count) & is_wanted).value

    def advance(trip: Value, *carried: Value) -> list[Value]:
        return [(node.term(trip) + 1).value, *step(trip, *carried)[: len(state)]]

    moved = {position + 1: axes for position, axes in varying.items()}
    trips, *final = control.loop(build, [node.tensor(0), *state], goes_on, advance, moved)
    if len(trial.forms) == len(state):
        return tuple(final[1:])
    # The stacks need their lengths first, so the loop that has just counted its trips runs again.
    return tuple(repeat(node, build.size_from(trips, 0), state, step)[1:])


def _form(node: Node, item: Item) -> tuple[Shape, ir.ScalarType] | None:
    return (node.shape(item), item.type.element) if isinstance(item, Value) else None


class _Trial(NamedTuple):
    forms: list[Any]
    goes_on: bool


def _varying_axes(
    node: Node, state: Sequence[Any], step: Step, forms: list[Any]
) -> dict[int, set[int]] | None:
    """The axes of each carried tensor whose sizes may change, or `None` if more than sizes do.

    One axis may pass its changes on to another, so we try again until no new one turns up.
    """
    varying: dict[int, set[int]] = {}
    given: list[Any] = [_form(node, each) for each in state]
    while True:
        known = sum(map(len, varying.values()))
        for position, (before, after) in enumerate(zip(given, forms, strict=False)):
            if after is None or (len(before[0]), before[1]) != (len(after[0]), after[1]):
                return None
            if changed := {axis for axis, size in enumerate(before[0]) if size != after[0][axis]}:
                varying.setdefault(position, set()).update(changed)
        if sum(map(len, varying.values())) == known:
            return varying
        forms = _rehearsed(node, state, step, varying).forms


def _rehearsed(
    node: Node, state: Sequence[Any], step: Step, varying: Mapping[int, set[int]] | None = None
) -> _Trial:
    """What a trip gives, if nothing is known of the sizes of some axes."""
    build, block = node.build, ir.Block([ir.TensorType((), ir.i64)])
    for position, value in enumerate(state):
        loose, shape = (varying or {}).get(position, ()), node.shape(value)
        open_shape = [ir.DYNAMIC if axis in loose else size for axis, size in enumerate(value.type.shape)]
        argument = block.add_argument(value.type.with_shape(open_shape))
        own = build.shape(argument)
        build.declare(argument, [own[axis] if axis in loose else size for axis, size in enumerate(shape)])
    with _thrown_away(node, block):
        results = step(*block.arguments)
        first = node.known(results[0]) if results and results[0].type.element is ir.i1 else None
        return _Trial([_form(node, each) for each in results], first is not None and bool(first.all()))


def repeat(node: Node, count: Size, initial: Sequence[Any], step: Step) -> list[Value]:
    """Take a step `count` times. Gives the last carried values, and then the stacks."""
    build, rows = node.build, _rehearsed(node, initial, step).forms[len(initial) :]
    if None in rows:
        raise Error("only tensors can be stacked")
    stacks = [build.full((count, *shape), 0, element) for shape, element in rows]

    def advance(trip: Value, *state: Value) -> list[Value]:
        results = step(trip, *state[: len(initial)])
        filled = map(partial(_with_row, node, trip), state[len(initial) :], results[len(initial) :])
        return [(node.term(trip) + 1).value, *results[: len(initial)], *filled]

    def goes_on(trip: Value, *_: Value) -> Value:
        return (node.term(trip) < count).value

    return control.loop(build, [node.tensor(0), *initial, *stacks], goes_on, advance)[1:]


def _corner(node: Node, stack: Value, place: Value) -> list[Value]:
    return [place, *[node.tensor(0)] * (stack.type.rank - 1)]


def _with_row(node: Node, place: Value, stack: Value, row: Value) -> Value:
    for size, expected in zip(node.shape(row), node.shape(stack)[1:], strict=True):
        node.build.same_size(size, expected, "the rows that a loop stacks")
    update = stablehlo.DynamicUpdateSlice(
        stack, node.build.expand_dims(row, [0]), _corner(node, stack, place)
    )
    return node.build(update, node.shape(stack))


def row_of(node: Node, stack: Value, place: Value) -> Value:
    """`stack[place]`, for a place that is known to be there."""
    build, shape = node.build, node.shape(stack)[1:]
    if is_static(shape):
        row = build(
            stablehlo.DynamicSlice(stack, _corner(node, stack, place), sizes=(1, *shape)), (1, *shape)
        )
    else:
        start = build.size_from(place, 0)
        row = build.slice(stack, [Span(start, start + 1), *(Span(0, size) for size in shape)])
    return build.reshape(row, shape)


def _unrolled(node: Node, count: Size | None, state: list[Any], step: Step) -> tuple[Any, ...]:
    cause = "what it carries is a sequence or changes its shape, so it has to be unrolled"
    if not isinstance(count, int | None):
        count = node.number(node.tensor(count), "trip count of a loop that is unrolled")
    rows: list[list[Value]] = []
    while len(rows) != count and node.number(state[0], "condition of a loop that is unrolled"):
        if len(rows) == _MOST_UNROLLED:
            raise Error(
                f"the loop takes over {_MOST_UNROLLED} trips",
                cause=cause,
                remedy="carry tensors of fixed shapes",
            )
        results = list(step(node.tensor(len(rows)), *state))
        state, rows = results[: len(state)], [*rows, results[len(state) :]]
    stacks = [[node.build.expand_dims(row, [0]) for row in stack] for stack in zip(*rows, strict=True)]
    return *state[1:], *(node.build.concatenate(stack, 0) for stack in stacks)


@translates("Scan")
def scan(
    node: Node,
    *inputs: Value,
    body: Body,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
    directions: Sequence[int] = (),
) -> tuple[Value, ...]:
    if node.version < 9:
        return _batched_scan(node, inputs[0], inputs[1:], body, num_scan_inputs, directions)
    if not 0 < num_scan_inputs <= len(inputs):
        raise Error(f"{num_scan_inputs} of {len(inputs)} inputs cannot be scanned")
    build, initial = node.build, inputs[:-num_scan_inputs]
    stacks = []
    for x, axis, is_backwards in _with_options(
        inputs[len(initial) :], scan_input_axes, scan_input_directions
    ):
        axis = node.axis(axis, x.type.rank)
        x = build.transpose(x, [axis, *stablehlo.other_axes(x.type.rank, [axis])])
        stacks.append(build.reverse(x, [0] if is_backwards else []))
    results = _over_rows(node, initial, stacks, body)
    outputs = results[: len(initial)]
    for x, axis, is_backwards in _with_options(
        results[len(initial) :], scan_output_axes, scan_output_directions
    ):
        order = list(range(1, x.type.rank))
        order.insert(node.axis(axis, x.type.rank), 0)
        outputs.append(build.transpose(build.reverse(x, [0] if is_backwards else []), order))
    return tuple(outputs)


def _with_options(values: Sequence[Value], *options: Sequence[int]) -> Iterator[tuple[Any, ...]]:
    if any(len(each) not in (0, len(values)) for each in options):
        raise Error(f"axes and directions need an entry for each of {len(values)} tensors")
    return zip(values, *(each or [0] * len(values) for each in options), strict=True)


def _over_rows(node: Node, initial: Sequence[Value], stacks: Sequence[Value], body: Body) -> list[Value]:
    count = node.shape(stacks[0])[0]
    for stack in stacks:
        count = node.build.same_size(count, node.shape(stack)[0], "the lengths of the scanned inputs")
    return repeat(
        node, count, initial, lambda trip, *state: body(*state, *(row_of(node, x, trip) for x in stacks))
    )


def _batched_scan(
    node: Node,
    lengths: Value | None,
    inputs: Sequence[Value],
    body: Body,
    count: int,
    directions: Sequence[int],
) -> tuple[Value, ...]:
    """In opset 8 every tensor had a batch axis first."""
    if lengths is not None:
        raise Error("sequence_lens is not supported", remedy="convert the model to opset 9 or later")
    plain = node.standing_for("Scan", 9)

    def one_example(*rows: Value) -> list[Value]:
        return list(scan(plain, *rows, body=body, num_scan_inputs=count, scan_input_directions=directions))

    return tuple(_over_rows(node, [], inputs, one_example))
