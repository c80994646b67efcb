"""Ops that are whole algorithms: transforms, solvers and random bits."""

import numpy as np

from tools.random_programs.program import COMPLEX, UNSIGNED, Value
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, lists, require

_SOLVABLE = ("f32", "f64", *COMPLEX)


@recipe(0.4)
def fft(scope: Scope, x: Value) -> Value:
    lengths = x.shape[-scope.random.choice([1, 1, 2]) :]
    require(
        x.element in _SOLVABLE and lengths and 0 < x.size <= 2000 and scope.plan.hidden_size not in lengths
    )
    if x.element in COMPLEX:
        kind, shape, element = scope.random.choice(["FFT", "IFFT"]), x.shape, x.element
    else:
        kind, shape, element = "RFFT", (*x.shape[:-1], x.shape[-1] // 2 + 1), f"complex<{x.element}>"
    attributes = f"fft_type = #stablehlo<fft_type {kind}>, {lists(fft_length=lengths)}"
    return scope.emit("fft", x, shape=shape, element=element, attributes=attributes)


def _dominant(scope: Scope, batch: tuple[int, ...], size: int, element: str) -> Value:
    """Matrices close to the identity, so that solving with them amplifies no error."""
    noise = np.random.default_rng(scope.random.getrandbits(32)).uniform(-0.2, 0.2, (*batch, size, size))
    return scope.given(2 * np.eye(size) + (noise + noise.swapaxes(-1, -2)) / size, element)


@recipe(0.4)
def solve(scope: Scope, x: Value) -> Value:
    require(x.element in _SOLVABLE and x.rank >= 2 and x.size and max(x.shape[-2:]) <= 40)
    left, lower, unit = (scope.chance(0.5) for _ in range(3))
    matrix = _dominant(scope, x.shape[:-2], x.shape[-2 if left else -1], x.element)
    if scope.chance(0.3):
        matrix = scope.emit("cholesky", matrix, attributes=f"lower = {lower}".lower())
    transposition = scope.random.choice(["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"])
    attributes = f"left_side = {left}, lower = {lower}, unit_diagonal = {unit}".lower()
    attributes += f", transpose_a = #stablehlo<transpose {transposition}>"
    return scope.emit("triangular_solve", matrix, x, attributes=attributes)


@recipe(0.2)
def random_bits(scope: Scope, x: Value) -> Value:
    require(x.size and scope.plan.hidden_size not in x.shape)
    types = [((2,), "ui64"), (x.shape, scope.random.choice(list(UNSIGNED)))]
    algorithm = f"rng_algorithm = #stablehlo<rng_algorithm {scope.random.choice(['THREE_FRY', 'PHILOX'])}>"
    _, bits = scope.emit_many("rng_bit_generator", [scope.leaf((2,), "ui64")], types, algorithm)
    return scope.emit("add", scope.convert(x, bits.element), bits)
