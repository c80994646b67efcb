"""A table of calls that give what NumPy gives, with fixed sizes and with a dynamic first axis."""

import warnings

import numpy as np
import pytest

import irexplorer as ix

# `x` has floats, `n` has NaNs too, `i` has integers from 0 to 3, and `a` is positive definite.
ANY_ROWS = """
np.sort(n, 0), n.argsort(None, stable=True), np.lexsort((x, i), 0), np.partition(x, 1)[:, 1]
np.searchsorted(np.arange(-99, 99) / 50, n, "right"), np.digitize(x, [1, 0, -1]), np.isin(i, [1, 3])
np.median(n, 0), np.nanmedian(n, 1), np.quantile(x, [0.1, 1], 0), np.nanpercentile(n, 30, method="hazen")
np.quantile(i, 0.4, 1, method="nearest", keepdims=True), np.percentile(i, 35, method="midpoint")
x.cumsum(0), i.cumprod(1), np.maximum.accumulate(n), np.cumulative_sum(x, axis=1, include_initial=True)
np.diff(i, 2, 0, prepend=0), *np.gradient(x), np.gradient(x, [0, 1, 3, 7], axis=1, edge_order=2)
np.trapezoid(x, axis=0), np.unwrap(x * 9), np.ediff1d(i, 7), np.nancumsum(n, 0)
np.pad(x, 2), np.pad(i, (1, 9), "reflect"), np.pad(x, 1, constant_values=(1, 2)), np.pad(i, 1, "mean")
np.pad(x, 2, "linear_ramp", end_values=3), np.pad(x[0], (8, 5), "symmetric", reflect_type="odd")
x[i[:, 0], ::-1], x[-1], x[None, 1:, [0, 2]], x[::2, ..., None], x[x.shape[0] - 2], x[: x.shape[0] // 2]
y = x.copy(); y[i[0]] += 1; y[1:][x[1:] > 0] = 0; y[:, x[0] < 0] = 5; np.add.at(y, (i, 0), x); y
y = x.copy(); np.put_along_axis(y, i[:, :1], 7, 1); np.fill_diagonal(y, 1); y.put([1, 2], 3); y.sort(); y
y = x.copy(); np.copyto(y, 0, where=i > 2); np.exp(x, out=y, where=i < 1); np.putmask(y, i == 1, 4); y
x.take(i * 9, mode="wrap"), np.take_along_axis(x, i, 0), np.choose(i % 2, [x, 1]), np.select([i > 1], [x], 2)
np.roll(x, 1, 0), np.roll(x, i[0, 0]), np.tile(x, (2, 1)), x.repeat(2, 0), np.rot90(x), np.resize(x, (3, 9))
np.tril(x, 1), np.diag(x[:, 0], -1), np.trace(x), np.kron(x, a), np.cross(x[:, :3], x[0, 1:])
*np.meshgrid(x[0], i[:, 0]), np.block([[x, i], [a, a]]), np.dstack([x, i]), *np.array_split(x, 3)
np.insert(x, [1, 3], 0, 1), np.delete(x, 1, 1), np.append(x, 1), x.ravel("F"), *np.unravel_index(i, (2, 2))
np.interp(x, [-1, 0, 2], x[0, :3]), np.convolve(x[:, 0], x[0], "same"), np.correlate(x[0, :2], x[1], "same")
np.bincount(i.ravel(), minlength=5), *np.histogram(x, 4), np.lib.stride_tricks.sliding_window_view(x, (2, 3))
np.nanmean(n, 0), np.nanstd(n, 1, ddof=1), np.nanmax(n, 0), np.nanargmin(n, 1), np.nan_to_num(n), np.ptp(i)
np.average(x, 1, [1, 2, 3, 4]), np.cov(x, rowvar=False), np.corrcoef(x.T), x.max(0, where=i > 1, initial=0)
np.linalg.norm(x), np.linalg.norm(i, 1), np.linalg.vector_norm(x, ord=3), np.linalg.matrix_norm(x)
np.linalg.solve(a, x.T), np.linalg.det(x[:4]), np.linalg.cholesky(a), np.linalg.matrix_power(a, -3)
*np.linalg.slogdet(x[:4]), *np.linalg.qr(x[:4, :3], "complete"), np.linalg.multi_dot([x, a, a[0]])
np.isclose(n, x), np.array_equal(x, x), np.sinc(x), np.polyval(x[0], x), np.linspace(x[0], 1, 3)
x.sum(0) / x.shape[0], x.reshape(x.shape[0] * 2, -1), x.var(0, ddof=1), x * x.shape[0] ** -0.5, x.argmax()
np.arange(1, x.size, 3, like=x), np.eye(x.shape[0], like=x), np.fft.rfft(x, 6).real, np.einsum("ij,ik", x, x)
x[x > 0], x[x > 9], x[i[:, 0] > 1, 1], x[:, x[0] > 0], x[x > 0].mean(), *np.where(i), np.argwhere(i > 1)
y = x.copy(); y[x > 0] *= 2; y[x[:, 0] < 0, 1] = 7; y[i == 1] = x[i == 1]; y, np.compress(x[0] > 0, x, 1)
*np.unique(i, True, True, True), np.unique(n), np.setxor1d(i[0], i[1] + 1), np.bincount(i[:, 0])
np.linalg.norm(x * 1e30, 2), np.linalg.norm(i.T, "nuc"), np.linalg.svdvals((x + 1j * i)[None, :, :3])
y = x.copy(); np.clip(y, 0, 1, out=y); np.std(x, 0, None, y[0]); y, np.sum(x, 0, None, None, True)
np.pad(x, [(0, x.shape[0] % 2), (1, 0)]), *np.split(x, [x.shape[0] // 2]), np.roll(x, [x.shape[0] // 2], 0)
""".strip().splitlines()


