import re

import pytest

from irexplorer.dialects import arith
from irexplorer.errors import Error
from irexplorer.trace.diff import Change
from support.traces import DENSE_LAYER, REDUNDANT, lower, trace_of


def names(ops):
    return [op.name for op in ops]


def test_a_lowering_changes_neither_its_users_nor_what_it_renumbers():
    diff = trace_of(REDUNDANT, lower)[1].diff
    assert names(diff.added.values()) == ["arith.negf", "arith.addf"]
    assert names(diff.removed.values()) == ["arith.subf"]
    assert diff.changed == {}
    assert [line for line in str(diff).splitlines() if line[0] != " "] == [
        "-     %1 = arith.subf %x, %y : f32",
        "+     %1 = arith.negf %y : f32",
        "+     %2 = arith.addf %x, %1 : f32",
    ]


def test_a_removed_op_leads_to_its_successors():
    diff = trace_of(REDUNDANT, lower)[1].diff
    assert [names(ops) for ops in diff.successors.values()] == [["arith.negf", "arith.addf"]]


def test_using_another_existing_value_is_a_change():
    diff = trace_of(REDUNDANT, "cse")[1].diff
    assert {diff.after.ops[op].name: changes for op, changes in diff.changed.items()} == {
        "arith.mulf": [Change("operands")]
    }
    assert "+     %product = arith.mulf %0, %0 : f32" in str(diff)


def test_an_attribute_changes_from_old_to_new():
    def rename(module):
        module.children()[0].sym_name = "other"

    assert list(trace_of(REDUNDANT, rename)[1].diff.changed.values()) == [
        [Change("attribute", "sym_name", "main", "other")]
    ]


def test_a_moved_op_is_one_change():
    def hoist(module):
        module.walk(arith.SubF)[0].move_before(module.walk(arith.AddF)[0])

    diff = trace_of(REDUNDANT, hoist)[1].diff
    assert list(diff.changed.values()) == [[Change("place")]]
    assert [line.mark for line in diff.lines if line.mark] == ["added", "removed"]


def test_each_removed_op_stands_above_what_it_became():
    text = REDUNDANT.replace("arith.addf", "arith.subf")
    marks = [line.mark for line in trace_of(text, lower)[1].diff.lines if line.mark]
    assert marks == ["removed", "added", "added"] * 3


def test_the_input_and_an_idle_pass_have_empty_diffs():
    trace = trace_of(REDUNDANT, "cse", "cse")
    assert [bool(step.diff) for step in trace] == [False, True, False]
    assert str(trace[2].diff) == ""


def test_a_diff_can_span_steps():
    trace = trace_of(REDUNDANT, "cse", lower)
    assert names(trace.diff().removed.values()) == ["arith.addf", "arith.subf"]
    with pytest.raises(Error, match="comes after"):
        trace.diff(2, 1)


def test_every_diff_of_a_compilation_holds_both_texts():
    def shape(lines):
        return [re.sub(r"[%^#][\w$.#-]+", "_", line.strip()) for line in lines]

    for step in trace_of(DENSE_LAYER):
        diff = step.diff
        assert [line.text for line in diff.lines if line.mark != "removed"] == diff.after.listing.lines
        old = [line.text for line in diff.lines if line.mark != "added"]
        assert shape(old) == shape(diff.before.listing.lines), step


def test_successors_over_many_passes_grow_with_the_program_and_not_with_its_square():
    def count(length):
        first = "func.func @main(%0: tensor<4x4xf32>) -> tensor<4x4xf32> {\n"
        product = "stablehlo.dot_general %{0}, %{0}, contracting_dims = [1] x [0] : ({1}, {1}) -> {1}"
        ops = "".join(f"%{n + 1} = {product.format(n, 'tensor<4x4xf32>')}\n" for n in range(length))
        trace = trace_of(f"{first}{ops}return %{length} : tensor<4x4xf32>\n}}")
        return sum(map(len, trace.diff().successors.values()))

    assert count(80) < 2.5 * count(40)
