"""Time a first compilation, and the same one again from the cache.

    python benchmarks/cache.py model.mlir

Each round starts with an empty cache of its own. The times are those of `import irexplorer` and `ix.compile`,
in a process that has imported only NumPy. The exit status is 1 if a hit takes a tenth as long, or more.
"""

import os
import statistics
import subprocess
import sys
import tempfile

ROUNDS = 3
COMPILE_TWICE = """
import pathlib, sys, time
import numpy

for _ in range(2):
    start = time.thread_time()
    import irexplorer as ix
    ix.compile(pathlib.Path(sys.argv[1]))
    print(time.thread_time() - start)
"""


def compile_twice(model: str, folder: str) -> list[float]:
    """The processor time of each compilation in a fresh process."""
    environment = {**os.environ, "IRX_CACHE_DIR": folder, "IRX_CACHE_MEGABYTES": ""}
    printed = subprocess.check_output([sys.executable, "-c", COMPILE_TWICE, model], env=environment)
    return [float(word) for word in printed.split()]


def one_round(model: str) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        first, again = compile_twice(model, folder)
        return first, again, compile_twice(model, folder)[0]


def main(model: str) -> int:
    first, again, fresh = map(statistics.median, zip(*(one_round(model) for _ in range(ROUNDS)), strict=True))
    print(f"first time                {first:6.3f} s")
    print(f"again, in that process    {again:6.3f} s  {again / first:6.1%}")
    print(f"again, in a fresh process {fresh:6.3f} s  {fresh / first:6.1%}")
    return int(max(again, fresh) >= first / 10)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 2 else __doc__)
