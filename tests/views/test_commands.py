"""Dispatches, and the commands that they become."""

import random
import re
from itertools import product

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.trace.dataflow.cone import cone
from irexplorer.trace.dataflow.dependencies import dependencies
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.performance.runs import runs_of
from irexplorer.views import graph_of
from irexplorer.views.answers import Answers
from irexplorer.views.graph import search


def fork(x, w):
    hidden = np.maximum(x @ w, 0)
    left, right = hidden @ hidden, w @ hidden
    scores = np.exp((both := left @ right) - both.max(axis=1, keepdims=True))
    return scores / scores.sum(axis=1, keepdims=True)


@pytest.fixture(scope="module")
def trace():
    return ix.trace(fork, *np.ones((2, 8, 8), np.float32))


def last_of(trace, phase):
    return [step for step in trace if step.phase == phase][-1]


def title(node):
    return "".join(token.text for token in node.title)


def dispatches(graph):
    return [node for node in graph.walk() if "Kernel: " in node.hint]


def edges(graph, kind):
    levels = [graph, *(node.body for node in graph.walk() if node.body)]
    return {(edge.source, edge.target) for level in levels for edge in level.edges if edge.kind == kind}


@pytest.mark.parametrize("phase", ["flow", "stream", "executable-targets", "hal", "vm"])
def test_a_dispatch_says_what_its_kernel_computes_at_every_phase(trace, phase):
    first, *_, last = dispatches(graph_of(last_of(trace, phase).diff, trace=trace, side="after"))
    assert re.fullmatch(r"\S+ = max\(\S+ @ \S+, 0\)", title(first))
    assert first.caption.endswith("8×8 f32")
    assert title(last).endswith("max, exp, sum")
    assert "exp(" in last.hint


@pytest.mark.parametrize("phase", ["hal", "vm"])
def test_commands_are_joined_by_the_bytes_that_they_share_and_by_barriers(trace, phase):
    graph = graph_of(last_of(trace, phase).diff, trace=trace, side="after")
    hidden, left, right, both, softmax = (node.id for node in dispatches(graph))
    assert edges(graph, "memory") == {
        (hidden, left),
        (hidden, right),
        (left, both),
        (right, both),
        (both, softmax),
    }
    barrier = next(node.id for node in graph.walk() if title(node) == "barrier")
    assert {(hidden, barrier), (barrier, left), (barrier, right)} <= edges(graph, "order")
    assert (left, right) not in edges(graph, "order")
    submit, free = (next(n.id for n in graph.walk() if title(n).startswith(v)) for v in ("submit", "free"))
    assert {(softmax, submit), (submit, free)} <= edges(graph, "order")


@pytest.mark.parametrize("phase", ["stream", "hal", "vm"])
def test_only_related_passes_through_memory(trace, phase):
    diff = last_of(trace, phase).diff
    ops = [node.op for node in dispatches(graph_of(diff, trace=trace, side="after"))]
    related = cone([diff.after.ops[ops[1]]], Kernels(trace))
    assert [op in related for op in ops] == [True, True, False, True, True]


def test_an_array_keeps_the_users_name_for_it_to_the_end():
    weights = np.arange(64, dtype=np.float32).reshape(8, 8)
    trace = ix.trace(lambda x: x @ weights, weights + 1)
    for phase in "input", "dispatch-creation", "flow", "stream", "vm":
        graph = graph_of(last_of(trace, phase).diff, trace=trace, side="after")
        assert any(title(node).endswith(" @ weights") for node in graph.walk()), phase


def test_a_dispatch_and_not_its_allocation_takes_over_from_a_dispatch(trace):
    diff = trace.diff(last_of(trace, "flow").index, last_of(trace, "stream").index)
    graph = graph_of(diff, trace=trace)
    assert [node for node in graph.walk() if node.note == "was flow.dispatch"] == dispatches(graph)


