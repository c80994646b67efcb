"""A few generated programs, and the generator's own parts: it must neither miss a fault nor invent one."""

import contextlib
import dataclasses
from random import Random

import numpy as np
import pytest

from irexplorer import ir
from tools.random_programs.comparison import disagreement
from tools.random_programs.engines import REFERENCE, Engines
from tools.random_programs.findings import check, shrink
from tools.random_programs.generation import generate
from tools.random_programs.program import Block, Program
from tools.random_programs.scope import Plan, Scope
from tools.random_programs.settings import GROUPS, applied


@pytest.fixture(scope="module")
def engines():
    with contextlib.closing(Engines()) as engines:
        yield engines


def test_targets_agree_with_the_interpreter(engines, target):
    for seed in range(8):
        verdict = check(engines, target, generate(seed))
        assert verdict.kind in ("identical", "close"), f"seed {seed}: {verdict.detail}"


def test_programs_are_valid_and_depend_on_the_seed_alone():
    for seed in range(60):
        text = generate(seed).text()
        ir.verify(ir.parse(text))
        assert generate(seed).text() == text


def test_every_setting_names_something():
    with applied({name: values[0] for group in GROUPS for name, values in group.items()}):
        from irexplorer.passes.input import long_windows

        assert long_windows._BLOCK == 2


def program_of(numbers, *ops):
    """These ops in a row, on f32."""
    scope = Scope(Plan(Random(0), [], [], 100, None))
    value = scope.argument(np.array(numbers), "f32")
    for op in ops:
        value = scope.emit(op, *[value] * (2 if op in ("add", "multiply") else 1))
    return Program(Block([], scope.statements, [value]), scope.plan.data)


@pytest.mark.parametrize(
    ("numbers", "ops", "expected", "actual", "acceptable"),
    [
        ([0.3], ["negate"], -0.3, -0.30000004, False),
        ([0.0], ["negate"], -0.0, 0.0, False),
        ([np.nan], ["negate"], np.nan, -np.nan, True),
        ([3], ["multiply", "add"], 18, 18.000002, False),
        ([1], ["exponential"], 2.7182817, 2.7182822, True),
        ([1], ["exponential"], 2.7182817, 2.7184, False),
        ([1], ["exponential"], 2.7182817, np.nan, False),
        ([3], ["log", "exponential", "floor"], 3, 2, True),
        ([3.5], ["log", "exponential", "floor"], 3, 2, False),
        ([1e-20], ["multiply"], 1e-40, 0, True),
    ],
)
def test_what_rounding_excuses(numbers, ops, expected, actual, acceptable):
    fault = disagreement(program_of(numbers, *ops), [np.float32([expected])], [np.float32([actual])])
    assert (fault is None) == acceptable


def test_shrinking_keeps_only_what_fails(engines):
    program = program_of([2.5], "negate", "floor", "abs")
    program = dataclasses.replace(program, settings={"cpu.l2_bytes": 2048, "cpu.vector_registers": 16})
    small = shrink(engines, program, lambda each: "floor" in each.text() and "cpu.l2_bytes" in each.settings)
    assert [statement.op for statement in small.body.statements] == ["stablehlo.floor"]
    assert (small.arguments(), small.settings) == ([-2.5], {"cpu.l2_bytes": 2048})


def test_a_crash_costs_one_case(engines):
    program = program_of([2.5], "floor")
    assert engines.run(REFERENCE, program) == [2]
    engines._child[0].kill()
    assert engines.run(REFERENCE, program).startswith("crash")
    assert engines.run(REFERENCE, program) == [2]
