"""Compare the runtime's overheads with JAX's: a tiny call, an idle program, and a model's peak memory.

    python benchmarks/overheads.py [MODEL.mlir]

Needs `jax`. Each figure comes from a process of its own, and the engines take turns. A call counts until its
result is ready. Peak memory is that of the process, from its start to the model's third call.
"""

import argparse
import json
import re
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

ROUNDS = 3


class Ours:
    def __init__(self) -> None:
        import irexplorer

        self.ix = irexplorer

    def adders(self, x: np.ndarray) -> dict[str, Callable[[], object]]:
        program, jitted = self.ix.compile(lambda a, b: a + b, x, x), self.ix.jit(lambda a, b: a + b)
        placed = program.to_device(x)
        return {
            "compiled, NumPy arguments": lambda: program(x, x),
            "compiled, device arguments": lambda: program(placed, placed),
            "jit, NumPy arguments": lambda: jitted(x, x),
            "jit, device arguments": lambda: jitted(placed, placed),
        }

    def model(self, text: str) -> Callable[[], object]:
        program = self.ix.compile(text, cache=False)
        placed = [program.to_device(each) for each in arguments_of(text)]
        return lambda: program.main(*placed)


class Jax:
    def __init__(self) -> None:
        import jax

        self.jax = jax

    def adders(self, x: np.ndarray) -> dict[str, Callable[[], object]]:
        jitted, placed = self.jax.jit(lambda a, b: a + b), self.jax.device_put(x)
        compiled = jitted.lower(x, x).compile()
        return {
            "compiled, NumPy arguments": lambda: compiled(x, x).block_until_ready(),
            "compiled, device arguments": lambda: compiled(placed, placed).block_until_ready(),
            "jit, NumPy arguments": lambda: jitted(x, x).block_until_ready(),
            "jit, device arguments": lambda: jitted(placed, placed).block_until_ready(),
        }

    def model(self, text: str) -> Callable[[], object]:
        from jax.extend.backend import get_backend, get_compile_options

        backend = get_backend("cpu")
        executable = backend.compile_and_load(text, backend.devices()[:1], get_compile_options(1, 1))
        placed = [self.jax.device_put(each) for each in arguments_of(text)]
        return lambda: self.jax.block_until_ready(executable.execute(placed))


ENGINES = {"irexplorer": Ours, "jax": Jax}


def arguments_of(text: str) -> list[np.ndarray]:
    """For a @main of f32 and i32 tensors."""
    types = re.findall(r"tensor<((?:\d+x)*)(\w+)>", text.partition("@main(")[2].partition(") ->")[0])
    dtypes = {"f32": np.float32, "i32": np.int32}
    return [np.full([*map(int, sizes.split("x")[:-1])], 0.01, dtypes[element]) for sizes, element in types]


def call_costs(engine: Any, _: Path | None) -> dict[str, float]:
    def microseconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        for _ in range(200):
            call()
        return (time.perf_counter() - start) / 200 * 1e6

    adders = engine.adders(np.ones(4, np.float32))
    return {
        f"µs for an add of 4: {name}": statistics.median(microseconds(call) for _ in range(50))
        for name, call in adders.items()
    }


def idle_cost(engine: Any, _: Path | None) -> dict[str, float]:
    call = engine.adders(np.ones(1 << 22, np.float32))["jit, device arguments"]  # enough to wake every thread
    call()
    time.sleep(0.1)
    start = time.process_time()
    time.sleep(1)
    return {"ms of CPU in an idle second": (time.process_time() - start) * 1e3}


def peak_memory(engine: Any, model: Path) -> dict[str, float]:
    call = engine.model(model.read_text())
    for _ in range(3):
        call()
    unit = 1 if sys.platform == "darwin" else 1024
    return {
        f"MiB at the peak of {model.stem}": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20
    }


MEASURES = {measure.__name__: measure for measure in (call_costs, idle_cost, peak_memory)}


def in_child(engine: str, measure: str, model: Path | None) -> dict[str, float]:
    command = [sys.executable, __file__, "--child", engine, measure, *([str(model)] if model else [])]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", nargs="?", type=Path, help="StableHLO text, for the peak memory")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        engine, measure = options.child
        print(json.dumps(MEASURES[measure](ENGINES[engine](), options.model)))
        return
    print(" " * 50 + "".join(f"{engine:>12}" for engine in ENGINES))
    for measure, rounds in {"call_costs": ROUNDS, "idle_cost": 1, "peak_memory": bool(options.model)}.items():
        turns = [[in_child(engine, measure, options.model) for engine in ENGINES] for _ in range(rounds)]
        for name in turns[0][0] if turns else ():
            best = (min(figures[name] for figures in tries) for tries in zip(*turns, strict=True))
            print(f"{name:50}" + "".join(f"{figure:12.2f}" for figure in best), flush=True)


if __name__ == "__main__":
    main()
