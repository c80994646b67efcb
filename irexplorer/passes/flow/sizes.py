"""The sizes that flow ops take as operands."""

from irexplorer.dialects import arith, tensor
from irexplorer.ir import Builder, Value


def dynamic_sizes(build: Builder, value: Value) -> list[Value]:
    """A value for each `?` of a tensor's type."""
    return [arith.as_value(build, tensor.size_of(build, value, axis)) for axis in value.type.dynamic_axes]
