"""Bisection and reduction. `python -m benchmarks.bisection` plants more faults, in a larger model."""

import platform
import shlex
from textwrap import indent

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import cli
from irexplorer.dialects import arith
from irexplorer.extend import after, rule
from irexplorer.rewrite import reporting_progress
from support.faults import DEVICE_FAULTS, FAULTS, trace_of

X = np.random.default_rng(0).normal(size=(4, 8)).astype(np.float32)
DEVICES = {"a": "cpu", "b": "cpu"}
NAMED = {str(fault): fault for fault in FAULTS + DEVICE_FAULTS}

PLUGIN = """
from irexplorer.dialects import arith
from irexplorer.extend import rule

@rule
def drop_subtrahend(op: arith.SubF, build):
    return op.lhs
"""
SCALARS = """func.func @main(%x: f32, %y: f32) -> f32 {
  %a = arith.mulf %x, %x : f32
  %b = arith.subf %a, %y : f32
  %c = arith.addf %b, %x : f32
  return %c : f32
}"""


@rule
def drop_subtrahend(op: arith.SubF, build):
    return op.lhs


def small(x):
    shifted = ix.transfer(x - 1, "b")
    return np.exp(shifted) / (x * x + 1)


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("swap_operands", 1),
        ("raise_key_error", None),
        ("use_before_definition", 1),
        ("drop_wait", 1),
        ("mistype_coefficient", 2),
        ("miscompile_for_cpu", None),
    ],
)
def test_a_planted_fault_is_found_and_reduced(name, line):
    fault = NAMED[name]
    with fault.planted():
        finding = trace_of(small, X, devices=DEVICES).bisect()
        reproducer = finding.reduce()
    assert (finding.name, finding.kind) == (fault.pass_name, fault.kind)
    assert (finding.dispatch is not None) == (name in ("mistype_coefficient", "miscompile_for_cpu"))
    assert reproducer.op_count <= 3
    if line:
        assert finding.rule == name
        assert finding.source.startswith(f"{__file__}:{small.__code__.co_firstlineno + line}:")


def test_rounding_raises_no_alarm_even_where_it_is_all_that_is_left():
    def cancels(x, y):
        centred = x - x.mean()
        return centred.sum(), np.exp(y) - 1, centred.sum() > 0, x * x - y

    x, y = np.random.default_rng(0).normal(size=(2, 5000)).astype(np.float32)
    trace, heard = ix.trace(cancels, x, y * 1e-5), []
    with reporting_progress(heard.append):
        assert trace.bisect() is None
    assert any("on its device" in each.words for each in heard)
    assert trace.bisect(rtol=1e-7).kind == "differs"


def test_a_finding_is_a_step_and_states_its_evidence():
    trace = ix.trace(SCALARS, passes=["cse", drop_subtrahend])
    finding = trace.bisect(2.0, 3.0)
    assert finding == trace[2]
    assert trace[2] == finding
    assert (finding.text, finding.run(2.0, 3.0)) == (trace[2].text, 6)
    assert str(finding) == (
        "Step 2, drop_subtrahend, changes the results.\n"
        "  rewrite:  1 of 1, by drop_subtrahend\n"
        "  value:    the result of arith.subf is 4.0, and should be 1.0\n"
        "  source:   <input>:3:8\n"
        "            %b = arith.subf %a, %y : f32\n"
        "  result:   result 0 is 6.0, and should be 3.0\n"
        "  inputs:   your arguments"
    )
    explorer = ix.explore(finding)
    assert (explorer.step, explorer.rewrite, explorer.selection) == (2, 0, finding.op)
    assert trace.bisect(2.0, 0.0) is None
    assert trace.bisect(2.0, 3.0, atol=4) is None
    with pytest.raises(ix.Error, match="rtol cannot be -1"):
        trace.bisect(rtol=-1)
    with pytest.raises(ix.Error, match="2 arguments"):
        trace.bisect(2.0)


def test_the_command_of_a_reproducer_shows_a_users_rule_at_fault(tmp_path, monkeypatch, capsys):
    finding = ix.trace(SCALARS, pipeline=[after("input", drop_subtrahend)]).bisect(2.0, 3.0)
    reproducer = finding.reduce(tmp_path / "bug")
    assert (reproducer.op_count, sorted(reproducer.inputs)) == (1, [3, 4])
    command = reproducer.path.read_text().splitlines()[1].removeprefix("//")
    monkeypatch.chdir(tmp_path / "bug")
    (tmp_path / "bug/passes.py").write_text(PLUGIN)
    assert cli.main(shlex.split(command)[1:]) == 1
    assert capsys.readouterr().out.startswith(finding.headline())


def test_a_dump_is_bisected_on_the_steps_that_run(tmp_path):
    def dump_of(*texts):
        modules = [f"module {{\n{indent(text, '  ')}\n}}\n" for text in texts]
        chunks = [
            f"// -----// IR Dump After P{at} (p{at}) //----- //\n{text}" for at, text in enumerate(modules)
        ]
        (tmp_path / "dump.txt").write_text("\n".join(chunks))
        return ix.open_dump(tmp_path / "dump.txt")

    foreign = SCALARS.replace("arith.mulf", "toy.square")
    finding = dump_of(SCALARS, foreign, SCALARS.replace("subf", "addf")).bisect(2.0, 3.0)
    assert (finding.name, finding.kind) == ("p2", "differs")
    assert "toy.square" in str(finding)
    with pytest.raises(ix.Error, match="a dump cannot be reduced"):
        finding.reduce()
    with pytest.warns(UserWarning, match=r"toy\.square"):
        assert dump_of(SCALARS, foreign).bisect(2.0, 3.0) is None


def test_a_missing_device_is_no_fault():
    trace = ix.trace(
        lambda x: x + 1, X, cpu="x86-64-v3" if platform.machine() in ("arm64", "aarch64") else "neoverse-n1"
    )
    with pytest.warns(UserWarning, match="lacks the device"):
        assert trace.bisect() is None