def test_a_step_reads_the_same_whichever_was_drawn_before_it(trace):
    steps = [step.index for step in trace if step.changed and step.phase in ("stream", "hal", "vm")]
    answers = Answers(trace)
    forwards = [answers.answer("graph", {"step": step, "folds": {}}) for step in steps]
    backwards = [answers.answer("graph", {"step": step, "folds": {}}) for step in reversed(steps)]
    assert forwards == backwards[::-1]


def test_every_rewrite_that_schedules_commands_can_be_drawn_in_turn(trace):
    answers = Answers(trace)
    for step in (step for step in trace if "schedule" in step.name or step.name == "iree-hal-conversion"):
        for rewrite in range(len(step.rewrites)):
            graph = answers.answer("graph", {"step": step.index, "rewrite": rewrite, "folds": {}})
            assert graph["nodes"][0]["body"]["nodes"], (step, rewrite)


def test_an_executable_that_becomes_data_is_no_ghost(trace):
    nodes = graph_of(trace["iree-vm-conversion"].diff, trace=trace).walk()
    assert [node for node in nodes if node.caption.startswith("hal.executable")] == []


def test_a_loop_nest_says_what_kind_of_work_it_is(trace):
    hints = {node.hint.partition(",")[0] for node in graph_of(last_of(trace, "input").diff).walk()}
    assert {"A matrix product", "A reduction along some axes", "Arithmetic on each element"} <= hints


def test_without_its_trace_a_late_dispatch_gives_its_name(trace):
    first = dispatches(graph_of(last_of(trace, "hal").diff))[0]
    assert title(first).startswith("@main_dispatch_0")


def test_a_dispatch_is_found_by_its_formula_and_by_its_kernel(trace):
    diff = last_of(trace, "vm").diff
    assert search(diff, "max(%", trace) == search(diff, "dispatch_0_matmul", trace) != []


def test_heat_is_the_time_of_the_last_run(trace):
    answers = Answers(trace)
    query = {"step": last_of(trace, "flow").index, "folds": {}, "heat": True}
    assert "Run the program" in answers.answer("graph", query)["remark"]
    trace.profile(*np.ones((2, 8, 8), np.float32))
    profile = runs_of(trace).latest
    nodes = [node for node in answers.answer("graph", query)["nodes"][0]["body"]["nodes"] if node["heat"]]
    seconds = [profile.seconds_of([node["op"]]) for node in nodes]
    assert len(nodes) == 5
    assert [node["heat"] for node in nodes] == [each / max(seconds) for each in seconds]


@pytest.mark.parametrize("seed", range(20))
def test_dependencies_are_those_of_each_byte(seed):
    choose, size = random.Random(seed), 12
    copies = []
    for _ in range(15):
        length = choose.randint(1, 4)
        copies.append((*choose.sample(range(size - length), 2), length))
    constants = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(size))
    commands = "\n".join(
        f"hal.command_buffer.copy_buffer<%cmd : !hal.command_buffer> source(%b : !hal.buffer)[%c{source}]"
        f" target(%b : !hal.buffer)[%c{target}] length(%c{length})"
        for source, target, length in copies
    )
    module = ir.parse(
        f"func.func @f(%cmd: !hal.command_buffer, %b: !hal.buffer) {{\n{constants}\n{commands}\nreturn\n}}"
    )
    ops = module.children()[0].children()[size:-1]
    found = {(ops.index(a), ops.index(b), kind) for a, b, kind, _ in dependencies(ops, Kernels())}
    expected = set()
    for byte in range(size):
        writer, readers = [], []
        for at, (source, target, length) in enumerate(copies):
            reads, writes = (start <= byte < start + length for start in (source, target))
            expected.update(product(writer * reads, [at], ["memory"]))
            expected.update(product((writer + readers) * writes, [at], ["order"]))
            writer, readers = ([at], []) if writes else (writer, readers + [at] * reads)
    assert found == expected
