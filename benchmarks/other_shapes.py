"""Write programs that the twelve workloads leave out: odd sizes, batches of one, depthwise convolutions.

    python benchmarks/other_shapes.py FOLDER && python ../shared/tools/peers.py FOLDER/*.mlir

Needs `jax`, which exports them as StableHLO.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax


def convolve(image: Array, kernel: Array, stride: int = 1) -> Array:
    """Channels last. A kernel with fewer input channels than the image works on groups of them."""
    groups = image.shape[-1] // kernel.shape[2]
    layouts = "NHWC", "HWIO", "NHWC"
    return lax.conv_general_dilated(
        image, kernel, (stride, stride), "SAME", dimension_numbers=layouts, feature_group_count=groups
    )


def inverted_residual(image: Array, widen: Array, depthwise: Array, narrow: Array) -> Array:
    wide = jax.nn.relu6(convolve(image, widen))
    return image + convolve(jax.nn.relu6(convolve(wide, depthwise)), narrow)


def attend(queries: Array, keys: Array, values: Array) -> Array:
    return jax.nn.softmax(queries @ keys.mT * queries.shape[-1] ** -0.5) @ values


def gated_layer(x: Array, gate: Array, up: Array, down: Array) -> Array:
    normal = x * lax.rsqrt(jnp.square(x).mean(-1, keepdims=True) + 1e-6)
    return x + (jax.nn.silu(normal @ gate) * (normal @ up)) @ down


PROGRAMS: dict[str, tuple[Callable[..., Any], list[tuple[int, ...]]]] = {
    "matmul_prime": (jnp.matmul, [(197, 769), (769, 1009)]),
    "matmul_skinny": (jnp.matmul, [(8, 2048), (2048, 2048)]),
    "matmul_transposed": (lambda a, b: a.T @ b, [(1000, 500), (1000, 700)]),
    "gated_batch_1": (gated_layer, [(1, 768), (768, 2048), (768, 2048), (2048, 768)]),
    "gated_odd": (gated_layer, [(77, 500), (500, 1333), (500, 1333), (1333, 500)]),
    "attention_odd": (attend, [(6, 197, 48)] * 3),
    "conv_odd": (convolve, [(3, 37, 41, 19), (5, 5, 19, 45)]),
    "conv_nchw": (
        partial(lax.conv, window_strides=(2, 2), padding="SAME"),
        [(1, 64, 56, 56), (128, 64, 3, 3)],
    ),
    "depthwise": (partial(convolve, stride=2), [(1, 57, 57, 144), (5, 5, 1, 144)]),
    "mobilenet_block": (
        inverted_residual,
        [(1, 56, 56, 24), (1, 1, 24, 144), (3, 3, 1, 144), (1, 1, 144, 24)],
    ),
    "softmax_odd": (jax.nn.softmax, [(777, 1001)]),
    "column_variance": (lambda x: x.var(0), [(4099, 1000)]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder: Path = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, (function, shapes) in PROGRAMS.items():
        arguments = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in shapes]
        (folder / f"{name}.mlir").write_text(jax.jit(function).lower(*arguments).as_text())


if __name__ == "__main__":
    main()
