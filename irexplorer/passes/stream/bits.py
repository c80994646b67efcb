"""Scalars as integers with the same bits, which is all that fills and kernel arguments can carry."""

from irexplorer.dialects import arith
from irexplorer.ir import Builder, FloatType, IndexType, IntegerType, Value, i1, i8, i64


def to_bits(build: Builder, value: Value) -> Value:
    """The integer whose bytes are those that `value` has in memory."""
    match value.type:
        case IndexType():
            return build(arith.IndexCast(value, i64))
        case FloatType() as type_:
            return build(arith.Bitcast(value, IntegerType(type_.width)))
        case IntegerType():
            return build(arith.ExtUI(value, i8)) if value.type is i1 else value
    assert build.origin is not None
    raise build.origin.error(f"the host cannot pass a {value.type} to a device")


def from_bits(build: Builder, bits: Value, type_: IndexType | FloatType | IntegerType) -> Value:
    """The scalar that the low bits of an integer stand for."""
    if bits.type.width > type_.width:
        bits = build(arith.TruncI(bits, IntegerType(type_.width)))
    if isinstance(type_, IntegerType):
        return bits
    return build(arith.IndexCast(bits, type_) if isinstance(type_, IndexType) else arith.Bitcast(bits, type_))
