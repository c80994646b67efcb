"""Replace each small structured op by one run of its body on vectors.

    generic over 6x16x1 { c + a * b }    ==>    %a = transfer_read A : vector<6x16>    (a column, repeated)
                                                %b = transfer_read B : vector<6x16>    (a row, repeated)
                                                transfer_write (%c + %a * %b), C

The vector has one axis for each loop of more than one trip, and each indexing map becomes the permutation
map of a read. A value that is the same in every lane stays a scalar; with no such loops, all of them do.
Runs after: tiling, which has made every loop short and its trip count static.
"""

import math
from functools import cache, partial

import numpy as np

from irexplorer.analysis.loop_nests import can_vectorize, combiner, consecutive_axis, varying_values
from irexplorer.dialects import arith, func, linalg, tensor, vector
from irexplorer.dialects.slices import Slice
from irexplorer.ir import AffineExpr, AffineMap, Builder, Op, TensorType, Value, VectorType, clone, index
from irexplorer.ir.affine import Compound, dim
from irexplorer.rewrite import Declined, Outcome, Reason, active_journal, apply_rules, op_pass, rule

_MOST_ELEMENTS = 4096
_ONE_ELEMENT = Declined("its tile is a single element")


@op_pass("iree-codegen-generic-vectorization", func.Func)
def vectorize(function: func.Func) -> None:
    apply_rules(function, [vectorize_tile])


@rule
def vectorize_tile(op: linalg.Structured, build: Builder) -> Outcome:
    """Run every iteration of this tile at once, as the rows and lanes of vectors."""
    extents = op.extents
    written = [loop for result in op.output_maps[0].results for loop in result.dims]
    # A loop that appears twice, as in `(n floordiv 16, k, n mod 16)`, moves along the later axis.
    order = [*reversed(dict.fromkeys(reversed(written))), *op.reduction_loops]
    loops = [loop for loop in order if extents[loop] != 1]
    reduced = [loop for loop in loops if loop in op.reduction_loops]
    if (
        min(extents, default=1) < 1
        or math.prod(extents) > _MOST_ELEMENTS
        or len(reduced) > 1
        or (loops and not can_vectorize(op, loops))
    ):
        raise op.error(
            "this tile cannot be turned into vectors",
            cause="it is too large, its size is not static, or its iterations depend on each other",
            remedy="give its lowering_config smaller vector tiles",
        )
    vectorizer = _Vectorizer(op, build, loops)
    if active_journal():
        shape = "x".join(map(str, vectorizer.shape))
        reason = Reason("its tile runs as vectors, {} elements at once", shape) if loops else _ONE_ELEMENT
        reason.answer("vectorised", vectorize_tile, op)
    return vectorizer.results(reduces=bool(reduced))


