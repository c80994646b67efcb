"""Runs the cases in `tests/files`; `support.files` describes them."""

import io
import re
from pathlib import Path

import pytest
from filecheck.matcher import Matcher
from filecheck.options import parse_argv_options

from irexplorer.errors import Error
from irexplorer.interpreter import InterpretedModule
from irexplorer.ir import format_ir, parse, verify
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import Journal, parse_pipeline, run_pipeline
from support.files import Case, as_tuple, assert_matches

CASES = list(Case.discover(Path(__file__).parent / "files"))
EXECUTED = [case for case in CASES if case.says("run")]
TARGETS = [{"target": "cpu"}]


def traced(case, whole_pipeline=False):
    module = case.module()
    if case.says("passes") and not whole_pipeline:
        steps = parse_pipeline(", ".join(case.says("passes")))
    else:
        steps = default_pipeline(*([] if whole_pipeline else case.says("target"))).remaining(
            module, through=None if whole_pipeline else next(iter(case.says("through")), None)
        )
    journal = Journal(module)
    run_pipeline(module, steps, journal=journal, verify_each=True)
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
    module, journal = traced(case)
    text = format_ir(module)
    assert format_ir(parse(text, allow_unregistered=True)) == text
    assert format_ir(parse(format_ir(module, generic=True), allow_unregistered=True)) == text
    fired = {rewrite.rule.__name__ for record in journal.passes for rewrite in record.rewrites}
    assert set(case.says("fires")) <= fired
    reasons = [
        f"{each.rule.__name__} {each.reason}"
        for record in journal.passes
        for each in record.refusals.values()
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


@pytest.mark.parametrize("options", TARGETS, ids=lambda options: "-".join(options.values()))
@pytest.mark.parametrize("case", EXECUTED, ids=str)
def test_compiled(case, options):
    import irexplorer as ix

    program = ix.compile(case.source.text, **options)
    check_runs(lambda name: getattr(program, name), expectations(case), "compiled")


@pytest.mark.parametrize("case", EXECUTED, ids=str)
def test_every_step_reads_back_and_gives_the_same_results(case):
    expected = list(expectations(case))
    _, journal = traced(case, whole_pipeline=True)
    for position, where in [(0, "input"), *((r.end, r.step.position) for r in journal.passes if r.changed)]:
        text = format_ir(journal.module_at(position))
        module = parse(text)
        verify(module)
        assert format_ir(module) == text, where
        check_runs(InterpretedModule(module).functions.get, expected, where)
