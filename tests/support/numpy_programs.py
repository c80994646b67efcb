"""Random NumPy expressions with their arguments, and the check that tracing one agrees with running it."""

import random
import warnings

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.frontends import numpy as frontend

DTYPES = [np.dtype(code) for code in ["?", "i1", "u1", "i2", "u4", "i4", "i8", "u8", "f2", "f4", "f4", "f8"]]
UFUNCS = sorted(
    each.__name__ for each in frontend.table.TRANSLATIONS if isinstance(each, np.ufunc) and not each.signature
)
_TOLERANCES = {2: 4e-3, 4: 1e-5, 8: 1e-12}


def check(expression, arguments, target):
    """Where NumPy gives a result, we give the same, with the same dtype. Where it refuses, so do we."""
    function = _function(expression, arguments)
    values = list(arguments.values())
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = function(*values)
    except (TypeError, ValueError, IndexError, OverflowError):
        with pytest.raises(ix.Error) as refusal, warnings.catch_warnings(action="ignore"):
            ix.compile(function, *values, target=target)(*values)
        assert "internal error" not in str(refusal.value)
        return False
    with warnings.catch_warnings(action="ignore"):
        found = ix.compile(function, *values, target=target)(*values)
    expected = expected if isinstance(expected, tuple | list) else [expected]
    for ours, theirs in zip(found if isinstance(found, tuple) else [found], expected, strict=True):
        assert_same(ours, theirs)
    return True


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        tolerance = _TOLERANCES[expected.itemsize]
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(found, expected)


def _function(expression, arguments):
    *statements, result = expression.split("; ")
    scope = {"np": np}
    exec(f"def f({', '.join(arguments)}): {'; '.join([*statements, f'return {result}'])}", scope)
    return scope["f"]


