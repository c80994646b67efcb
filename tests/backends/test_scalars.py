"""Machine code gives what the table of scalar semantics says, at the edges of each type."""

import itertools

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import arith, scalars
from irexplorer.dialects.scalar_ops import Binary, Unary
from irexplorer.ir import FloatType, bf16, f16, f32, f64, i1, i8, i32, i64
from irexplorer.ir.dialect import dialect_of
from support.files import assert_matches


def edge_values(element):
    if isinstance(element, FloatType):
        return np.array(
            [0, -0.0, 0.5, -1, 1, 2.5, -3.5, 300, 6e4, -6e4, np.inf, -np.inf, np.nan], element.dtype
        )
    if element is i1:
        return np.array([False, True])
    limits = np.iinfo(element.dtype)
    return np.array(
        [0, 1, -1, 2, -7, 7, element.width - 1, element.width, limits.min, limits.max], element.dtype
    )


def compare(element, lines):
    """Each line is an op on %x (and %y), with `T` for their type, and the element type of its result."""
    x, y = (np.array(each) for each in zip(*itertools.product(edge_values(element), repeat=2), strict=True))
    types = [f"tensor<{len(x)}x{each}>" for each in (element, *(result for _, result in lines))]
    body = "\n".join(
        f"%{i} = {line.replace('T', types[0]).replace('R', types[i])}" for i, (line, _) in enumerate(lines, 1)
    )
    names, results = ", ".join(f"%{i + 1}" for i in range(len(lines))), ", ".join(types[1:])
    header = f"func.func @main(%x: {types[0]}, %y: {types[0]}) -> ({results})"
    text = f"{header} {{\n{body}\nreturn {names} : {results} }}"
    compiled, interpreted = (ix.compile(text, target=target)(x, y) for target in ("cpu", "interpreter"))
    for (line, _), ours, reference in zip(lines, compiled, interpreted, strict=True):
        for position, pair in enumerate(zip(np.asarray(ours), np.asarray(reference), strict=True)):
            # Which zero `maxnumf` gives is left open.
            if not ("numf" in line and x[position] == y[position] == 0):
                assert_matches(pair[0], pair[1:], f"{line} at {x[position]}, {y[position]}")


@pytest.mark.parametrize("element", [i1, i8, i64, f32, f64, bf16], ids=str)
def test_arithmetic(element):
    kinds = [dialect_of(name).ops[name] for name in scalars.SCALARS]
    kinds = [kind for kind in kinds if issubclass(kind, Unary | Binary) and isinstance(element, kind.accepts)]
    if element is i1:
        kinds = [
            arith.AddI,
            arith.SubI,
            arith.MulI,
            arith.AndI,
            arith.OrI,
            arith.XOrI,
            arith.MaxUI,
            arith.MaxSI,
        ]
    compare(element, [(f"{kind.name} %x{', %y' * issubclass(kind, Binary)} : T", element) for kind in kinds])


@pytest.mark.parametrize(("element", "name"), [(i8, "arith.cmpi"), (f32, "arith.cmpf")], ids=str)
def test_comparisons(element, name):
    compare(element, [(f"{name} {predicate}, %x, %y : T", i1) for predicate in scalars.COMPARISONS[name]])


@pytest.mark.parametrize(
    ("element", "casts"),
    [
        (
            i32,
            [
                ("extsi", i64),
                ("extui", i64),
                ("trunci", i8),
                ("trunci", i1),
                ("sitofp", bf16),
                ("uitofp", f32),
            ],
        ),
        (i1, [("extsi", i8), ("extui", i32), ("uitofp", f16)]),
        (
            f32,
            [
                ("fptosi", i8),
                ("fptoui", i8),
                ("fptosi", i64),
                ("fptoui", i64),
                ("truncf", bf16),
                ("truncf", f16),
            ],
        ),
        (bf16, [("extf", f64), ("fptosi", i32)]),
    ],
    ids=lambda value: str(value) if not isinstance(value, list) else "",
)
def test_conversions(element, casts):
    compare(element, [(f"arith.{name} %x : T to R", target) for name, target in casts])


def test_the_open_cases_have_the_stated_answers():
    x, y = np.int32([7, -(2**31), -7, 1]), np.int32([0, -1, 2, 32])
    assert scalars.SCALARS["arith.remsi"].compute(x[:1], y[2:3]) == 1
    with np.errstate(all="ignore"):
        assert scalars.SCALARS["arith.divsi"].compute(x, y).tolist() == [-1, -(2**31), -3, 0]
        assert scalars.SCALARS["arith.shli"].compute(x, y)[3] == 0
        saturated = scalars.CASTS["arith.fptosi"].compute(
            np.float32([np.nan, 1e30, -1e30, -1.9]), np.dtype("i8")
        )
    assert saturated.tolist() == [0, 2**63 - 1, -(2**63), -1]