def function_of(line):
    *statements, result = line.split("; ")
    scope = {"np": np}
    exec(f"def f(x, n, i, a): {'; '.join([*statements, f'return [{result}]'])}", scope)
    return scope["f"]


def arguments(rows):
    random = np.random.default_rng(rows)
    x, i = random.standard_normal((rows, 4)).astype(np.float32), random.integers(0, 4, (rows, 4), np.int32)
    return x, np.where(np.eye(rows, 4, 1), np.nan, x), i, x.T @ x + np.eye(4, dtype=np.float32)


def check(line, dynamic, target):
    if "np.cumulative_" in line and not hasattr(np, "cumulative_sum"):
        pytest.skip("it came with NumPy 2.1")
    function, given = function_of(line), arguments(7 if dynamic else 5)
    axes = {name: {0: "rows"} for name in "xni" if dynamic}
    found = ix.compile(function, *arguments(5), dynamic=axes, target=target)(*given)
    with warnings.catch_warnings(action="ignore"):
        expected = function(*given)
    for place, pair in enumerate(
        zip(found if isinstance(found, tuple | list) else [found], expected, strict=True)
    ):
        np.testing.assert_allclose(*pair, rtol=1e-4, atol=1e-5, strict=True, err_msg=f"result {place}")


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("line", ANY_ROWS, ids=range(len(ANY_ROWS)))
def test_calls(line, dynamic):
    check(line, dynamic, "interpreter")


@pytest.mark.parametrize("target", ["interpreter", "cpu"])
def test_a_dynamic_axis_may_be_empty(target):
    function = function_of("x.cumsum(0), np.roll(x, 1, 0), np.take_along_axis(x, i, 0)")
    program = ix.compile(
        function, *arguments(5), dynamic={name: {0: "rows"} for name in "xni"}, target=target
    )
    assert [each.shape for each in program(*arguments(0))] == [(0, 4)] * 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("np.zeros(x.shape[0])", "the size rows is known only at run time"),
        ("x[len(x) - 1]", r"write x.shape\[0\] for len"),
        ("x if x.shape[0] == 5 else -x", "cannot decide an `if`"),
        ("np.unique(x, axis=0)", "np.lexsort"),
        ("y = x.copy(); y[x > 0] = x[x > 9]; y", "must be equal|differ"),
        ("np.linalg.norm(n, 2)", "no singular values"),
        ("np.bincount(i[0] + 2, minlength=2)", "from 0 to minlength - 1"),
        ("x[5]", "index 5 is out of bounds"),
        ("np.linalg.inv(a * 0)", "singular"),
        ("np.linalg.cholesky(-a)", "not positive definite"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(ix.Error, match=message):
        ix.compile(function_of(line), *arguments(5), dynamic={"x": {0: "rows"}}, target="interpreter")(
            *arguments(5)
        )
