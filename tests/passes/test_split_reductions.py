"""Long reductions are cut into chunks, with the same results whatever is left over."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import linalg
from irexplorer.passes.dispatch_creation.split_reductions import split_reductions

TARGETS = ["cpu", pytest.param("vulkan", marks=pytest.mark.vulkan)]


def weighted_sum(shape, kept, combine="arith.addi %out, %term"):
    """Each term depends on all its indices, so it tells if a chunk takes itself for another."""
    loops, whole = [f"d{axis}" for axis in range(len(shape))], "x".join(map(str, [*shape, "i32"]))
    result = "x".join(map(str, [*(shape[axis] for axis in kept), "i32"]))
    weights = "\n".join(
        f"%i{axis} = linalg.index {axis} : index  %n{axis} = arith.index_cast %i{axis} : index to i32\n"
        f"%w{axis + 1} = arith.xori %w{axis}, %n{axis} : i32"
        for axis in range(len(shape))
    )
    maps = [
        f"affine_map<({', '.join(loops)}) -> ({', '.join(each)})>"
        for each in (loops, [loops[a] for a in kept])
    ]
    kinds = ['"parallel"' if axis in kept else '"reduction"' for axis in range(len(shape))]
    return f"""func.func @f(%x: tensor<{whole}>, %start: tensor<{result}>) -> tensor<{result}> {{
      %y = linalg.generic {{indexing_maps = [{", ".join(maps)}], iterator_types = [{", ".join(kinds)}]}}
          ins(%x : tensor<{whole}>) outs(%start : tensor<{result}>) {{
      ^bb0(%w0: i32, %out: i32):
        {weights}
        %term = arith.muli %w{len(shape)}, %w0 : i32
        %next = {combine} : i32
        linalg.yield %next : i32
      }} -> tensor<{result}>
      return %y : tensor<{result}>
    }}"""


def loop_nests_after(text):
    module = ir.parse(text)
    split_reductions(module)
    ir.verify(module)
    return len(module.walk(linalg.Generic))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("shape", "kept", "nests"),
    [((140009,), (), 3), ((3, 131072), (0,), 2), ((4099, 67), (1,), 3), ((5, 7, 5000), (), 2)],
)
def test_chunks_and_tail_cover_each_element_once(shape, kept, nests, target):
    text, generator = weighted_sum(shape, kept), np.random.default_rng(0)
    assert loop_nests_after(text) == nests
    x = generator.integers(-99, 99, shape, np.int32)
    start = generator.integers(-99, 99, [shape[axis] for axis in kept], np.int32)
    terms = (np.bitwise_xor.reduce(np.indices(shape, np.int32)) ^ x) * x
    wanted = terms.sum(tuple(set(range(len(shape))) - set(kept)), np.int32) + start
    np.testing.assert_array_equal(ix.compile(text, target=target)(x, start), wanted)


def test_a_short_axis_that_was_cast_to_dynamic_is_left_whole():
    cast = "{\n%x = tensor.cast %short : tensor<4xi32> to tensor<?xi32>\n"
    text = weighted_sum(("?",), ()).replace("%x: tensor<?", "%short: tensor<4").replace("{\n", cast, 1)
    assert loop_nests_after(text) == 1
    assert ix.compile(text)(np.int32([5, 5, 5, 5]), np.int32(1)) == 1 + 5 * (5 + 4 + 7 + 6)


@pytest.mark.parametrize(
    "text",
    [
        weighted_sum((1000,), ()),
        weighted_sum((64, 200000), (0,)),
        weighted_sum(("?", 200000), (0,)),
        weighted_sum((200000,), (), "arith.subi %term, %out"),
    ],
    ids=["short", "many rows", "dynamic rows", "ordered"],
)
def test_what_is_left_whole(text):
    assert loop_nests_after(text) == 1


@pytest.mark.parametrize("target", TARGETS)
def test_deep_product_with_an_epilogue_and_a_maximum_of_negatives(target):
    def f(a, b):
        return np.maximum(a @ b, 0), (-1 - np.abs(a)).max()

    a, b = np.random.default_rng(0).integers(-3, 4, (2, 24, 10007)).astype(np.float32)
    b = b.T.copy()
    for got, wanted in zip(ix.compile(f, a, b, target=target)(a, b), f(a, b), strict=True):
        np.testing.assert_array_equal(got, wanted)


def test_a_long_sum_keeps_its_digits():
    x = np.full(1 << 22, 0.1, np.float32)
    assert np.asarray(ix.compile(np.sum, x)(x)) == pytest.approx(x.sum(dtype=np.float64), rel=2e-5)
