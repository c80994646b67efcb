"""Runs the cases in `tests/files`; `support.files` describes them."""

import io
import re
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

import irexplorer as ix
from irexplorer.errors import Error
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import format_ir, parse, verify
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import Journal, parse_pipeline, run_pipeline
from irexplorer.runtime.vulkan import Gpu
from support.files import Case, as_tuple, assert_matches

CASES = list(Case.discover(Path(__file__).parent / "files"))
EXECUTED = [case for case in CASES if case.says("run")]


def traced(case, steps=None):
    """The module after `steps`, or after those that the case asks for, and the journal."""
    module = case.module()
    if steps is None and case.says("passes"):
        steps = parse_pipeline(", ".join(case.says("passes")))
    elif steps is None:
        pipeline = default_pipeline(*case.says("target"))
        steps = pipeline.remaining(module, through=next(iter(case.says("through")), None))
    journal = Journal(module)

    def verify_if_changed(step, module):
        if journal.passes[-1].changed:
            verify(module)

    run_pipeline(module, steps, journal=journal, after_step=verify_if_changed)
    return module, journal


def expectations(case):
    reference = InterpretedModule(case.module())
    for run in case.runs():
        result = reference.functions[run.function](*run.arguments)
        yield run, as_tuple(result) if run.expected is None else run.expected


def check_runs(program, expected, where):
    for run, results in expected:
        assert_matches(program(run.function)(*run.arguments), results, f"@{run.function}, {where}")


def test_every_case_asserts_something():
    pattern = r"// (CHECK|run:|error:|fires:|declines:)"
    assert [str(case) for case in CASES if not re.search(pattern, case.source.text)] == []


@pytest.mark.parametrize("case", [case for case in CASES if case.says("error")], ids=str)
def test_error(case):
    with pytest.raises(Error) as raised:
        traced(case)
    shown = re.sub(r"// error: .*", "", str(raised.value))
    for words in case.says("error"):
        assert words in shown


@pytest.mark.parametrize(
    "case", [c for c in CASES if re.search("// (CHECK|fires:|declines:)", c.source.text)], ids=str
)
def test_passes(case, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("irexplorer.passes.preprocessing.kinds.describe_gpu", lambda *_: Gpu())
    module, journal = traced(case)
    text = format_ir(module)
    assert format_ir(parse(text, allow_unregistered=True)) == text
    assert format_ir(parse(format_ir(module, generic=True), allow_unregistered=True)) == text
    fired = {rewrite.rule.__name__ for record in journal.passes for rewrite in record.rewrites}
    assert set(case.says("fires")) <= fired
    reasons = [
        f"{each.rule.__name__} {each.reason}"
        for record in journal.passes
        for each in [*record.refusals.values(), *record.decisions.values()]
    ]
    for name, words in (line.split(" ", 1) for line in case.says("declines")):
        assert any(reason.startswith(f"{name} ") and words.strip('"') in reason for reason in reasons), (
            reasons
        )
    if "// CHECK" in case.source.text:
        (tmp_path / "checks").write_text(case.source.text)
        monkeypatch.setattr("sys.stdin", io.StringIO(text))
        status = Matcher.from_opts(parse_argv_options(["filecheck", str(tmp_path / "checks")])).run()
        assert status == 0, f"{''.join(capsys.readouterr())}\n{text}"
    check_runs(
        InterpretedModule(module).functions.get if case.says("run") else None,
        expectations(case),
        "after the passes",
    )


@pytest.mark.parametrize("case", EXECUTED, ids=str)
def test_every_step_gives_the_same_results_and_reads_back(case, target, pytestconfig):
    expected = list(expectations(case))
    module, journal = traced(case, default_pipeline(target).remaining(case.module()))
    program = ix.compile(format_ir(module), target=target)
    check_runs(lambda name: getattr(program, name), expected, "compiled")
    steps = [(0, "input"), *((r.end, r.step.position) for r in journal.passes if r.changed)]
    if target != "cpu":
        # The targets part at the executables, and meet again in the host program.
        steps = [
            (end, where) for end, where in steps if where.startswith("executable-") or "serialize" in where
        ]
    # For time's sake, half of the cases check the odd steps and half the even, unless they are about a GPU.
    if not pytestconfig.getoption("every_step") and not (target != "cpu" and case.says("target")):
        steps = steps[len(case.source.text) % 2 :: 2]
    for number, (position, where) in enumerate(steps, len(case.source.text)):
        module = journal.module_at(position)
        # Text is the slow part, so each case reads back another third of its steps.
        if number % 3 == 0:
            module = parse(text := format_ir(module))
            verify(module)
            assert format_ir(module) == text, where
        check_runs(InterpretedModule(module).functions.get, expected, where)
