"""Arithmetic on indices, which keeps track of each result's range and of what it is a multiple of.

The range shows which bounds checks and sign corrections can go, and the multiple which accesses are aligned.
Most addresses have no value in our IR to ask `analysis.index_ranges` about: they come from the strides of
views. As on the CPU, this arithmetic is taken not to overflow.
"""

import math

from irexplorer.backends.spirv.arithmetic import apply, instruction
from irexplorer.backends.spirv.emitter import Emitter
from irexplorer.backends.spirv.module import LARGEST, SMALLEST, Id


def known(value: Id, low: int, high: int, multiple: int = 1) -> Id:
    value.low, value.high, value.multiple = max(low, SMALLEST), min(high, LARGEST), multiple
    return value


def number(out: Emitter, value: int) -> Id:
    return out.constant(min(max(value, SMALLEST), LARGEST))


def split(out: Emitter, x: Id) -> tuple[Id, int]:
    """An index as a sum of a value and a number."""
    return (number(out, 0), x.value) if x.value is not None else x.summands or (x, 0)


def displace(out: Emitter, x: Id, amount: int) -> Id:
    """Numbers are added last, where neighbouring accesses share the rest and a GPU adds them for free."""
    if not amount:
        return x
    base, displacement = split(out, x)
    amount += displacement
    if base.value is not None:
        return number(out, amount)
    if not amount:
        return base
    total = instruction(out, "IAdd", base, amount)
    total.summands = base, amount
    return known(total, base.low + amount, base.high + amount, math.gcd(base.multiple, amount))


def add(out: Emitter, x: Id, y: Id) -> Id:
    (x, first), (y, second) = split(out, x), split(out, y)
    if x.value is None and y.value is None:
        total = instruction(out, "IAdd", x, y)
        known(total, x.low + y.low, x.high + y.high, math.gcd(x.multiple, y.multiple))
    else:
        total = x if x.value is None else y
    return displace(out, total, first + second)


def scale(out: Emitter, x: Id, factor: int) -> Id:
    if factor == 1:
        return x
    base, displacement = split(out, x)
    if base.value is not None or not factor:
        return number(out, displacement * factor)
    return displace(out, _product(out, base, number(out, factor)), displacement * factor)


def multiply(out: Emitter, x: Id, y: Id) -> Id:
    if y.value is not None:
        return scale(out, x, y.value)
    return _product(out, x, y) if x.value is None else scale(out, y, x.value)


def _product(out: Emitter, x: Id, y: Id) -> Id:
    corners = [a * b for a in (x.low, x.high) for b in (y.low, y.high)]
    return known(instruction(out, "IMul", x, y), min(corners), max(corners), x.multiple * y.multiple)


def floor_divide(out: Emitter, x: Id, y: Id) -> Id:
    divisor = y.value
    if divisor is None or divisor <= 0:
        if x.low >= 0 and y.low > 0:
            return known(instruction(out, "UDiv", x, y), 0, x.high)
        return apply(out, "arith.floordivsi", x, y)
    if divisor == 1:
        return x
    if x.low // divisor == x.high // divisor:
        return number(out, x.low // divisor)
    base, displacement = split(out, x)
    if divisor.bit_count() > 1:
        quotient = instruction(out, "UDiv", x, y) if x.low >= 0 else apply(out, "arith.floordivsi", x, y)
    elif displacement and 0 in (base.multiple % divisor, displacement % divisor):
        return displace(out, floor_divide(out, base, y), displacement // divisor)
    else:
        quotient = instruction(out, "ShiftRightArithmetic", x, divisor.bit_length() - 1)
    multiple = x.multiple // divisor if x.multiple % divisor == 0 else 1
    return known(quotient, x.low // divisor, x.high // divisor, multiple)


def ceiling_divide(out: Emitter, x: Id, y: Id) -> Id:
    if y.value is None or y.value <= 0 or x.high + y.value > LARGEST:
        return apply(out, "arith.ceildivsi", x, y)
    return floor_divide(out, displace(out, x, y.value - 1), y)


def modulo(out: Emitter, x: Id, y: Id) -> Id:
    base, displacement = split(out, x)
    if y.low <= 0:
        return instruction(out, "ISub", x, instruction(out, "IMul", floor_divide(out, x, y), y))
    if x.low >= 0 and x.high < y.low:
        return x
    if y.value and base.multiple % y.value == 0:
        return number(out, displacement % y.value)
    if y.value and y.value.bit_count() == 1:
        remainder = instruction(out, "BitwiseAnd", x if displacement % y.value else base, y.value - 1)
    elif x.low >= 0:
        remainder = instruction(out, "UMod", x, y)
    else:
        remainder = instruction(out, "ISub", x, instruction(out, "IMul", floor_divide(out, x, y), y))
    multiple = math.gcd(x.multiple, y.multiple)
    return known(remainder, 0, y.high - multiple, multiple)


def minimum(out: Emitter, x: Id, y: Id) -> Id:
    if x.high <= y.low or y.high <= x.low:
        return x if x.high <= y.low else y
    least = instruction(out, "SMin", x, y)
    return known(least, min(x.low, y.low), min(x.high, y.high), math.gcd(x.multiple, y.multiple))


def maximum(out: Emitter, x: Id, y: Id) -> Id:
    if x.high <= y.low or y.high <= x.low:
        return y if x.high <= y.low else x
    greatest = instruction(out, "SMax", x, y)
    return known(greatest, max(x.low, y.low), max(x.high, y.high), math.gcd(x.multiple, y.multiple))
