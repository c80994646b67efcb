"""Split a StableHLO model across the CPU and Vulkan, and check its results against XLA's. It needs jax.

    python benchmarks/split_model.py resnet18.mlir [--on-gpu N] [--gpu vulkan]

One transfer is inserted, ahead of the Nth last convolution or matrix product of `@main`. The compiler places
the rest. The exit status is 1 if a result differs by more than 1e-4, or if a device ran no kernel.
"""

import argparse
import math
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.extend import backend

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import flow, func, hal

TOLERANCE = 1e-4
HEAVY = ("stablehlo.convolution", "stablehlo.dot_general")


def split(main: ir.Op, on_gpu: int) -> None:
    heavy = [op for op in main.children() if op.name in HEAVY]
    if not 0 < on_gpu < len(heavy):
        sys.exit(f"@main has {len(heavy)} convolutions and products, and each device needs at least one")
    first = heavy[-on_gpu]
    promise = hal.DevicePromise(ir.SymbolRef.to("gpu"))
    first.set_operand(0, ir.Builder.before(first)(flow.TensorTransfer(first.operands[0], [], target=promise)))


def random_arguments(main: func.Func) -> list[np.ndarray]:
    """The first is the input. The rest are weights, scaled so that activations stay near 1."""
    generator, arrays = np.random.default_rng(0), []
    for position, argument in enumerate(main.arguments):
        shape, dtype = argument.type.shape, argument.type.element.dtype
        fan_in = 1 if position == 0 else math.prod(shape[:-1]) if len(shape) > 1 else 100
        if dtype.kind == "f":
            arrays.append((generator.standard_normal(shape) / math.sqrt(fan_in)).astype(dtype))
        else:
            arrays.append(generator.integers(0, 10, shape).astype(dtype))
    return arrays


def run_xla(text: str, arguments: list[np.ndarray]) -> list[np.ndarray]:
    client: Any = backend.get_backend("cpu")
    device = client.local_devices()[0]
    executable = client.compile_and_load(text, [device])
    return [np.asarray(each) for each in executable.execute(jax.device_put(arguments, device))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", type=Path)
    parser.add_argument("--on-gpu", type=int, default=2, metavar="N")
    parser.add_argument("--gpu", default="vulkan", help="the kind of the second device")
    options = parser.parse_args()
    text = options.model.read_text()
    module = ir.parse(text)
    entry = next(op for op in module.walk(func.Func) if op.sym_name == "main")
    split(entry, options.on_gpu)
    arguments = random_arguments(entry)

    trace = ix.trace(ir.format_ir(module), devices={"host": "cpu", "gpu": options.gpu})
    results = trace.program(*arguments)
    kernels = Counter(event.site.device for event in trace.profile(*arguments).events if event.site.kernel)
    pairs = zip(results if isinstance(results, tuple) else [results], run_xla(text, arguments), strict=True)
    errors = [
        np.abs(np.asarray(ours) - theirs).max() / max(1, np.abs(theirs).max()) for ours, theirs in pairs
    ]
    print(f"dispatches: {kernels['host']} on the CPU, {kernels['gpu']} on {options.gpu}")
    print(f"largest difference from XLA, relative to the largest result: {np.max(errors):.1e}")
    return 0 if np.max(errors) <= TOLERANCE and len(kernels) == 2 else 1


if __name__ == "__main__":
    sys.exit(main())
