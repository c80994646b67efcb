import pytest

from irexplorer.trace.lineage import Lineage
from support.traces import DENSE_LAYER, REDUNDANT, lower, trace_of

CALLS = """
func.func private @negate(%x: f32) -> f32 {
  %0 = arith.negf %x : f32
  return %0 : f32
}
func.func @main(%x: f32, %y: f32) -> (f32, f32) {
  %unused = arith.mulf %x, %y : f32
  %0 = call @negate(%x) : (f32) -> f32
  %1 = call @negate(%y) : (f32) -> f32
  return %0, %1 : f32, f32
}
"""


def named(step, name):
    return [op.id for op in step.diff.after.ops.values() if op.name == name]


def names(step, op):
    ops = step.diff.after.ops
    return sorted(ops[each].name for each in Lineage(step.trace).follow(op, step.position))


@pytest.fixture(scope="module")
def compiled():
    return trace_of(DENSE_LAYER)


def test_a_split_op_is_followed_to_its_parts_and_back():
    trace = trace_of(REDUNDANT, lower, "cse")
    assert names(trace[2], named(trace[0], "arith.subf")[0]) == ["arith.addf", "arith.negf"]
    assert names(trace[0], named(trace[2], "arith.negf")[0]) == ["arith.subf"]


def test_merged_ops_are_followed_to_the_survivor_and_back():
    trace = trace_of(REDUNDANT, "cse")
    first, again = named(trace[0], "arith.addf")
    assert Lineage(trace).follow(again, trace[1].position) == {first}
    assert Lineage(trace).origins(first, 0, trace[1].position) == {first, again}


def test_an_inlined_op_is_followed_to_each_copy_and_a_dead_one_to_nothing():
    trace = trace_of(CALLS, "inline", "symbol-dce", "canonicalize")
    assert names(trace[-1], named(trace[0], "arith.negf")[0]) == ["arith.negf"] * 2
    assert names(trace[-1], named(trace[0], "arith.mulf")[0]) == []


def test_an_op_is_followed_into_its_kernel_and_to_its_launch_alone(compiled):
    (product,) = named(compiled[0], "stablehlo.dot_general")
    assert names(compiled["iree-hal-serialize-all-executables"], product) == [
        "hal.command_buffer.dispatch",
        "hal.executable.binary",
    ]
    assert "linalg.fill" not in names(compiled["iree-stablehlo-to-iree-input"], product)
    history = Lineage(compiled).history(product, [step.position for step in compiled])
    assert all(history)


def test_a_vector_op_is_followed_back_to_the_one_op_that_it_came_from(compiled):
    step = [step for step in compiled if step.phase == "executable-targets"][-1]
    assert names(compiled[0], named(step, "math.fma")[0]) == ["stablehlo.dot_general"]


def test_it_knows_which_ops_exist_at_every_step(compiled):
    lineage = Lineage(compiled)
    every_op = {op for step in compiled for op in step.diff.after.ops}
    for step in compiled:
        assert {op for op in every_op if lineage.exists(op, step.position)} == set(step.diff.after.ops)
