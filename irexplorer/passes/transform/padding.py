"""Padding: run an op on larger copies of its operands, and keep the part of the result that was asked for.

    matmul(A : ?x64, B)    ==>    %a = insert_slice A into fill(0) : 4x64
                                  copy(extract_slice(matmul(%a, B)))

Why it is correct: extra iterations of a parallel loop make elements that are thrown away. Those of a
reduction are not thrown away, so they are allowed only where the padding provably adds nothing.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from irexplorer.analysis.bounds import upper_bound
from irexplorer.analysis.loop_nests import combiner, is_gather
from irexplorer.dialects import affine, arith, linalg, tensor
from irexplorer.dialects.interfaces import Index
from irexplorer.dialects.slices import Slice
from irexplorer.errors import Error
from irexplorer.ir import Builder, MayTrap, Op, TensorType, TypedAttr, Value, element_type, is_pure
from irexplorer.ir.affine import dim
from irexplorer.ir.attributes import scalar_attr
from irexplorer.passes.codegen.tiles.tiling import rebuild

_DIVISIONS = (arith.DivSI, arith.DivUI, arith.RemSI, arith.RemUI)


def pad(
    op: linalg.Structured, multiples: Mapping[int, int], values: Sequence[TypedAttr]
) -> tuple[list[Op], list[Op], list[Op]]:
    """Round each of these loops up to a multiple. Gives the padded op, the fills and the copies back."""
    if (
        not is_pure(op)
        or is_gather(op)
        or any(MayTrap in each.traits or isinstance(each, _DIVISIONS) for each in op.walk())
    ):
        raise Error(
            "its body cannot run on made-up elements", cause="it divides integers, or fetches by index"
        )
    if any(index.as_dim is None and index.dims & multiples.keys() for m in op.maps for index in m.results):
        raise Error(
            "a loop that takes part in a compound index cannot be padded", remedy="pad before packing"
        )
    build = Builder.before(op)
    old = op.loop_sizes(build)
    new = [
        _rounded(build, size, multiples[loop]) if loop in multiples else size for loop, size in enumerate(old)
    ]
    grown = {loop for loop in multiples if new[loop] != old[loop]}
    if not grown:
        return [op], [], []
    scalars = _padding_values(op, grown, values)
    operands, fills, parts = list(op.operands), list[Op](), dict[int, Slice]()
    for position, (operand, map_) in enumerate(zip(op.operands, op.maps, strict=True)):
        if isinstance(operand.type, TensorType) and map_.dims & grown:
            own = tensor.sizes_of(build, operand)
            sizes = [n if i.as_dim is None else new[i.as_dim] for i, n in zip(map_.results, own, strict=True)]
            blank = tensor.empty(build, sizes, operand.type.element)
            filled = linalg.fill(build, build(arith.ConstantOp(scalars[position])), blank)
            parts[position] = Slice.whole(own)
            operands[position] = tensor.insert_slice(build, operand, filled, parts[position])
            fills += [filled.producer] if filled.producer else []
    padded = rebuild(build, op, operands, [(0, size) for size in new])
    results, copies = list(padded.results), list[Op]()
    for number, position in enumerate(op.destination_positions):
        if position in parts:
            wanted = tensor.extract_slice(build, results[number], parts[position])
            results[number] = linalg.copy(build, wanted, op.operands[position])
            copies += [copy] if (copy := results[number].producer) else []
    op.replace_with(results)
    return [padded], fills, copies


def _rounded(build: Builder, size: Index, multiple: int) -> Index:
    """A size that has a limit, as a tile's has, is padded to that limit, and so becomes static."""
    limit = upper_bound(size)
    return affine.apply(build, dim(0).ceildiv(multiple) * multiple, [size if limit is None else limit])


def _padding_values(op: linalg.Structured, grown: set[int], given: Sequence[TypedAttr]) -> list[TypedAttr]:
    types = [element_type(operand.type) for operand in op.operands]
    if given and [value.type for value in given] != types:
        raise Error(f"it needs one padding value for each operand, of the types {', '.join(map(str, types))}")
    values: list[TypedAttr] = list(given) or [scalar_attr(0, type_) for type_ in types]
    for loop in grown.intersection(op.reduction_loops):
        for position, needed in _harmless_values(op, loop).items():
            if given and given[position].array != needed.array:
                raise Error(
                    f"padding operand {position} with {given[position]} would change the result",
                    remedy=f"pad it with {needed}",
                )
            values[position] = needed
    return values


def _harmless_values(op: linalg.Structured, loop: int) -> dict[int, TypedAttr]:
    """What the inputs must hold, by position, for an iteration of a reduction to leave the result alone."""
    combine, arguments = combiner(op), op.scalar_body.arguments
    padded: list[Value] = [each for each, map_ in zip(arguments, op.maps, strict=True) if loop in map_.dims]
    if combine is not None:
        (term,) = (operand for operand in combine.operands if operand is not arguments[-1])
        if term in padded and (neutral := combine.neutral_attr(term.type)) is not None:
            return {term.index: neutral}
        # Both factors must be zero, since zero times infinity is not.
        factors = term.owner.operands if isinstance(term.owner, arith.MulF | arith.MulI) else ()
        if factors and set(factors) <= set(padded) and isinstance(combine, arith.AddF | arith.AddI):
            return {each.index: scalar_attr(0, each.type) for each in factors}
    raise Error(
        f"padding its reduction loop d{loop} could change the result",
        cause="only a reduction of one input, or a sum of products, has a value that adds nothing",
        remedy="pad only its parallel loops, or peel this one",
    )
