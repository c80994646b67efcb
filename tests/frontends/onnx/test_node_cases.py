"""A sample of the node tests that `tools/onnx_node_tests.py` runs, and the list of ops in the docs."""

import importlib
import re
import runpy
from pathlib import Path

import pytest

onnx = pytest.importorskip("onnx")

ROOT = Path(__file__).parents[3]
TOOL = runpy.run_path(str(ROOT / "tools" / "onnx_node_tests.py"))
# Making all of ONNX's cases takes longer than running these.
FAMILIES = """affinegrid convtranspose cumsum dequantizelinear gathernd geglu gemm gru if_ logsoftmax loop
    lstm mod qlinearmatmul reducel2 roialign rotaryembedding scan scatternd slice split squeeze stft topk
    unique unsqueeze"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", FAMILIES.split())
def test_node_cases(family):
    cases = importlib.import_module("onnx.backend.test.case.node")._NodeTestCases
    before = len(cases)
    importlib.import_module(f"onnx.backend.test.case.node.{family}")
    chosen = [case for case in cases[before:] if "expanded" not in case.name]
    outcomes = {case.name: TOOL["outcome"](case, "interpreter") for case in chosen}
    assert not {name: found for name, found in outcomes.items() if found[0] in TOOL["FAILURES"]}
    assert any(verdict.startswith("passed") for verdict, _ in outcomes.values())


def test_the_docs_list_the_ops_of_the_table():
    section = (ROOT / "docs" / "onnx.md").read_text("utf-8").partition("## Ops")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| (.+?) \| (.+) \|$", section, re.MULTILINE))
    listed = {family: set(re.findall(r"`(\w+)`", names)) for family, names in rows.items()}
    expanded, refused, table = listed.pop("Expanded"), listed.pop("Not supported"), TOOL["table"]
    assert set().union(*listed.values()) == set(table.TRANSLATIONS)
    assert all(map(table.is_supported, expanded))
    assert not any(map(table.is_supported, refused))
