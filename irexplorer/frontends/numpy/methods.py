"""The attributes and methods of `ndarray`, in terms of NumPy's functions, and those that need elements."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from irexplorer.errors import Error, did_you_mean
from irexplorer.frontends.numpy import table
from irexplorer.frontends.numpy.operators import Operators

_NO_ELEMENTS = "the function runs once, while it is compiled, and its arrays have no elements yet"
# The methods that take the same arguments as the function of the same name.
_METHODS = """all any argmax argmin argpartition argsort choose cumprod cumsum diagonal dot max mean min
    prod put ravel repeat round searchsorted squeeze std sum swapaxes take trace var"""


def _refusal(what: str, remedy: str) -> Callable[..., NoReturn]:
    def refuse(self: object, *arguments: object, **options: object) -> NoReturn:
        raise Error(f"a traced array cannot {what}", cause=_NO_ELEMENTS, remedy=remedy)

    return refuse


class Methods(Operators):
    ndim = property(lambda self: len(self.sizes))
    size = property(lambda self: math.prod(self.shape))
    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    real = property(np.real)
    imag = property(np.imag)
    T = property(np.transpose)
    mT = property(np.matrix_transpose)  # noqa: N815

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Any:
        if not np.can_cast(self.dtype, dtype, casting):
            raise Error(f"casting={casting!r} does not let {self.dtype} become {np.dtype(dtype)}")
        return self._call(np.astype, "ndarray.astype", (self, dtype), {"copy": copy})

    def clip(self: Any, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Any:
        return np.clip(self, min, max, **options, **({} if out is None else {"out": out}))

    def compress(self: Any, condition: Any, axis: int | None = None) -> Any:
        return np.compress(condition, self, axis)

    def conj(self: Any) -> Any:
        return np.conjugate(self) if self.dtype.kind == "c" else self

    conjugate = conj

    def copy(self: Any, order: str = "C") -> Any:
        return self._call(np.copy, "ndarray.copy", (self,), {})

    def fill(self: Any, value: Any) -> None:
        if np.ndim(value):
            raise Error("an array can be filled only with one number", remedy="write x[...] = y")
        self[...] = value

    def flatten(self: Any, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def partition(self: Any, kth: Any, axis: int = -1, kind: Any = "introselect") -> None:
        self[...] = np.partition(self, kth, int(axis), kind)

    def reshape(self: Any, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def sort(self: Any, axis: int = -1, kind: Any = None, *, stable: bool | None = None) -> None:
        self[...] = np.sort(self, int(axis), kind, stable=stable)

    def transpose(self: Any, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def __copy__(self, memo: object = None) -> Any:
        return self.copy()

    __deepcopy__ = __copy__

    def __getattr__(self, name: str) -> Any:
        if name in _METHODS.split():
            return functools.partial(getattr(np, name), self)
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(np.ndarray, name):
            refusal = table.unsupported(f"ndarray.{name}")
            raise _NoSuchAttribute(refusal.message, cause=refusal.cause, remedy=refusal.remedy)
        remedy = "for JAX's .at, give JAX arrays as examples" if name == "at" else None
        raise _NoSuchAttribute(
            f"an array has no attribute '{name}'", remedy=remedy or did_you_mean(name, dir(np.ndarray))
        )

    def __repr__(self) -> str:
        return f"<traced {self.dtype} array of shape {self.sizes}>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    __bool__ = _refusal(
        "decide an `if`, `while`, `and`, `or`, `min` or `max`",
        "write np.where(condition, a, b), a & b, a | b, np.minimum(a, b) or np.maximum(a, b)",
    )
    __array__ = _refusal(
        "become an ordinary NumPy array",
        "for np.array(x) write x.copy(), x.astype(...) or np.stack([...]); "
        "to index or fill another array, make that with like=x, as in np.asarray(table, like=x)[x]",
    )
    __float__ = __int__ = __complex__ = __round__ = item = tolist = _refusal(
        "become a Python number",
        "use np.exp and the like in place of math.exp, and x.astype(...) in place of float(x); "
        "to store it in another array, make that with like=x, as in np.zeros(3, like=x)",
    )
    __index__ = _refusal(
        "be a size, an axis, or a bound of a slice or a range",
        "fix the number outside the function, as in functools.partial(f, n=3); "
        "for x[i : i + 3] write x[i + np.arange(3)]",
    )


class _NoSuchAttribute(Error, AttributeError):
    """Lets `hasattr` work."""
