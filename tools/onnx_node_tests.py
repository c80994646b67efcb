"""Runs the node tests that come with the onnx package through irexplorer.

    python tools/onnx_node_tests.py                        # every case, compiled for the CPU
    python tools/onnx_node_tests.py --target=interpreter --op=Conv --op=Resize
    python tools/onnx_node_tests.py --every=4 --first=1    # a quarter of them

A case is compiled without examples, as its model stands. If the import asks for examples, it gets the case's
inputs. The exit status is 1 if a result is wrong, if anything crashes, or if a case is refused for a reason
that docs/onnx.md does not state.
"""

from __future__ import annotations

import argparse
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

import irexplorer as ix
from irexplorer.frontends.onnx import table

# What docs/onnx.md says is refused, by a phrase of the error.
STATED_REFUSALS = {
    "the element type": "an element type",
    "cannot run in training mode": "Dropout in training mode",
}
# Cases whose expected values docs/onnx.md disputes. They must still agree to within the given difference.
DISPUTED = {
    r"averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": 0.07,
    r"attention_4d_causal_fp16(_expanded)?": 5e-4,
    r"dft_inverse(_opset19)?": 1e-6,
}
FAILURES = ("WRONG", "CRASHED", "REFUSED")


def nodes_of(graph: Any) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from nodes_of(attribute.g)


def is_claimed(node: onnx.NodeProto) -> bool:
    return not node.domain and table.is_supported(node.op_type)


def plain(value: Any) -> Any:
    """A case holds an array, a list of arrays, `None`, or one of ONNX's own tensors."""
    if isinstance(value, list):
        return [plain(each) for each in value]
    if isinstance(value, onnx.TensorProto):
        return onnx.numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)


def compare(found: Any, expected: Any, rtol: float, atol: float) -> None:
    if isinstance(expected, list):
        assert len(found) == len(expected), f"{len(found)} tensors, not {len(expected)}"
        for pair in zip(found, expected, strict=True):
            compare(*pair, rtol, atol)
        return
    if expected is None:
        assert found is None, "a value where the optional should be empty"
        return
    found = np.asarray(found)
    forms = [f"{each.dtype}{list(each.shape)}" for each in (found, expected)]
    assert forms[0] == forms[1], " is not ".join(forms)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(found, expected)
        return
    if expected.dtype.name == "bfloat16":  # As ONNX's own runner has it.
        found, expected, rtol = found.astype(np.float32), expected.astype(np.float32), max(rtol, 2**-6)
    np.testing.assert_allclose(found, expected, rtol, atol)


def compiled(model: onnx.ModelProto, inputs: list[Any], target: str, examples: bool) -> tuple[Any, str]:
    """The program, and what it took."""
    if not examples:
        try:
            return ix.compile(model, target=target, cache=False), "passed"
        except ix.Error as error:
            if "example" not in (error.remedy or ""):
                raise
    return ix.compile(model, *inputs, target=target, cache=False), "passed, given examples"


def outcome(case: Any, target: str, examples: bool = False) -> tuple[str, str]:
    """A verdict, and its details."""
    verdict = "passed"
    try:
        for inputs, outputs in case.data_sets:
            inputs, outputs = plain(list(inputs)), plain(list(outputs))
            program, verdict = compiled(case.model, inputs, target, examples)
            results = program(*inputs)
            results = results if len(outputs) > 1 else [results]
            try:
                compare(results, outputs, case.rtol, case.atol)
            except AssertionError:
                leeway = next(
                    (each for name, each in DISPUTED.items() if re.fullmatch(f"test_{name}", case.name)), 0
                )
                compare(results, outputs, case.rtol, max(case.atol, leeway))
                verdict = "not passed: the expected values are disputed"
    except AssertionError as error:
        return "WRONG", str(error)
    except ix.Error as error:
        if "internal error" in error.message:
            return "CRASHED", str(error)
        if not all(map(is_claimed, nodes_of(case.model.graph))):
            return "refused: an op that is not claimed", str(error)
        reason = next((reason for phrase, reason in STATED_REFUSALS.items() if phrase in str(error)), None)
        return f"refused: {reason}" if reason else "REFUSED", str(error)
    except Exception as error:
        return "CRASHED", repr(error)
    return verdict, ""


def chosen_cases(options: argparse.Namespace) -> list[Any]:
    with warnings.catch_warnings(action="ignore"):
        cases = sorted(collect_testcases(None), key=lambda case: case.name)
    if options.op:
        cases = [case for case in cases if any(n.op_type in options.op for n in nodes_of(case.model.graph))]
    return [case for case in cases if options.name in case.name][options.first :: options.every]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--target", default="cpu", help="cpu, vulkan or interpreter")
    parser.add_argument("--op", action="append", help="only cases with this op; may be repeated")
    parser.add_argument("--name", default="", help="only cases whose names hold this text")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="only every Nth case")
    parser.add_argument("--first", type=int, default=0, help="the case to begin with, counted from 0")
    parser.add_argument("--examples", action="store_true", help="always compile with the inputs as examples")
    parser.add_argument("--verbose", action="store_true", help="print every case's verdict")
    options = parser.parse_args()
    verdicts: Counter[str] = Counter()
    for case in chosen_cases(options):
        verdict, details = outcome(case, options.target, options.examples)
        verdicts[verdict] += 1
        if verdict in FAILURES or options.verbose:
            print(f"{verdict}: {case.name}", *details.strip().splitlines(), sep="\n    ", flush=True)
    for verdict, count in verdicts.most_common():
        print(f"{count:5} {verdict}")
    return int(not verdicts or any(verdict in FAILURES for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
