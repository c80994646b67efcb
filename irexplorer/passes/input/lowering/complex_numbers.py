"""The ops whose complex forms need more than another formula for one element.

These rules come first, ahead of those for the same ops on real numbers.
"""

from irexplorer.dialects import stablehlo
from irexplorer.ir import Builder, Value
from irexplorer.ir.types import is_complex, part_type
from irexplorer.passes.input.lowering.nests import lowering
from irexplorer.rewrite import Declined


@lowering
def lower_fft(op: stablehlo.Fft, build: Builder) -> Value:
    """Cut each length into small factors. The transforms of one such length together are a matrix product."""
    from irexplorer.passes.complex_numbers import fourier

    return fourier.lower(op, build)


@lowering
def multiply_parts(op: stablehlo.Contraction, build: Builder) -> Value | Declined:
    """`(a + ib)(c + id)` is `(ac - bd) + i(ad + bc)`: four real products, each as quick as any other."""
    if not is_complex(op.result.type):
        return Declined("its result is not complex")

    def parts(z: Value) -> tuple[Value, Value]:
        z = build(stablehlo.Convert(operand=z, result=z.type.with_element(op.result.type.element)))
        return build(stablehlo.Real(operand=z)), build(stablehlo.Imag(operand=z))

    def product(lhs: Value, rhs: Value) -> Value:
        return build(op.assemble([lhs, rhs, *op.operands[2:]], [part_type(op.result.type)], op.attributes))

    (a, b), (c, d) = parts(op.lhs), parts(op.rhs)
    real = build(stablehlo.Subtract(lhs=product(a, c), rhs=product(b, d)))
    return build(stablehlo.Complex(lhs=real, rhs=build(stablehlo.Add(lhs=product(a, d), rhs=product(b, c)))))


@lowering
def regroup_complex_bits(op: stablehlo.BitcastConvert, build: Builder) -> Value | Declined:
    """Each part of a `complex<f64>` has as many bits as a whole `complex<f32>`."""
    source, target = op.widths
    if source == target or not is_complex(op.result.type):
        return Declined("it does not change the width of complex numbers")
    from irexplorer.passes.complex_numbers import bitcasts

    return (bitcasts.narrowed if source > target else bitcasts.widened)(build, op.operand)
