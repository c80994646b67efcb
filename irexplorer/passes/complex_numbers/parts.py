"""Between a complex value and its two parts."""

from collections.abc import Callable

from irexplorer.dialects import complex as complex_ops
from irexplorer.ir import Builder, Value
from irexplorer.passes.codegen.functions.terms import Term
from irexplorer.passes.complex_numbers.pairs import Pair

Formula = Callable[..., Pair | Term]
"""A function of pairs."""


def parts_of(build: Builder, z: Value) -> tuple[Value, ...]:
    """The real and the imaginary part. If the value has just been made from them, nothing is built."""
    if isinstance(z.owner, complex_ops.Create):
        return z.owner.operands
    return build(complex_ops.Re(z)), build(complex_ops.Im(z))


def evaluate(build: Builder, formula: Formula, *operands: Value) -> Value:
    """Spell out a formula on complex scalars."""
    result = formula(*(Pair(*(Term(part, build) for part in parts_of(build, z))) for z in operands))
    if isinstance(result, Term):
        return result.value
    return build(complex_ops.Create(result.re.value, result.im.value))
