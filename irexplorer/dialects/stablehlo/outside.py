"""What reaches outside the program: the custom calls that we can compute ourselves, and what we refuse."""

from __future__ import annotations

import enum
import re
from collections.abc import Mapping
from typing import Any

from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.dialects.stablehlo.base import Kind, Shape, scalar_tensor, stablehlo
from irexplorer.dialects.stablehlo.derived import Derived, Transposition, check_matrices
from irexplorer.dialects.stablehlo.random import Algorithm, check_generator
from irexplorer.ir import (
    DYNAMIC,
    Attr,
    DenseElements,
    Diagnostic,
    FunctionType,
    IntegerAttr,
    Operands,
    Results,
    SymbolRef,
    Symbols,
    TensorType,
    Value,
    attribute,
    check_types,
    i1,
    i32,
    i64,
)
from irexplorer.ir.dialect import dialect_of
from irexplorer.ir.types import format_types, leaves, shapes_may_agree

stablehlo.refuse(
    "all_gather all_reduce all_to_all reduce_scatter "
    "collective_broadcast collective_permute async_start async_done",
    cause="it exchanges data between processes, and irexplorer runs one",
    remedy="export the program for one device, without pmap or shard_map",
)
stablehlo.refuse(
    "infeed outfeed send recv",
    cause="it talks to the host while the program runs",
    remedy="pass the data as arguments and results",
)
stablehlo.refuse(
    "uniform_quantize uniform_dequantize",
    cause="quantised types are not supported",
    remedy="write them out as integers with `stablehlo-opt --stablehlo-legalize-quant-to-math`",
)


class Routine(enum.Enum):
    """What a custom call computes, with the names that JAX, XLA and LAPACK have for it."""

    ASSERTION = "shape_assertion"
    ANNOTATION = (
        "Sharding|LayoutConstraint|annotate_device_placement|MoveTo(Host|Device)|xla.sdy.FuncResultSharding"
    )
    ALLOCATION = "AllocateBuffer"
    FUNCTION = "mhlo.(erf|tan|a(sin|cos|tan)h?|sinh|cosh)"
    TOP_K = "mhlo.topk"
    APPROXIMATE_TOP_K = "ApproxTopK"
    DYNAMIC_TOP_K = "stablehlo.dynamic_top_k"
    DYNAMIC_APPROXIMATE_TOP_K = "stablehlo.dynamic_approx_top_k"
    DYNAMIC_WINDOW = "stablehlo.dynamic_reduce_window"
    DYNAMIC_BITS = "stablehlo.dynamic_rng_bit_generator"
    CHOLESKY = "lapack_[sdcz]potrf_ffi"
    TRIANGULAR_SOLVE = "lapack_[sdcz]trsm_ffi"
    LU = "LuDecomposition|lapack_[sdcz]getrf_ffi"
    QR = "Qr|lapack_[sdcz]geqrf_ffi"
    REFLECTIONS = "ProductOfElementaryHouseholderReflectors|lapack_([sd]or|[cz]un)gqr_ffi"


