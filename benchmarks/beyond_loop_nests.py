"""Time sorts, scatters and factorisations beside XLA, in milliseconds of CPU time on all threads.

python benchmarks/beyond_loop_nests.py    (needs jax)
"""

import time

import jax
import jax.numpy as jnp
import numpy as np

import irexplorer as ix

random = np.random.default_rng(0)


def floats(*shape):
    return random.standard_normal(shape, np.float32)


def integers(limit, count):
    return random.integers(0, limit, count, np.int32)


def add_at(table, places, updates):
    return table.at[places].add(updates)


def milliseconds(function, arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        jax.block_until_ready(function(*arguments))
        times.append(time.process_time() - start)
    return 1000 * min(times)


MILLION = 10**6
DEFINITE = floats(512, 512) + 100 * np.eye(512, dtype=np.float32)
CASES = {
    "sort of 1,000,000 f32": (jnp.sort, floats(MILLION)),
    "sort of 1,000,000 i32": (jnp.sort, integers(MILLION, MILLION)),
    "argsort of 1,000,000 f32": (jnp.argsort, floats(MILLION)),
    "top 10 of 1,000,000": (lambda x: jax.lax.top_k(x, 10), floats(MILLION)),
    "top 40 of 20 rows of 50,257": (lambda x: jax.lax.top_k(x, 40), floats(20, 50257)),
    "scatter-add of 1,000,000 numbers": (add_at, floats(1000), integers(1000, MILLION), floats(MILLION)),
    "scatter-add of 8,192 rows of 512": (
        add_at,
        floats(10000, 512),
        integers(10000, 8192),
        floats(8192, 512),
    ),
    "cholesky of 512 x 512": (jnp.linalg.cholesky, DEFINITE),
    "inverse of 512 x 512": (jnp.linalg.inv, DEFINITE),
}

if __name__ == "__main__":
    print(f"{'':36}{'irexplorer':>10}{'XLA':>10}")
    for name, (function, *arguments) in CASES.items():
        theirs = jax.jit(function)
        ours = ix.compile(theirs.lower(*arguments).as_text())
        print(f"{name:36}{milliseconds(ours, arguments):10.1f}{milliseconds(theirs, arguments):10.1f}")
