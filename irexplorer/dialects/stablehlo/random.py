"""Random numbers, and the numbers that tell processes apart."""

from __future__ import annotations

from irexplorer.dialects.stablehlo.base import (
    Kind,
    TensorOp,
    check_element,
    check_index_vector,
    scalar_tensor,
    stablehlo,
)
from irexplorer.dialects.stablehlo.derived import Derived
from irexplorer.ir import (
    Attr,
    IntegerType,
    Keyword,
    Op,
    Operand,
    Result,
    ScalarType,
    TensorType,
    attribute,
    check_types,
)


class Algorithm(Keyword):
    DEFAULT = "DEFAULT"
    THREE_FRY = "THREE_FRY"
    PHILOX = "PHILOX"

    def format_generic(self) -> str:
        return f"#stablehlo<rng_algorithm {self}>"


class Distribution(Keyword):
    UNIFORM = "UNIFORM"
    NORMAL = "NORMAL"

    def format_generic(self) -> str:
        return f"#stablehlo<rng_distribution {self}>"


@stablehlo.op("rng_bit_generator")
class RngBitGenerator(TensorOp, Derived):
    """Random bits: a cipher applied to a counter. The state is the key, then the counter."""

    initial_state: Operand[TensorType]
    algorithm: Attr[Algorithm] = attribute(key="rng_algorithm")
    output_state: Result[TensorType]
    output: Result[TensorType]
    syntax = "$initial_state, algorithm = $algorithm : functional-type"

    def infer_type(self) -> list[TensorType]:
        state = self.initial_state.type
        check_generator(self, self.algorithm, state, self.output.type.element)
        _check_output(self, self.output.type, Kind.INTEGER | Kind.FLOAT)
        return [state, self.output.type]


def check_generator(op: Op, algorithm: Algorithm, state: TensorType, element: ScalarType) -> None:
    words = (2,) if algorithm is Algorithm.THREE_FRY else (2, 3)
    is_words = state.rank == 1 and Kind.of(state.element) in Kind.INTEGER
    if not (is_words and state.shape[0] * state.element.bytes / 8 in words):
        raise op.error(
            f"{state} cannot be the state of {algorithm}",
            remedy=f"use {' or '.join(f'tensor<{count}xui64>' for count in words)}",
        )
    _check_output(op, scalar_tensor(element), Kind.INTEGER | Kind.FLOAT)


@stablehlo.op("rng")
class Rng(Derived):
    """New random numbers each time: uniform from `a` up to `b`, or normal with mean `a` and deviation `b`."""

    a: Operand[TensorType]
    b: Operand[TensorType]
    shape: Operand[TensorType]
    distribution: Attr[Distribution] = attribute(key="rng_distribution")
    result: Result[TensorType]
    syntax = "$a, $b, $shape, distribution = $distribution : functional-type"

    def verify(self) -> None:
        type_ = self.result.type
        check_element(self, type_.element)
        check_types(self, [self.a, self.b], [scalar_tensor(type_.element)] * 2, "the two parameters")
        check_index_vector(self, "shape", type_.rank)
        is_normal = self.distribution is Distribution.NORMAL
        _check_output(self, type_, Kind.FLOAT if is_normal else Kind.BITS | Kind.FLOAT)


def _check_output(op: Op, type_: TensorType, kinds: Kind) -> None:
    if Kind.of(type_.element) not in kinds:
        raise op.error(f"{op.name} gives {kinds} here, not {type_.element}")
    if not type_.is_static:
        raise op.error(f"the result of {op.name} must have a static shape, not {type_}")


class ProcessId(TensorOp, Derived):
    result: Result[TensorType]
    syntax = "attr-dict : type($result)"

    def infer_type(self) -> TensorType:
        return scalar_tensor(IntegerType(32, "u"))


@stablehlo.op("replica_id")
class ReplicaId(ProcessId):
    """The number of this replica. There is only one, so it is 0."""


@stablehlo.op("partition_id")
class PartitionId(ProcessId):
    """The number of this partition. There is only one, so it is 0."""
