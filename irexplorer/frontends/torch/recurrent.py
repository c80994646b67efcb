"""`nn.RNN`, `nn.GRU` and `nn.LSTM`, as loops over time.

The inputs of all steps are multiplied by their weights in one product, ahead of the loop.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from irexplorer.dialects.stablehlo import Add, Logistic, Multiply, Subtract, Tanh
from irexplorer.frontends.compound import activations
from irexplorer.frontends.torch.building import AtenBuilder
from irexplorer.frontends.torch.control import scan
from irexplorer.frontends.torch.products import linear
from irexplorer.frontends.torch.table import Unsupported, translates
from irexplorer.ir import Value

Cell = Callable[..., list[Value]]
"""From what the input and the hidden state add to the gates, and the states, to the new states."""


class _Weights(NamedTuple):
    """Of one layer in one direction."""

    input: Value
    hidden: Value
    input_bias: Value | None = None
    hidden_bias: Value | None = None
    projection: Value | None = None


def _gates(build: AtenBuilder, x: Value, count: int) -> list[Value]:
    size = x.type.shape[1] // count
    return [build.slice_axis(x, 1, gate * size, (gate + 1) * size) for gate in range(count)]


def _lstm(build: AtenBuilder, x: Value, recalled: Value, _: Value, memory: Value) -> list[Value]:
    sums = map(partial(build.apply, Add), _gates(build, x, 4), _gates(build, recalled, 4))
    enter, keep, candidate, leave = map(build.apply, (Logistic, Logistic, Tanh, Logistic), sums)
    memory = build.apply(Add, build.apply(Multiply, keep, memory), build.apply(Multiply, enter, candidate))
    return [build.apply(Multiply, leave, build.apply(Tanh, memory)), memory]


def _gru(build: AtenBuilder, x: Value, recalled: Value, hidden: Value) -> list[Value]:
    new, old = _gates(build, x, 3), _gates(build, recalled, 3)
    reset, keep = (build.apply(Logistic, build.apply(Add, new[gate], old[gate])) for gate in (0, 1))
    candidate = build.apply(Tanh, build.apply(Add, new[2], build.apply(Multiply, reset, old[2])))
    return [
        build.apply(Add, candidate, build.apply(Multiply, keep, build.apply(Subtract, hidden, candidate)))
    ]


CELLS: dict[str, Cell] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda build, x, recalled, _: [build.apply(Tanh, build.apply(Add, x, recalled))],
    "rnn_relu": lambda build, x, recalled, _: [activations.relu(build, build.apply(Add, x, recalled))],
}


@translates("irexplorer.recurrent")
def _layers(
    build: AtenBuilder,
    x: Value,
    states: Value | Sequence[Value],
    parameters: Sequence[Value],
    has_biases: bool,
    count: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
    kind: str,
) -> list[Value]:
    """The last layer's hidden state at every step, and then each layer's last states."""
    if dropout and training and count > 1:
        raise Unsupported("with dropout", remedy="call model.eval() first")
    states, ways = [states] if isinstance(states, Value) else states, 1 + bidirectional
    x = build.transpose(x, (1, 0, 2)) if batch_first else x
    each, finals = len(parameters) // count // ways, []
    for layer in range(count):
        outputs = []
        for way in range(ways):
            place = layer * ways + way
            own: list[Any] = list(parameters[place * each : (place + 1) * each])
            weights = _Weights(*own[:2], *[None] * (0 if has_biases else 2), *own[2:])
            initial = [build.squeeze(build.slice_axis(state, 0, place, place + 1), [0]) for state in states]
            *last, output = _run(build, CELLS[kind], build.reverse(x, [0] * way), initial, weights)
            outputs.append(build.reverse(output, [0] * way))
            finals.append([build.expand_dims(state, [0]) for state in last])
        x = build.concatenate(outputs, 2)
    x = build.transpose(x, (1, 0, 2)) if batch_first else x
    return [x, *(build.concatenate(parts, 0) for parts in zip(*finals, strict=True))]


def _run(
    build: AtenBuilder, cell: Cell, x: Value, initial: Sequence[Value], weights: _Weights
) -> list[Value]:
    def step(*values: Value) -> list[Value]:
        *states, row = values
        recalled = linear(build, states[0], weights.hidden, weights.hidden_bias)
        hidden, *rest = map(build.as_result, cell(build, *map(build.working, (row, recalled, *states))))
        hidden = linear(build, hidden, weights.projection, None) if weights.projection else hidden
        return [hidden, *rest, hidden]

    initial = list(map(build.as_result, initial))
    outputs = build.full((build.shape(x)[0], *build.shape(initial[0])), 0, build.result_element)
    return scan(build, step, initial, [linear(build, x, weights.input, weights.input_bias)], [outputs])


for _kind in CELLS:
    translates(f"{_kind}.input")(partial(_layers, kind=_kind))