@stablehlo.op("custom_call")
class CustomCall(Derived):
    """Call into another library. We compute a few well-known routines ourselves, and refuse the rest."""

    target: Attr[str] = attribute(key="call_target_name")
    inputs: Operands
    outputs: Results
    syntax = "symbol($target)($inputs) : functional-type"

    @property
    def is_known(self) -> bool:
        """Whether it names a routine that we compute."""
        return any(re.fullmatch(each.value, self.target) for each in Routine)

    def routine(self) -> Routine:
        """What it computes. Any other call is refused, and so is one whose types do not fit."""
        found = next((each for each in Routine if re.fullmatch(each.value, self.target)), None)
        if found is None:
            raise self.error(
                f"the custom call @{self.target} is not supported",
                cause="it names code in another library, and irexplorer compiles everything that it runs",
                remedy="write the computation with StableHLO's own ops",
            )
        if found is not Routine.ASSERTION:
            self._check_signature(found)
        return found

    def shape_assertion(self) -> tuple[Value, str, list[Value]]:
        """The condition that must hold, what to say if not, and the sizes for the holes `{0}`, `{1}`, ..."""
        check_types(
            self, [*self.inputs[:1], *self.outputs], [scalar_tensor(i1)], "a shape assertion's values"
        )
        condition, *sizes = self.inputs
        if any(each.type not in map(scalar_tensor, (i32, i64)) for each in sizes):
            raise self.error("the message of a shape assertion can quote only a tensor<i32> or tensor<i64>")
        message = str(self.attributes.get("error_message", "a shape assertion failed"))
        return condition, message.partition(" Please see http")[0], sizes

    @property
    def arguments(self) -> list[Value]:
        """The operands, less those by which JAX states the shapes of dynamic results. Those follow anyway."""
        shapes = self.attributes.get("indices_of_shape_operands")
        left_out = shapes.array.ravel().tolist() if isinstance(shapes, DenseElements) else []
        return [each for position, each in enumerate(self.inputs) if position not in left_out]

    @property
    def output_types(self) -> list[Any]:
        return leaves(self.result_types)

    @property
    def function(self) -> Any:
        """The op of CHLO that a `FUNCTION` stands for."""
        chlo = dialect_of("chlo")
        assert chlo is not None
        return chlo.ops[self.target.replace("mhlo", "chlo")]

    def option(self, name: str) -> int:
        for key in ("mhlo.backend_config", "backend_config", "mhlo.attributes"):
            options = self.attributes.get(key)
            if isinstance(options, Mapping) and isinstance(value := options.get(name), int | IntegerAttr):
                return value.value if isinstance(value, IntegerAttr) else value
        raise self.error(f"the custom call @{self.target} lacks its option '{name}'")

    @property
    def is_lower(self) -> bool:
        """LAPACK's options are letters."""
        return self.option("uplo") == ord("L")

    @property
    def solve_options(self) -> tuple[bool, bool, bool, Transposition]:
        """The attributes of `triangular_solve`, in their order."""
        turns = {ord("T"): Transposition.TRANSPOSE, ord("C"): Transposition.ADJOINT}
        turn = turns.get(self.option("trans_x"), Transposition.NO_TRANSPOSE)
        return self.option("side") == ord("L"), self.is_lower, self.option("diag") == ord("U"), turn

    @property
    def comparator(self) -> FunctionLike:
        """The function by which an `APPROXIMATE_TOP_K` orders its entries."""
        pairs = tuple(scalar_tensor(each.element) for each in self.output_types for _ in range(2))
        return self._called(FunctionType(pairs, (scalar_tensor(i1),)), "compares two entries")

    @property
    def reducer(self) -> FunctionLike:
        """The function by which a `DYNAMIC_WINDOW` combines its entries."""
        entry = tuple(scalar_tensor(each.element) for each in self.output_types)
        return self._called(FunctionType(entry * 2, entry), "combines two entries")

    @property
    def algorithm(self) -> Algorithm:
        """The generator of `DYNAMIC_BITS`."""
        named = getattr(self.attributes.get("rng_algorithm"), "text", None)
        if found := [each for each in Algorithm if each.format_generic() == named]:
            return found[0]
        raise self.error(f"the custom call @{self.target} lacks its rng_algorithm")

    def _called(self, type_: FunctionType, purpose: str) -> FunctionLike:
        match self.attributes.get("called_computations"):
            case (SymbolRef() as name,):
                found = Symbols().require(self, name, FunctionLike, "function")
                if found.function_type is type_ and len(found.body.blocks) == 1:
                    return found
        raise self.error(f"@{self.target} needs a function that {purpose} in called_computations")

    def _check_signature(self, routine: Routine) -> None:
        given, stated = [each.type for each in self.arguments], self.output_types
        are_tensors = all(isinstance(each, TensorType) for each in given + stated)
        wanted = self._expected_types(routine, given, stated) if are_tensors and stated else None
        if wanted is None or len(wanted) != len(stated) or not all(map(_may_agree, wanted, stated)):
            raise self._misfit()

    def _misfit(self) -> Diagnostic:
        given = format_types(each.type for each in self.inputs)
        return self.error(f"@{self.target} cannot make ({format_types(self.output_types)}) from ({given})")

    def _expected_types(self, routine: Routine, given: list[Any], stated: list[Any]) -> list[Any] | None:
        match routine, given:
            case Routine.ANNOTATION, _:
                return given
            case Routine.ALLOCATION, [] if stated[0].is_static:
                return stated[:1]
            case Routine.FUNCTION, [x] if Kind.of(x.element) in self.function.accepts:
                return given
            case Routine.TOP_K, [x] if self.option("largest"):
                return _shortened([x, x.with_element(i32)], x.rank - 1, self.option("k"))
            case Routine.APPROXIMATE_TOP_K, _ if len(given) == 2 * len(stated):
                # Unaggregated, it may give more than it was asked for.
                axis = self.option("reduction_dim")
                count = stated[0].shape[axis] if 0 <= axis < stated[0].rank else DYNAMIC
                return _shortened(given[: len(stated)], axis, count)
            case Routine.DYNAMIC_TOP_K, [x, k] if _holds_sizes(k) and Kind.of(x.element) is not Kind.COMPLEX:
                return _with_open_axis([x, x.with_element(i32)], x.rank - 1)
            case Routine.DYNAMIC_APPROXIMATE_TOP_K, [*data, k] if len(data) == 2 * len(
                stated
            ) and _holds_sizes(k):
                return _with_open_axis(data[: len(stated)], self.option("reduction_dim"))
            case Routine.DYNAMIC_WINDOW, [first, *_] if len(given) == 2 * len(stated) + 5:
                return _window_types(first.rank, given[: len(stated)], given[len(stated) : -5], given[-5:])
            case Routine.DYNAMIC_BITS, [state, shape] if _holds_sizes(shape, (stated[-1].rank,)):
                check_generator(self, self.algorithm, state, stated[-1].element)
                return [state, stated[-1]]
            case (
                (Routine.CHOLESKY | Routine.TRIANGULAR_SOLVE | Routine.LU | Routine.QR | Routine.REFLECTIONS),
                [_, *_],
            ):
                check_matrices(
                    self, self.inputs[0], square=routine in (Routine.CHOLESKY, Routine.TRIANGULAR_SOLVE)
                )
                return self._matrix_types(routine, *given)
        return None

    def _matrix_types(self, routine: Routine, a: TensorType, *rest: TensorType) -> list[Any] | None:
        *batch, rows, columns = a.shape
        steps, status = a.with_shape([*batch, min(rows, columns)]), TensorType(tuple(batch), i32)
        match routine, rest:
            case Routine.CHOLESKY, []:
                return [a, status]
            case Routine.LU, []:
                order = TensorType((*batch, rows), i32)
                return [a, steps.with_element(i32), order if self.target == "LuDecomposition" else status]
            case Routine.QR, []:
                return [a, steps]
            case Routine.REFLECTIONS, [scales] if _may_agree(scales, a.with_shape([*batch, DYNAMIC])):
                return [a] if DYNAMIC in steps.shape[-1:] or scales.shape[-1] <= steps.shape[-1] else None
            case Routine.TRIANGULAR_SOLVE, [b]:
                sides: Shape = (rows, DYNAMIC) if self.solve_options[0] else (DYNAMIC, rows)
                return [b] if _may_agree(b, a.with_shape([*batch, *sides])) else None
        return None


