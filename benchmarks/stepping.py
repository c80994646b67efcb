"""Measure what looking inside the compiler costs, and check every step of one program on the way.

    python benchmarks/stepping.py model.mlir

It times `ix.trace` beside `ix.compile`. Then, at each step that changed something, it interprets the IR,
compiles on from the step's text, and compares both results with the program's. Where `iree-opt` is installed,
that must read the steps up to the end of global optimisation. The exit status tells of wrong results only.
"""

import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import irexplorer as ix
from irexplorer.ir import FloatType, TensorType, parse, symbols_in

ROUNDS = 5
TOLERANCE = 1e-4
READ_BY_IREE = ("start", "input", "abi", "preprocessing", "global-optimization")


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def random_arguments(text: str) -> list[np.ndarray[Any, Any]]:
    generator = np.random.default_rng(0)

    def sample(type_: TensorType) -> np.ndarray[Any, Any]:
        is_float = isinstance(type_.element, FloatType)
        values = generator.normal(0, 0.1, type_.shape) if is_float else generator.integers(0, 2, type_.shape)
        return np.asarray(values, type_.element.dtype)

    return [sample(type_) for type_ in symbols_in(parse(text))["main"].attributes["function_type"].inputs]


def difference(results: Any, expected: Any) -> float:
    """The largest difference, relative to each result's largest value."""
    pairs = zip(results, expected, strict=True) if isinstance(expected, tuple) else [(results, expected)]
    return float(np.max([np.abs(np.asarray(a) - np.asarray(b)).max() / np.abs(b).max() for a, b in pairs]))


def main(path: Path) -> int:
    text = path.read_text()
    program, arguments = ix.compile(text, cache=False), random_arguments(text)
    rounds = [
        (timed(lambda: ix.compile(text, cache=False))[0], timed(lambda: ix.trace(text).program)[0])
        for _ in range(ROUNDS)
    ]
    compiling, tracing = map(statistics.median, zip(*rounds, strict=True))
    print(f"compile {compiling:.3f} s, trace {tracing:.3f} s: {tracing / compiling:.2f} times as long")

    expected, iree_opt, faults, seconds = program(*arguments), shutil.which("iree-opt"), [], []
    for step in (step for step in ix.trace(text) if step.changed or step.index == 0):
        took, interpreted = timed(lambda step=step: step.run(*arguments))  # type: ignore[misc]
        seconds.append(took)
        for how, results in (
            ("interpreted", interpreted),
            ("resumed", ix.compile(step.text, cache=False)(*arguments)),
        ):
            if not difference(results, expected) <= TOLERANCE:
                faults.append(f"{step}: {how}, it is off by {difference(results, expected):.0e}")
        if iree_opt and step.phase in READ_BY_IREE:
            read = subprocess.run([iree_opt], input=step.text, capture_output=True, text=True, check=False)
            if read.returncode:
                faults.append(f"{step}: iree-opt says {read.stderr[:300]}")
    print(f"{len(seconds)} steps run and resumed; the slowest step.run took {max(seconds):.2f} s")
    print("\n".join(faults) or f"all agree{', and iree-opt reads the early ones' if iree_opt else ''}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
