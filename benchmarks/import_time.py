"""How long `import irexplorer` takes in a fresh process, beside `import numpy` for scale.

python benchmarks/import_time.py
"""

import statistics
import subprocess
import sys

ROUNDS = 11
# The importing thread's own CPU time is the time on the clock of a machine that has nothing else to do.
PROGRAM = """
import time
clock, own = time.perf_counter(), time.thread_time()
import {}
print(time.perf_counter() - clock, time.thread_time() - own)
"""


def seconds_to_import(module: str) -> list[float]:
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM.format(module)])
    return [float(word) for word in printed.split()]


if __name__ == "__main__":
    for module in "numpy", "irexplorer":
        rounds = [seconds_to_import(module) for _ in range(ROUNDS)]
        clock, own = map(statistics.median, zip(*rounds, strict=True))
        print(f"import {module:11} {clock:.3f} s on the clock, {own:.3f} s of CPU (medians of {ROUNDS})")