def _may_agree(first: TensorType, second: TensorType) -> bool:
    return first.element is second.element and shapes_may_agree(first.shape, second.shape)


def _holds_sizes(type_: TensorType, shape: Shape = ()) -> bool:
    return type_.shape == shape and Kind.of(type_.element) in Kind.INTEGER


def _with_open_axis(types: list[TensorType], axis: int) -> list[TensorType] | None:
    shape = types[0].shape
    if not 0 <= axis < len(shape) or not all(shapes_may_agree(each.shape, shape) for each in types):
        return None
    return [each.with_shape([*shape[:axis], DYNAMIC, *shape[axis + 1 :]]) for each in types]


def _window_types(
    rank: int, inputs: list[TensorType], initial: list[TensorType], amounts: list[TensorType]
) -> list[TensorType] | None:
    """The amounts are the window's sizes, strides, base dilations, own dilations and padding."""
    fits = rank > 0 and all(map(_holds_sizes, amounts, [*[(rank,)] * 4, (rank, 2)]))
    fits &= all(
        x.rank == rank and y is scalar_tensor(x.element) for x, y in zip(inputs, initial, strict=True)
    )
    return [each.with_shape([DYNAMIC] * rank) for each in inputs] if fits else None


def _shortened(types: list[TensorType], axis: int, count: int) -> list[TensorType] | None:
    """The types with only `count` elements along an axis, if they share a shape that has so many."""
    shape = types[0].shape
    if any(each.shape != shape for each in types) or count < 0 or not 0 <= axis < len(shape):
        return None
    shorter = [each.with_shape([*shape[:axis], count, *shape[axis + 1 :]]) for each in types]
    return None if DYNAMIC != shape[axis] < count else shorter