class Programs(random.Random):
    """Each public method gives the text of an expression, and its arguments by name."""

    def _shape(self, least=0, most=3):
        return tuple(self.choices([0, 1, 2, 3, 5], [1, 6, 9, 9, 6], k=self.randint(least, most)))

    def _broadcastable(self, shape):
        return tuple(self.choice([size, size, 1]) for size in shape[self.randint(0, len(shape)) :])

    def _array(self, shape, dtype=None, extremes=False):
        """Floats are quarters, so that sums are exact in any order."""
        dtype = self.choice(DTYPES) if dtype is None else np.dtype(dtype)
        if dtype.kind == "f":
            pool = [each / 4 for each in range(-9, 10)] + [np.nan, np.inf, -np.inf, -0.0, 0.1, 1e3] * extremes
        elif dtype.kind == "b":
            pool = [False, True]
        else:
            limits = np.iinfo(dtype)
            pool = [*range(max(limits.min, -4), 5), *[limits.min, limits.max, 70] * extremes]
        return np.array(self.choices(pool, k=int(np.prod(shape))), dtype).reshape(shape)

    def _axis(self, rank):
        return self.randint(-rank, max(rank - 1, 0))

    def _axes(self, rank):
        return tuple(self.sample(range(rank), self.randint(0, rank)))

    def _operand(self, name, shape, arguments):
        """An array, a Python number or a NumPy scalar: written in place, or passed in."""
        number = self.choice([0, 1, 2, 3, -1, -2, 300, 0.5, -1.5, 2.0, 4])
        kind = self.random()
        if kind < 0.25:
            return self.choice([f"({number})", f"({number})", f"np.float32({number})", "np.int8(3)", "True"])
        arguments[name] = number if kind < 0.35 else self._array(self._broadcastable(shape), extremes=True)
        return name

    def ufunc(self, name=None):
        name = name or self.choice(UFUNCS)
        arguments = {"x": self._array(self._shape(), extremes=True)}
        if name == "reciprocal" and arguments["x"].dtype.kind != "f":  # NumPy's 1 // 0 varies by machine.
            arguments["x"] = arguments["x"] | True
        operands = ["x"] + [
            self._operand("y", arguments["x"].shape, arguments) for _ in range(1, getattr(np, name).nin)
        ]
        self.shuffle(operands)
        return f"np.{name}({', '.join(operands)})", arguments

    def operators(self):
        arguments = {"x": self._array(self._shape()), "n": self.choice([2, -3, 0.5])}
        text = "x"
        for name in "yz":
            operands = [text, self.choice([self._operand(name, arguments["x"].shape, arguments), "(1 - n)"])]
            self.shuffle(operands)
            text = (
                "("
                + f" {self.choice(['+', '-', '*', '/', '//', '%', '<', '==', '&', '>>'])} ".join(operands)
                + ")"
            )
        return text, arguments

    def choice_of_elements(self):
        arguments = {"x": self._array(self._shape(), extremes=True)}
        y, z = (self._operand(name, arguments["x"].shape, arguments) for name in "yz")
        texts = [
            f"np.where(x > 0, {y}, {z})",
            f"np.where({y}, x, 2)",
            f"np.clip(x, {y}, {z})",
            f"x.clip({y})",
        ]
        # Unlike a ufunc, np.where wraps a Python integer that does not fit, where we refuse it.
        if "where" in (text := self.choice(texts)):
            arguments = {
                name: abs(each) % 100 if type(each) is int else each for name, each in arguments.items()
            }
            text = text.replace("300", "30").replace("(-", "(")
        return text, arguments

    def reduction(self):
        names = "sum prod max min all any argmax argmin mean var std count_nonzero add.reduce"
        name = self.choice(names.split())
        exact = name in ("max", "min", "argmax", "argmin", "all", "any")
        x = self._array(self._shape(), extremes=exact)
        if name == "prod" and x.dtype == np.float16:  # NumPy rounds at each step, and we only at the end.
            x = x.astype(np.float32)
        axis = self.choice([None, self._axis(x.ndim), self._axes(x.ndim)]) if x.ndim else None
        extra = self.choice(["", ", ddof=1"]) if name in ("var", "std") else ""
        extra += self.choice(["", "", ", dtype=np.float64"]) if name in ("sum", "mean", "var") else ""
        return f"np.{name}(x, axis={axis}, keepdims={self.random() < 0.5}{extra})", {"x": x}

    def product(self):
        batch, (m, k, n) = self._shape(0, 2), self._shape(3, 3)
        left = self.choice([(k,), (*self._broadcastable(batch), m, k)])
        right = self.choice([(k,), (*self._broadcastable(batch), k, n)])
        texts = ["x @ y"] * 4 + [
            "x.dot(y)",
            "np.inner(x, y.T)",
            "np.outer(x, y)",
            "np.tensordot(x, y, (-1, 0))",
        ]
        return self.choice(texts), {"x": self._array(left), "y": self._array(right)}

    def einsum(self):
        sizes, batch = dict(zip("ijkL", self._shape(4, 4), strict=True)), self._shape(0, 2)
        dots, dtype = self.choice(["", "", "..."]), self.choice(["?", "i4", "f4", "f8"])
        terms = ["".join(self.choices("ijkL", k=self.randint(0, 3))) for _ in range(self.randint(1, 3))]
        shapes = [
            (self._broadcastable(batch) if dots else ()) + tuple(map(sizes.get, each)) for each in terms
        ]
        labels = sorted(set("".join(terms)))
        output = self.choice(["", f"->{''.join(self.sample(labels, self.randint(0, len(labels))))}{dots}"])
        arguments = {name: self._array(shape, dtype) for name, shape in zip("xyz", shapes, strict=False)}
        return (
            f"np.einsum('{','.join(dots + each for each in terms)}{output}', {', '.join(arguments)})",
            arguments,
        )

    def _key(self, shape, arguments, repeats=True):
        parts, common = [], self._shape(0, 2) if repeats else ()
        for axis, size in enumerate(shape[: self.randint(0, len(shape))]):
            bounds = [self.choice(["", "", self.randint(-4, 4)]) for _ in range(2)]
            places = self._array(self._broadcastable(common), "i4") % max(2 * size, 1) - size
            arguments[f"i{axis}"] = places
            choices = [
                f"{bounds[0]}:{bounds[1]}:{self.choice(['', '', 2, -1, -2])}",
                ":",
                str(self.randint(-size, size)),
                f"i{axis}",
                f"np.array({places.tolist()}, int)",
                str(self._array((size,), "?").tolist()),
            ]
            parts.append(self.choices(choices, [8, 3, 4, 3, 2, 1])[0])
        for extra in ("None", "None", "..."):
            if self.random() < 0.25:
                parts.insert(
                    len(parts) if extra == "..." and self.random() < 0.6 else self.randint(0, len(parts)),
                    extra,
                )
        return ", ".join(parts) or "()"

    def indexing(self):
        arguments = {"x": self._array(self._shape(1, 4))}
        return f"x[{self._key(arguments['x'].shape, arguments)}]", arguments

    def assignment(self):
        x = self._array(self._shape(1, 3), self.choice(["i4", "f4", "f8"]))
        arguments = {"x": x}
        key, other = self._key(x.shape, arguments), self._key(x.shape, arguments, repeats=False)
        texts = [
            f"y[{key}] = 7",
            f"y[{key}] = x[{key}] * 2",
            f"y[{key}] += 1",
            f"part = y[{key}]; part *= 3",
            f"y[y > 0] = -1; y[{other}] -= 2",
        ]
        return f"y = x.copy(); seen = y[{other}]; {self.choice(texts)}; y, seen", arguments

    def shaping(self):
        x = self._array(self._shape(0, 3))
        a, b, order = self._axis(x.ndim), self._axis(x.ndim), tuple(self.sample(range(x.ndim), x.ndim))
        k = self.randint(-2, 3)
        texts = f"""x.T; x.mT; x.transpose({order}); x.swapaxes({a}, {b}); np.moveaxis(x, {a}, {b}); x.ravel()
            x.flatten(); x.reshape({x.shape[::-1]}); x.reshape(-1, {k}); x.squeeze(); np.squeeze(x, {a})
            np.expand_dims(x, {a}); np.broadcast_to(x, {(2, *x.shape)}); np.flip(x); np.flip(x, {a})
            np.concatenate([x, y, x], {a}); np.concatenate((x, y), None); np.stack([x, y], {a})
            np.vstack([x, y]); np.hstack([x, y]); np.split(x, 2, {a}); np.array_split(x, 3, {a})
            np.split(x, [1, {k}], {a}); np.tile(x, {self._shape(1, 3)}); np.repeat(x, {k}, {a}); x.repeat(2)
            np.repeat(x, [2, 0, 1], {a}); np.roll(x, {k}); np.roll(x, {k}, {a}); x.take([1, 0], {a})
            np.take_along_axis(x, x.argmax({a}, keepdims=True), {a}); x.diagonal({k}, {a}, {b}); x.trace({k})
            np.triu(x, {k}); np.tril(x, {k}); np.zeros_like(x); np.ones_like(x, 'f4', shape=(2, 1))
            np.full_like(x, y > 0); abs(x).astype(y.dtype); x.round({k}); np.array([x, y], like=x)
            x + [x, x * x]; sum(row for row in x); x * np.size(x); np.subtract.outer(x, y)"""
        text = self.choice([each.strip() for each in texts.replace("\n", ";").split(";")])
        return text, {"x": x, "y": self._array(x.shape)}


FAMILIES = [name for name in vars(Programs) if not name.startswith("_")]