class _Vectorizer:
    def __init__(self, op: linalg.Structured, build: Builder, loops: list[int]) -> None:
        self.op, self.build, self.loops = op, build, loops
        self.extents = op.extents
        self.shape = tuple(self.extents[loop] for loop in loops)
        self.varying = varying_values(op, loops)
        self.new: dict[Value, Value] = {}
        self._index = cache(partial(arith.constant, build))

    def results(self, reduces: bool) -> list[Value]:
        op, body = self.op, self.op.scalar_body
        kept = self.loops[:-1] if reduces else self.loops
        for position, (argument, operand, map_) in enumerate(
            zip(body.arguments, op.operands, op.maps, strict=True)
        ):
            if argument.users:
                self.new[argument] = self._read(
                    operand, map_, self.loops if position < len(op.inputs) else kept
                )
        combine = combiner(op) if reduces else None
        for inner in body.ops[:-1]:
            if inner is combine:
                self.new[inner.result] = self._reduce(inner, body.arguments[-1])
            else:
                self._translate(inner)
        yielded = [self.new.get(value, value) for value in body.terminator.operands]
        return [self._write(*each, kept) for each in zip(yielded, op.outputs, op.output_maps, strict=True)]

    def _spread(self, value: Value, shape: tuple[int, ...]) -> Value:
        is_vector = isinstance(value.type, VectorType)
        return value if is_vector else self.build(vector.Broadcast(value, VectorType(shape, value.type)))

    def _translate(self, inner: Op) -> None:
        build = self.build
        if not self.varying.intersection(inner.results):
            copy = build.clone(inner, self.new)
            for index_op in copy.walk(linalg.LoopIndex):
                zero = arith.constant(Builder.before(index_op), 0)
                index_op.replace_with([zero])
                if index_op is copy:
                    self.new[inner.result] = zero
        elif isinstance(inner, linalg.LoopIndex):
            steps = np.indices(self.shape)[self.loops.index(inner.dim)]
            self.new[inner.result] = arith.constant(build, steps, VectorType(self.shape, index))
        elif isinstance(inner, tensor.Extract):
            axis = consecutive_axis(inner, self.varying)
            assert axis is not None
            along = AffineMap.selecting(len(inner.indices), [axis])
            self.new[inner.result] = vector.read(
                build, inner.source, [*map(self._in_first_lane, inner.indices)], along, self.shape
            )
        else:
            operands = {
                value: self._spread(self.new.get(value, value), self.shape) for value in inner.operands
            }
            # It derives from the scalar op alone, so that each of the fused ops can be followed by itself.
            widened = clone(inner, operands, [VectorType(self.shape, inner.result.type)])
            self.new[inner.result] = Builder(build.block, build.anchor)(widened)

    def _in_first_lane(self, value: Value) -> Value:
        if value not in self.varying:
            return self.new.get(value, value)
        if isinstance(value.owner, arith.AddI):
            return self.build(arith.AddI(*map(self._in_first_lane, value.owner.operands)))
        return arith.constant(self.build, 0)

    def _reduce(self, combine: Op, accumulator: Value) -> Value:
        (value,) = (operand for operand in combine.operands if operand is not accumulator)
        source, kind = self._spread(self.new.get(value, value), self.shape), vector.COMBINERS[type(combine)]  # type: ignore[index]
        return self.build(vector.MultiReduction(kind, source, self.new[accumulator], [len(self.shape) - 1]))

    def _within_tile(self, expression: AffineExpr) -> AffineExpr:
        """An index as a sum of loops.

        A tile never crosses from one panel to the next, so divisions drop out.
        """
        expression = expression.substitute(
            [0 if extent == 1 else dim(loop) for loop, extent in enumerate(self.extents)]
        )
        for atom, coefficient in expression.terms:
            if isinstance(atom, Compound):
                if atom.lhs.bounds([(0, extent - 1) for extent in self.extents])[1] >= atom.rhs.constant:
                    raise self.op.error("a vector tile must not be wider than the panels that it reads")
                expression += (atom.lhs * (atom.operator == "mod") - AffineExpr(((atom, 1),))) * coefficient
        return expression

    def _layout(self, map_: AffineMap, loops: list[int]) -> tuple[list[AffineExpr], AffineMap]:
        """An operand's indices, and the map from its axes to those of a vector over `loops`."""
        indices = [self._within_tile(result) for result in map_.results]
        axes = {loop: dim(axis) for axis, each in enumerate(indices) for loop in each.dims}
        return indices, AffineMap.of(len(indices), (axes.get(loop, 0) for loop in loops))

    def _read(self, operand: Value, map_: AffineMap, loops: list[int]) -> Value:
        if not isinstance(operand.type, TensorType):
            return operand
        build, (indices, permutation) = self.build, self._layout(map_, loops)
        starts, strides = (
            [each.constant for each in indices],
            [each.terms[0][1] if each.terms else 1 for each in indices],
        )
        if max(strides, default=1) > 1:
            sizes = [math.prod(self.extents[loop] for loop in each.dims) for each in indices]
            operand, starts = (
                tensor.extract_slice(build, operand, Slice.of(starts, sizes, strides)),
                [0] * len(starts),
            )
        at = [self._index(start) for start in starts]
        if not permutation.dims:
            return build(tensor.Extract(operand, at))
        return vector.read(build, operand, at, permutation, [self.extents[loop] for loop in loops])

    def _write(self, value: Value, output: Value, map_: AffineMap, loops: list[int]) -> Value:
        indices, permutation = self._layout(map_, loops)
        at = [self._index(each.constant) for each in indices]
        if not loops:
            return self.build(tensor.Insert(value, output, at))
        value = self._spread(value, tuple(self.extents[loop] for loop in loops))
        return vector.write(self.build, value, output, at, permutation).result
