"""Time a square f32 matrix product as a share of the machine's peak of multiply-adds.

    python benchmarks/peak.py [--size 1024] [--seconds 3] [--cpu host]

The product and the probe of the peak take turns, so that a change of clock or of load hits both alike.
"""

import argparse
import statistics
import time

import numpy as np

import irexplorer as ix
from irexplorer.api.measuring.machine_load import LoadWatch
from irexplorer.api.measuring.roofs import Exercise, multiply_adds

PROBE_TRIPS = 40_000  # about as long as the product


def product(size: int, cpu: str) -> Exercise:
    a, b = np.random.default_rng(0).standard_normal((2, size, size), np.float32)
    program = ix.compile(lambda a, b: a @ b, a, b, cpu=cpu, cache=False)
    placed = program.to_device(a), program.to_device(b)
    # One row, and without BLAS, whose threads would go on spinning.
    np.testing.assert_allclose(program(*placed)[-1], np.einsum("k,kn", a[-1], b), atol=1e-5 * size)
    return Exercise.of(lambda: program(*placed), 2 * size**3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--cpu", default="host")
    options = parser.parse_args()
    matmul, probe = product(options.size, options.cpu), multiply_adds(options.cpu, PROBE_TRIPS)
    watch, deadline = LoadWatch(), time.perf_counter() + options.seconds
    rounds = [(matmul.rate(), probe.rate())]
    while time.perf_counter() < deadline:
        rounds.append((matmul.rate(), probe.rate()))
    for name, pick in {"median": statistics.median, "best": max}.items():
        reached, peak = map(pick, zip(*rounds, strict=True))
        print(f"{name:7}{reached:7.1f} of {peak:.1f} GFLOP/s: {reached / peak:.1%} of the peak")
    others = watch.share_of_others()
    print(
        f"{len(rounds)} rounds"
        + ("" if others is None else f"; other programs took {others:.0%} of the cores")
    )


if __name__ == "__main__":
    main()
