import random
from itertools import pairwise

import pytest

from irexplorer.trace.moment import moment_of
from irexplorer.views import graph_of
from irexplorer.views.graph.repeats import find_repeats
from support.traces import lower, trace_of

MATRIX = "tensor<8x8xf32>"


def layers(count, odd_one=None):
    """Each layer is a product, a tanh, a product and a residual sum, which in `odd_one` has a dead op."""
    product = f"contracting_dims = [1] x [0] : ({MATRIX}, {MATRIX}) -> {MATRIX}"
    lines = [f"%x0 = stablehlo.exponential %x : {MATRIX}"]
    for n in range(count):
        lines += [
            f"%a{n} = stablehlo.dot_general %x{n}, %w, {product}",
            f"%b{n} = stablehlo.tanh %a{n} : {MATRIX}",
            *[f"%dead = stablehlo.sine %a{n} : {MATRIX}"] * (n == odd_one),
            f"%c{n} = stablehlo.dot_general %b{n}, %w, {product}",
            f"%x{n + 1} = stablehlo.add %x{n}, %c{n} : {MATRIX}",
        ]
    body = "\n".join(lines)
    return (
        f"func.func @main(%x: {MATRIX}, %w: {MATRIX}) -> {MATRIX} {{\n{body}\nreturn %x{count} : {MATRIX}\n}}"
    )


def title(node):
    return "".join(token.text for token in node.title)


def repeat_in(graph):
    return max(graph.walk(), key=lambda node: node.repeats)


@pytest.mark.parametrize("seed", range(30))
def test_a_planted_repeat_is_found_and_all_that_is_found_repeats(seed):
    choose = random.Random(seed)
    noise = [choose.choices("abcdef", k=choose.randint(0, 60)) for _ in range(2)]
    layer, times = ["|", *choose.choices("abcdef", k=choose.randint(8, 120))], choose.randint(3, 14)
    items = [*noise[0], "<", *layer * times, ">", *noise[1]]
    found = find_repeats(items)
    assert (len(noise[0]) + 1, len(layer), times, 0) in found
    assert all(a.stop <= b.start for a, b in pairwise(found))
    for start, period, count, _ in found:
        assert items[start : start + period * count] == items[start : start + period] * count


def test_layers_are_drawn_once_and_can_all_be_laid_out():
    diff = trace_of(layers(12), "cse")[0].diff
    repeat = repeat_in(graph_of(diff))
    assert (repeat.repeats, repeat.caption) == (12, "showing 1 of 12")
    assert list(map(title, repeat.body.nodes)) == [
        "%a0 = %x0 @ %w",
        "%b0 = tanh(%a0)",
        "%c0 = %b0 @ %w",
        "%x1 = %x0 + %c0",
    ]
    assert repeat_in(graph_of(diff, {repeat.id: False})).caption == "matmul, tanh"
    each = repeat_in(graph_of(diff, {f"each:{repeat.id}": True})).body
    assert list(map(title, each.nodes)) == [f"repeat {n}" for n in range(1, 13)]
    assert len(each.edges) == 11


def test_the_layer_on_show_is_the_one_with_the_selection():
    diff = trace_of(layers(12), "cse")[0].diff
    (op,) = (op for op in diff.after.ops.values() if op.results and op.result.name == "b7")
    repeat = repeat_in(graph_of(diff, lit={op.id}))
    assert (repeat.caption, repeat.lit) == ("showing 8 of 12", False)
    assert [title(node) for node in repeat.body.nodes if node.lit] == ["%b7 = tanh(%a7)"]


def test_the_layer_on_show_is_the_one_that_changed():
    def sweep(module):
        next(op for op in module.walk() if op.name == "stablehlo.sine").erase()

    repeat = repeat_in(graph_of(trace_of(layers(12, odd_one=4), sweep)[1].diff))
    assert (repeat.repeats, repeat.caption, repeat.note) == (12, "showing 5 of 12", "1 of them changed")
    assert [title(node) for node in repeat.body.nodes if node.mark] == ["%dead = sin(%a4)"]


def test_layers_are_found_at_every_phase_and_keep_their_id_through_a_lowering():
    trace = trace_of(layers(14))
    found = {}
    for phase, index in {step.phase: step.index for step in trace}.items():
        diff = moment_of(trace, index).diff
        found[phase] = repeat_in(graph_of(diff, trace=trace, side="after"))
        assert found[phase].repeats >= 12, phase
    assert found["start"].id == found["input"].id


def test_a_small_function_is_left_as_it_is():
    assert repeat_in(graph_of(trace_of(layers(4), lower)[0].diff)).repeats == 1
