"""Structured ops on whole arrays agree with the loops that they stand for."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irexplorer.dialects  # noqa: F401
from irexplorer import interpreter, ir
from irexplorer.interpreter import loop_nest

ELEMENTS = {"int32": "i32", "float32": "f32", "bool": "i1", "bfloat16": "bf16"}


def generic(maps, body, *operands, reducing=()):
    """Run a generic with dynamic shapes. Its body sees `%a`, `%b`, ... and yields `%r`."""
    elements = [ELEMENTS[each.dtype.name] for each in operands]
    types = [f"tensor<{'?x' * each.ndim}{element}>" for each, element in zip(operands, elements, strict=True)]
    loops, *indices = maps
    kinds = ", ".join('"reduction"' if loop in reducing else '"parallel"' for loop in loops)
    spelled = ", ".join(f"affine_map<({', '.join(loops)}) -> ({index})>" for index in indices)
    names = [f"%t{position}" for position in range(len(operands))]
    module = ir.parse(f"""
        func.func @main({", ".join(map("{}: {}".format, names, types))}) -> {types[-1]} {{
          %y = linalg.generic {{indexing_maps = [{spelled}], iterator_types = [{kinds}]}}
              ins({", ".join(names[:-1])} : {", ".join(types[:-1])}) outs({names[-1]} : {types[-1]}) {{
            ^body({", ".join(map("%{}: {}".format, "abcd", elements))}):
              {body}
              linalg.yield %r : {elements[-1]}
          }} -> {types[-1]}
          return %y : {types[-1]}
        }}""")
    ir.verify(module)
    return interpreter.run(module, *operands)


BODIES = {
    "%p = arith.muli %a, %b : i32  %r = arith.addi %c, %p : i32": lambda a, b, c, i: c + a * b,
    "%p = arith.subi %a, %b : i32  %r = arith.maxsi %p, %c : i32": lambda a, b, c, i: max(a - b, c),
    "%r = arith.addi %c, %a : i32": lambda a, b, c, i: c + a,
    "%r = arith.subi %a, %c : i32": lambda a, b, c, i: a - c,
    "%r = arith.addi %a, %b : i32": lambda a, b, c, i: a + b,
    """%i = linalg.index 0 : index  %n = arith.index_cast %i : index to i32
       %r = arith.addi %c, %n : i32""": lambda a, b, c, i: c + i,
    """%i = linalg.index 0 : index  %n = arith.index_cast %i : index to i32
       %less = arith.cmpi slt, %a, %b : i32
       %r = scf.if %less -> i32 { scf.yield %n : i32 }
            else { %s = arith.subi %a, %c : i32  scf.yield %s : i32 }
    """: lambda a, b, c, i: i if a < b else a - c,
}
AXES = st.lists(st.sampled_from(["i", "j", "k", "0", "i + j", "k floordiv 2", "2 * k + i"]), max_size=3)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    st.permutations("ijk"),
    AXES,
    AXES,
    st.lists(st.integers(0, 4), min_size=3, max_size=3),
    st.sampled_from(list(BODIES)),
    st.sampled_from([1, 6, 1000]),
)
def test_a_generic_is_its_loops(first, second, third, extents, body, budget):
    points = [dict(zip("ijk", point, strict=True)) for point in itertools.product(*map(range, extents))]
    indices = [first, second, third]
    sizes = dict(zip("ijk", extents, strict=True))
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-9, 9, [sizes.get(axis, 10) for axis in each], np.int32) for each in indices)
    wanted = np.array(c)
    for point in points:
        at = [tuple(eval(axis.replace("floordiv", "//"), {}, point) for axis in each) for each in indices]
        wanted[at[2]] = BODIES[body](a[at[0]], b[at[1]], wanted[at[2]], point["i"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop_nest, "ELEMENT_BUDGET", budget)
        got = generic(["ijk", *map(", ".join, indices)], body, a, b, c, reducing=set("ijk") - set(third))
    np.testing.assert_array_equal(got, wanted)


def test_a_contraction_never_holds_its_iteration_space():
    a, b = np.ones((1500, 1500), np.float32), np.full((1500, 1500), 2, np.float32)
    body = "%p = arith.mulf %a, %b : f32  %r = arith.addf %p, %c : f32"
    assert (generic(["ijk", "i, k", "k, j", "i, j"], body, a, b, a, reducing="k") == 3001).all()


@pytest.mark.parametrize(
    ("combiner", "terms", "start", "wanted"),
    [
        ("maximumf", np.float32([1, np.nan, 3]), 0, np.nan),
        ("maximumf", np.float32([-0.0, 0.0, -0.0]), -np.inf, 0.0),
        ("minimumf", np.float32([0.0, 0.0, -0.0]), np.inf, -0.0),
        ("addf", np.float32([-0.0, -0.0]), -0.0, -0.0),
        ("addf", np.ones(1001, ml_dtypes.bfloat16), 0, 1000),
        ("maxui", np.int32([1, -5, 3]), 0, -5),
        ("addi", np.int32([2**31 - 1, 1]), 0, -(2**31)),
        ("addi", np.array([True, True, True, True]), False, False),
        ("maxui", np.array([False, True, False]), False, True),
    ],
)
def test_combiners_keep_their_edge_cases(combiner, terms, start, wanted):
    body = f"%r = arith.{combiner} %b, %a : {ELEMENTS[terms.dtype.name]}"
    got = generic(["i", "i", ""], body, terms, np.array(start, terms.dtype), reducing="i")
    assert repr(got) == repr(np.array(wanted, terms.dtype))


def test_operands_must_agree_at_run_time():
    with pytest.raises(ir.Diagnostic, match=r"(?s)how often loop d0 runs.*\(3,\), \(4,\)"):
        generic(["i", "i", "i"], "%r = arith.addi %a, %b : i32", np.ones(3, np.int32), np.ones(4, np.int32))


def test_a_map_must_stay_in_bounds():
    with pytest.raises(ir.Diagnostic, match="index -1 of axis 0, which is out of bounds"):
        generic(["i", "i - 1", "i"], "%r = arith.addi %a, %b : i32", *[np.ones(3, np.int32)] * 2)
