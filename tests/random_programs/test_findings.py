"""What the generator once found, cut down. Each case is compiled once, and verified after each pass."""

from pathlib import Path

import pytest

import irexplorer as ix
from support.files import Case, assert_matches
from support.targets import require_vulkan
from tools.random_programs.settings import VERIFY_EACH, applied


@pytest.mark.parametrize("case", list(Case.discover(Path(__file__).parent)), ids=str)
def test_finding(case):
    settings = {name: int(value) for name, value in map(str.split, case.says("setting"))}
    (target,) = case.says("target") or ["cpu"]
    if target == "vulkan":
        require_vulkan()
    with applied({VERIFY_EACH: 1, **settings}):
        program = ix.compile(case.source.text, target=target)
    runs = list(case.runs())
    assert runs
    for run in runs:
        assert_matches(getattr(program, run.function)(*run.arguments), run.expected)
