"""Time models compiled for any size against the same models compiled for one.

    python benchmarks/dynamic_shapes.py [--seconds 1] [NAME ...]

JAX exports each model twice: with numbers, and with symbols for some sizes. Both programs get the same
arguments and take turns, so that a change of clock or of load hits both alike.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import export

import irexplorer as ix


def mlp(x: Any, *weights: Any) -> Any:
    for weight, bias in zip(weights[:-2:2], weights[1:-2:2], strict=True):
        x = jax.nn.relu(x @ weight + bias)
    return jax.nn.log_softmax(x @ weights[-2] + weights[-1])


def attention(q: Any, k: Any, v: Any) -> Any:
    return jax.nn.softmax(jnp.einsum("hqd,hkd->hqk", q, k) / 8) @ v


def layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * gain + bias


def convolution(x: Any, kernel: Any) -> Any:
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))


LAYERS = ["784, 512", "512", "512, 512", "512", "512, 10", "10"]

# The function, its arguments' shapes, and the sizes at which it runs.
MODELS: dict[str, tuple[Callable[..., Any], list[str], dict[str, int]]] = {
    "mlp": (mlp, ["b, 784", *LAYERS], {"b": 64}),
    "mlp_one_row": (mlp, ["b, 784", *LAYERS], {"b": 1}),
    "attention": (attention, ["b, 512, 64"] * 3, {"b": 12}),
    "attention_length": (attention, ["12, n, 64"] * 3, {"n": 512}),
    "attention_odd_length": (attention, ["b, n, 64"] * 3, {"b": 12, "n": 207}),
    "layer_norm": (layer_norm, ["b, 768", "768", "768"], {"b": 2048}),
    "layer_norm_width": (layer_norm, ["b, n", "n", "n"], {"b": 2048, "n": 768}),
    "softmax": (jax.nn.softmax, ["b, n"], {"b": 1024, "n": 1024}),
    "matmul_odd": (jnp.matmul, ["m, k", "k, n"], {"m": 333, "k": 777, "n": 555}),
    "convolution": (convolution, ["b, h, w, 128", "3, 3, 128, 128"], {"b": 1, "h": 56, "w": 56}),
    "sum": (jnp.sum, ["n"], {"n": 1 << 22}),
    "cumsum": (jnp.cumsum, ["n"], {"n": 1 << 20}),
}


def compiled(function: Callable[..., Any], shapes: Sequence[Any]) -> tuple[Any, float]:
    """The program, and the seconds of CPU time that compiling it took."""
    exported = export.export(jax.jit(function))(*(jax.ShapeDtypeStruct(each, np.float32) for each in shapes))
    text, start = exported.mlir_module(), time.process_time()
    return ix.compile(text, cache=False), time.process_time() - start


def median_times(calls: Sequence[Callable[[], object]], seconds: float) -> list[float]:
    rounds, deadline = [], time.perf_counter() + seconds
    while len(rounds) < 3 or time.perf_counter() < deadline:
        marks = [time.perf_counter()]
        for call in calls:
            call()
            marks.append(time.perf_counter())
        rounds.append(np.diff(marks))
    return [statistics.median(each) for each in zip(*rounds, strict=True)]


def report(name: str, seconds: float) -> None:
    function, written, sizes = MODELS[name]
    shapes = [[sizes.get(size) or int(size) for size in each.split(", ")] for each in written]
    scope, random = export.SymbolicScope(), np.random.default_rng(0)
    static, static_cost = compiled(function, shapes)
    dynamic, dynamic_cost = compiled(function, [export.symbolic_shape(each, scope=scope) for each in written])
    arguments = [static.to_device(random.random(shape, np.float32) / 16) for shape in shapes]
    np.testing.assert_allclose(dynamic(*arguments), static(*arguments), rtol=1e-3, atol=1e-4)
    fixed, any_size = median_times([lambda: static(*arguments), lambda: dynamic(*arguments)], seconds)
    times = f"{fixed * 1e3:10.3f}{any_size * 1e3:12.3f}{any_size / fixed:7.2f}"
    print(f"{name:22}{times}{static_cost:10.2f}{dynamic_cost:6.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    if unknown := set(options.names) - MODELS.keys():
        parser.error(f"there is no model {min(unknown)}")
    compiled(jnp.negative, [(1,)])  # The first compilation also loads the compiler.
    print(f"{'':22}{'static ms':>10}{'dynamic ms':>12}{'ratio':>7}{'compiling, s':>16}")
    for name in options.names or MODELS:
        report(name, options.seconds)


if __name__ == "__main__":
    main()
