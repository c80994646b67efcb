"""Processor time for each stage of a long chain of ops: `python benchmarks/long_chain.py [LENGTH]`."""

import gc
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import irexplorer.dialects  # noqa: F401  (lets the parser find dialects)
from irexplorer import ir
from irexplorer.api import building
from irexplorer.api.options import Options

TYPE = "tensor<4xf32>"
OPS = ("add", "multiply", "subtract")


@contextmanager
def timed(stage: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{stage:10}{time.process_time() - start:6.1f} s", flush=True)


def main(length: int) -> None:
    chain = "\n".join(f"%{i + 1} = stablehlo.{OPS[i % 3]} %{i}, %0 : {TYPE}" for i in range(length))
    text = f"func.func @main(%0: {TYPE}) -> {TYPE} {{\n{chain}\nreturn %{length} : {TYPE}\n}}"
    x = np.full(4, 0.5, np.float32)
    gc.disable()  # As ix.compile does.
    with timed("parse"):
        module = ir.parse(text)
    with timed("verify"):
        ir.verify(module)
    with timed("print"):
        ir.format_ir(module)
    with timed("interpret"):
        expected = building.build(module, Options("interpreter"))(x)
    with timed("compile"):
        program = building.build(module, Options("cpu"))
    with timed("drop"):
        del module
        gc.collect()
    np.testing.assert_allclose(program(x), expected, rtol=1e-5)
    print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
