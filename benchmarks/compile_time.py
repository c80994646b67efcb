"""Time compilation beside IREE's, and from 12 to 120 layers of GPT-2.

    python benchmarks/compile_time.py ../shared/workloads             # every .mlir file there, and the growth
    python benchmarks/compile_time.py model.mlir --rounds 5

Each time is that of a fresh process, from the text to a loaded program, with the cache off. So it includes
importing the compiler and building the runtime's helpers. The engines take turns, and the best round counts.
IREE needs the `peers` extra. So does the growth, whose models JAX exports from the folder's `workloads.py`.
"""

import argparse
import importlib.util
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

LAYERS = (12, 120)
IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-input-demote-f64-to-f32=false",
    "--iree-opt-level=O3",
    "--iree-llvmcpu-stack-allocation-limit=131072",
]

Compiler = Callable[[str], object]


def irexplorer() -> Compiler:
    import numpy  # noqa: F401  (any caller has it already, and IREE's runtime imports it ahead of the clock too)

    import irexplorer as ix

    return lambda text: ix.compile(text, cache=False)


def iree() -> Compiler:
    compiler, runtime = map(importlib.import_module, ("iree.compiler", "iree.runtime"))

    def compile_(text: str) -> object:
        config, binary = runtime.Config("local-task"), compiler.compile_str(text, extra_args=IREE_FLAGS)
        return runtime.load_vm_module(runtime.VmModule.copy_buffer(config.vm_instance, binary), config)

    return compile_


ENGINES = {"irexplorer": irexplorer, "iree": iree}


def seconds_here(engine: str, path: Path) -> float:
    compile_, text = ENGINES[engine](), path.read_text()
    start = time.perf_counter()
    compile_(text)
    return time.perf_counter() - start


def best_seconds(runs: list[tuple[str, Path]], rounds: int) -> list[float]:
    """For each engine and file, the shortest time that a fresh process took."""

    def once(engine: str, path: Path) -> float:
        command = [sys.executable, __file__, "--child", engine, str(path)]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    turns = [[once(*run) for run in runs] for _ in range(rounds)]
    return [min(times) for times in zip(*turns, strict=True)]


def beside_iree(paths: list[Path], rounds: int) -> None:
    engines = list(ENGINES) if importlib.util.find_spec("iree") else ["irexplorer"]
    print(f"{'seconds':20}", *(f"{engine:>10}" for engine in engines))
    ratios = []
    for path in paths:
        times = best_seconds([(engine, path) for engine in engines], rounds)
        ratios += [times[0] / theirs for theirs in times[1:]]
        print(f"{path.stem:20}", *(f"{each:10.2f}" for each in times + ratios[-1:]), flush=True)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        print(f"Of IREE's time: {mean:.2f} in the geometric mean, and {max(ratios):.2f} at most.")


def growth(definitions: Path, rounds: int) -> None:
    jax, workloads = importlib.import_module("jax"), runpy.run_path(str(definitions))
    tokens, embedding, positions, (layer, *_), final_norm = workloads["gpt2_arguments"]()
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"gpt2_{count}.mlir") for count in LAYERS]
        for count, path in zip(LAYERS, paths, strict=True):
            arguments = tokens, embedding, positions, [layer] * count, final_norm
            path.write_text(jax.jit(workloads["gpt2"]).lower(*arguments).as_text())
        small, large = best_seconds([("irexplorer", path) for path in paths], rounds)
    print(f"GPT-2: {small:.2f} s for {LAYERS[0]} layers, {large:.2f} s for {LAYERS[1]}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="+", type=Path, help="StableHLO files, or folders of them")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--child", choices=ENGINES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        print(seconds_here(options.child, *options.paths))
        return
    groups = (sorted(path.glob("*.mlir")) if path.is_dir() else [path] for path in options.paths)
    beside_iree([path for group in groups for path in group], options.rounds)
    for definitions in (path / "workloads.py" for path in options.paths):
        if definitions.is_file() and importlib.util.find_spec("jax"):
            growth(definitions, options.rounds)


if __name__ == "__main__":
    main()
