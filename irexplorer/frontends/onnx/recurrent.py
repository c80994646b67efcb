"""RNN, GRU and LSTM, as loops over time.

The inputs of all steps are multiplied by their weights in one product, ahead of the loop. A cell gets its
step's row of that, and the state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from irexplorer import ir
from irexplorer.dialects import stablehlo
from irexplorer.errors import Error
from irexplorer.frontends.onnx import table
from irexplorer.frontends.onnx.control import repeat, row_of
from irexplorer.frontends.onnx.node import Node, one_of
from irexplorer.frontends.onnx.slices import cut
from irexplorer.frontends.onnx.table import translates
from irexplorer.frontends.onnx.terms import Term
from irexplorer.ir import Value

Activation = Callable[[Term], Term]

_ACTIVATIONS = {
    **dict.fromkeys(("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh"), ()),
    **dict.fromkeys(("Elu", "LeakyRelu", "ThresholdedRelu"), ("alpha",)),
    **dict.fromkeys(("Affine", "HardSigmoid", "ScaledTanh"), ("alpha", "beta")),
}
"""Each with the numbers that it takes."""


@dataclass
class _Cell:
    """The weights of one direction, and the three ways of taking a step with them."""

    node: Node
    weights: Value
    bias: Value | None
    peepholes: Value | None
    activations: Sequence[Activation]
    clip: float | None
    linear_before_reset: int = 0
    input_forget: int = 0

    def rnn(self, x: Term, hidden: Term) -> list[Term]:
        return [self._gate(0, x + self._recurrent(hidden))]

    def gru(self, x: Term, hidden: Term) -> list[Term]:
        at_once = 3 if self.linear_before_reset else 2
        inputs, recurrents = self._parts(x, 3), self._parts(self._recurrent(hidden, at_once), at_once)
        update, reset = (self._gate(0, inputs[gate] + recurrents[gate]) for gate in (0, 1))
        memory = reset * recurrents[2] if self.linear_before_reset else self._recurrent(reset * hidden, 1, 2)
        return [(1 - update) * self._gate(1, inputs[2] + memory) + update * hidden]

    def lstm(self, x: Term, hidden: Term, memory: Term) -> list[Term]:
        enter, leave, forget, candidate = self._parts(x + self._recurrent(hidden, 4), 4)
        peepholes = self._parts(x.like(self.peepholes), 3) if self.peepholes is not None else []
        if peepholes:
            enter, forget = enter + peepholes[0] * memory, forget + peepholes[2] * memory
        enter = self._gate(0, enter)
        forget = 1 - enter if self.input_forget else self._gate(0, forget)
        memory = forget * memory + enter * self._gate(1, candidate)
        leave = self._gate(0, leave + peepholes[1] * memory if peepholes else leave)
        return [leave * self.activations[2](memory), memory]

    def _gate(self, activation: int, x: Term) -> Term:
        return self.activations[activation](x if self.clip is None else x.clip(-self.clip, self.clip))

    def _recurrent(self, hidden: Term, count: int = 1, first: int = 0) -> Term:
        """What the state adds to `count` gates."""
        build, size = self.node.build, self.node.shape(self.weights)[1]
        rows = partial(build.slice_axis, axis=0, start=first * size, stop=(first + count) * size)
        product = hidden.like(build.dot(hidden.value, rows(self.weights), [(1, 1)]))
        return product if self.bias is None else product + rows(self.bias)

    def _parts(self, x: Term, count: int) -> list[Term]:
        sizes = [self.node.shape(self.weights)[1]] * count
        return [x.like(part) for part in cut(self.node, x.value, sizes, x.value.type.rank - 1)]


_CELLS: dict[str, tuple[Callable[..., list[Term]], list[str]]] = {
    "RNN": (_Cell.rnn, ["Tanh"]),
    "GRU": (_Cell.gru, ["Sigmoid", "Tanh"]),
    "LSTM": (_Cell.lstm, ["Sigmoid", "Tanh", "Tanh"]),
}


@translates(*_CELLS)
def recurrent(
    node: Node,
    x: Value,
    input_weights: Value,
    weights: Value,
    biases: Value | None = None,
    lengths: Value | None = None,
    hidden: Value | None = None,
    memory: Value | None = None,
    peepholes: Value | None = None,
    *,
    activations: Sequence[str] = (),
    activation_alpha: Sequence[float] = (),
    activation_beta: Sequence[float] = (),
    clip: float | None = None,
    direction: str = "forward",
    hidden_size: int | None = None,
    layout: int = 0,
    **variant: int,
) -> tuple[Value, ...]:
    build, (take_step, defaults) = node.build, _CELLS[node.kind]
    ways = one_of(
        "direction", direction, {"forward": [False], "reverse": [True], "bidirectional": [False, True]}
    )
    numbers = {"alpha": iter(activation_alpha), "beta": iter(activation_beta)}
    functions = [_activation(node, name, numbers) for name in activations or defaults * len(ways)]
    if len(functions) < len(defaults) * len(ways):
        raise Error(f"each direction needs {len(defaults)} activations")

    def turned(each: Value) -> Value:
        """With `layout`, the batch comes first."""
        node.shape(each, 3)
        return build.transpose(each, (1, 0, 2)) if layout else each

    def part(each: Any, way: int) -> Any:
        return None if each is None else build.squeeze(cut(node, each, [1] * len(ways), 0)[way], [0])

    x, size = turned(x), node.shape(weights, 3)[2]
    zeros = build.full((len(ways), node.shape(x)[1], size), 0, x.type.element)
    states = [
        zeros if each is None else turned(each) for each in (hidden, memory)[: 1 + (node.kind == "LSTM")]
    ]
    passes = []
    for way, is_backwards in enumerate(ways):
        inputs, bias = node.term(build.dot(x, part(input_weights, way), [(2, 1)])), None
        if biases is not None:
            input_bias, bias = cut(node, part(biases, way), [node.shape(weights)[1]] * 2, 0)
            inputs += input_bias
        cell = _Cell(
            node,
            part(weights, way),
            bias,
            part(peepholes, way),
            functions[way * len(defaults) :],
            clip,
            **variant,
        )
        initial = [part(each, way) for each in states]
        passes.append(_run(node, partial(take_step, cell), inputs.value, initial, lengths, is_backwards))
    outputs, *finals = (
        build.concatenate([build.expand_dims(each, [0]) for each in results], 0)
        for results in zip(*passes, strict=True)
    )
    return build.transpose(outputs, (2, 1, 0, 3) if layout else (1, 0, 2, 3)), *map(turned, finals)


def _run(
    node: Node,
    cell: Callable[..., list[Term]],
    inputs: Value,
    initial: list[Value],
    lengths: Value | None,
    is_backwards: bool,
) -> list[Value]:
    """The hidden state of every step, and then the last states. A sequence that has ended gives zeros."""
    build, count = node.build, node.shape(inputs)[0]
    if lengths is not None:
        lengths = build.cast(lengths, ir.i64)
        is_possible = (node.term(lengths) >= 0) & (node.term(lengths) <= count)
        build.require(is_possible.value, f"an entry of {node.kind}'s sequence_lens is out of range")

    def step(trip: Value, *state: Value) -> list[Value]:
        time = count - 1 - node.term(trip) if is_backwards else node.term(trip)
        new = cell(node.term(row_of(node, inputs, time.value)), *map(node.term, state))
        if lengths is None:
            return [each.value for each in (*new, new[0])]
        is_running = time < build.expand_dims(lengths, [1])
        return [
            each.where(is_running, old).value for each, old in zip((*new, new[0]), (*state, 0), strict=True)
        ]

    *finals, outputs = repeat(node, count, initial, step)
    return [build.reverse(outputs, [0] if is_backwards else []), *finals]


def _activation(node: Node, name: str, numbers: dict[str, Iterator[float]]) -> Activation:
    """Each activation takes the next alpha and beta, if it has a use for them."""
    name = next((known for known in _ACTIVATIONS if known.lower() == name.lower()), name)
    given = {
        key: number
        for key in one_of("activations", name, _ACTIVATIONS)
        if (number := next(numbers[key], None)) is not None
    }
    if name == "Affine":
        return lambda x: x * given.get("alpha", 1) + given.get("beta", 0)
    if name == "ScaledTanh":
        return lambda x: (x * given.get("beta", 1)).apply(stablehlo.Tanh) * given.get("alpha", 1)
    return lambda x: x.like(table.translate(name, node.standing_for(name, node.version), [x.value], given))
