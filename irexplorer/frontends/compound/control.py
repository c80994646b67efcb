"""Branches and loops. Their bodies are Python functions, which are called once and may use outer values."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence

from irexplorer import ir
from irexplorer.dialects import stablehlo, tensor
from irexplorer.errors import Error
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.ir import DYNAMIC, Block, TensorType, Value


def branch(
    build: FunctionBuilder,
    condition: Value,
    if_true: Callable[[], Sequence[Value]],
    if_false: Callable[[], Sequence[Value]],
) -> list[Value]:
    """The condition has one element. A size in which the two sides differ becomes a `?`."""
    condition, location = _truth(build, condition), build.location
    blocks, results, shapes = [Block(), Block()], [], []
    for block, side in zip(blocks, (if_true, if_false), strict=True):
        with build.region(block):
            results.append(list(side()))
            shapes.append([build.shape(each) for each in results[-1]])
    build.location = location
    _check_alike(results[0], results[1], what="the two sides of a branch")
    types = [_type_of_both(first.type, second.type) for first, second in zip(*results, strict=True)]
    for block, values in zip(blocks, results, strict=True):
        with build.region(block):
            build.add(stablehlo.Return(_as_types(build, values, types)))
    op = build.add(stablehlo.If(condition, *blocks, outputs=types))
    for result, *sides in zip(op.results, *shapes, strict=True):
        columns = zip(*sides, build.shape(result), strict=True)
        build.declare(result, [first if first == second else own for first, second, own in columns])
    return list(op.results)


def loop(
    build: FunctionBuilder,
    initial: Sequence[Value],
    condition: Callable[..., Value],
    body: Callable[..., Sequence[Value]],
    varying: Mapping[int, Collection[int]] | None = None,
) -> list[Value]:
    """Each carried value keeps its shape, but for the axes that `varying` lists under its position."""
    loose, location = [(varying or {}).get(position, ()) for position in range(len(initial))], build.location
    types = [
        x.type.with_shape(DYNAMIC if axis in axes else size for axis, size in enumerate(x.type.shape))
        for x, axes in zip(initial, loose, strict=True)
    ]

    def declared(values: Sequence[Value]) -> list[Value]:
        for x, first, axes in zip(values, initial, loose, strict=True):
            build.declare(x, [build.shape(x if axis in axes else first)[axis] for axis in range(x.type.rank)])
        return list(values)

    test, trip = Block(types), Block(types)
    with build.region(test):
        build.add(stablehlo.Return([_truth(build, condition(*declared(test.arguments)))]))
    with build.region(trip):
        following = body(*declared(trip.arguments))
        build.location = location
        _check_alike(initial, following, what="what a loop starts with and what its body gives")
        for first, last, axes in zip(initial, following, loose, strict=True):
            for axis in stablehlo.other_axes(first.type.rank, list(axes)):
                what = "the sizes of a loop's value before and after a trip"
                build.same_size(build.shape(first)[axis], build.shape(last)[axis], what)
        build.add(stablehlo.Return(_as_types(build, following, types)))
    return declared(build.add(stablehlo.While(_as_types(build, initial, types), test, trip)).results)


def _truth(build: FunctionBuilder, condition: Value) -> Value:
    return build.cast(build.reshape(condition, ()), ir.i1)


def _check_alike(first: Sequence[Value], second: Sequence[Value], what: str) -> None:
    if [(x.type.rank, x.type.element) for x in first] != [(x.type.rank, x.type.element) for x in second]:
        found = " against ".join(f"({', '.join(str(x.type) for x in each)})" for each in (first, second))
        raise Error(
            f"{what} do not agree: {found}",
            remedy="give both as many tensors, with the same ranks and element types",
        )


def _type_of_both(first: TensorType, second: TensorType) -> TensorType:
    return first.with_shape(a if a == b else DYNAMIC for a, b in zip(first.shape, second.shape, strict=True))


def _as_types(build: FunctionBuilder, values: Sequence[Value], types: Sequence[TensorType]) -> list[Value]:
    pairs = zip(values, types, strict=True)
    return [x if x.type is type_ else build.add(tensor.Cast(x, type_)).result for x, type_ in pairs]
