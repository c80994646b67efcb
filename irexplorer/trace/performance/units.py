"""Times, sizes and rates, to three figures."""

from typing import Final

_TIMES: Final = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
_SIZES: Final = (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1))


def duration(seconds: float) -> str:
    unit, scale = next((each for each in _TIMES if seconds >= 0.9995 * each[1]), _TIMES[-1])
    return f"{figure(seconds / scale)} {unit}"


def size(bytes_: int) -> str:
    unit, scale = next((each for each in _SIZES if bytes_ >= each[1]), _SIZES[-1])
    return f"{figure(bytes_ / scale)} {unit}"


def figure(number: float) -> str:
    """Never with an exponent."""
    return f"{number:,.0f}" if number >= 999.5 else f"{round(number, 4):.3g}"
