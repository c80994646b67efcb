"""The linalg, tensor and math ops that are spelt out with others, against NumPy. Each test compiles once."""

import itertools

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects.linalg.windows import Windowed
from irexplorer.ir import format_ir, parse
from irexplorer.ir.dialect import dialect_of

TARGETS = ["interpreter", "cpu"]


def type_of(array, dynamic=False):
    element = {"b": "i1", "i": f"i{8 * array.itemsize}", "f": f"f{8 * array.itemsize}"}[array.dtype.kind]
    return f"tensor<{''.join('?x' if dynamic else f'{size}x' for size in array.shape)}{element}>"


def function(name, arguments, result, body):
    parameters = ", ".join(f"%{argument}: {type_}" for argument, type_ in arguments.items())
    return f"func.func @{name}({parameters}) -> {result} {{\n%r = {body}\nreturn %r : {result}\n}}\n"


def numbers(*shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


PLAIN = numbers(5, 2, 7)
# Axis 2 in tiles of 4 and axis 0 in tiles of 3, with the outer axes in the order 1, 2, 0.
PACKED = (
    np.pad(PLAIN, [(0, 1), (0, 0), (0, 1)], constant_values=42)
    .reshape(2, 3, 2, 2, 4)
    .transpose(2, 3, 0, 4, 1)
)


def relayouts(name, tiles, dynamic):
    types = {"plain": type_of(PLAIN, dynamic), "packed": type_of(PACKED, dynamic), "t": "index", "pad": "i32"}
    plain, packed = types["plain"], types["packed"]
    tiling = f"outer_dims_perm = [1, 2, 0] inner_dims_pos = [2, 0] inner_tiles = {tiles}"
    pack = f"linalg.pack %plain padding_value(%pad : i32) {tiling} into %packed : {plain} -> {packed}"
    unpack = f"linalg.unpack %packed {tiling} into %plain : {packed} -> {plain}"
    return function(f"pack_{name}", types, packed, pack) + function(f"unpack_{name}", types, plain, unpack)


@pytest.mark.parametrize("target", TARGETS)
def test_pack_and_unpack(target):
    text = relayouts("static", "[4, 3]", False) + relayouts("dynamic", "[%t, 3]", True)
    program = ix.compile(format_ir(parse(text)), target=target)
    for name in ("static", "dynamic"):
        np.testing.assert_array_equal(program[f"pack_{name}"](PLAIN, 0 * PACKED, 4, 42), PACKED)
        np.testing.assert_array_equal(program[f"unpack_{name}"](0 * PLAIN, PACKED, 4, 42), PLAIN)
    misfits = [(PLAIN, PACKED, 5), (numbers(7, 2, 7), PACKED, 4), (numbers(5, 1, 7), PACKED, 4)]
    for call, arguments in itertools.product([program.pack_dynamic, program.unpack_dynamic], misfits):
        with pytest.raises(ix.Error, match=r"axis|size"):
            call(*arguments, 42)


def test_a_ragged_tile_needs_padding():
    body = "linalg.pack %x inner_dims_pos = [0] inner_tiles = [4] into %y : tensor<7xf32> -> tensor<2x4xf32>"
    with pytest.raises(ix.Error, match=r"(?s)has 7 elements, but its packed form holds 8.*padding_value"):
        ix.compile(function("f", {"x": "tensor<7xf32>", "y": "tensor<2x4xf32>"}, "tensor<2x4xf32>", body))


SIZES = dict(zip("nfcgmdhw", [2, 3, 2, 2, 3, 2, 3, 2], strict=True))


def sliding_case(name):
    """Operands for a convolution or a pooling with strides of 2 and dilations of 3, and NumPy's result."""
    words = name.removesuffix("_q").removesuffix("_unsigned").split("_")
    source, kernel = words[-2:] if words[0] != "conv" or len(words) > 2 else ["dhw"[-int(words[1][0]) :]] * 2
    spatial = "".join(axis for axis in source if axis in "dhw")
    x = numbers(*(9 if axis in spatial else SIZES[axis] for axis in source), dtype=np.int8)
    wide = x.view(np.uint8) if name.endswith("unsigned") else x.astype(np.int32) - 3 * name.endswith("_q")
    axes, reaches = [source.index(axis) for axis in spatial], [3 * SIZES[axis] - 2 for axis in spatial]
    windows = np.lib.stride_tricks.sliding_window_view(wide, reaches, axes)
    windows = windows[*(np.s_[:: 2 if axis in spatial else 1] for axis in source), *[np.s_[::3]] * len(axes)]
    if words[0] == "pooling":
        expected = getattr(np, kernel)(windows, tuple(range(-len(axes), 0)))
        return (
            x,
            numbers(*map(SIZES.get, spatial)),
            expected,
            {"sum": 0, "min": 999}.get(kernel, -9 * (wide.min() < 0)),
        )
    k = numbers(*map(SIZES.get, kernel), dtype=np.int8)
    slid = "".join(axis.upper() if axis in spatial else axis for axis in source)
    output = slid + "m" * ("m" in kernel) if words[0] == "depthwise" else slid.replace("c", "f")
    return x, k, np.einsum(f"{slid}{spatial},{kernel}->{output}", windows, k + 2 * name.endswith("_q")), 0


def test_every_convolution_and_pooling():
    names = [name[7:] for name, kind in dialect_of("linalg").ops.items() if issubclass(kind, Windowed)]
    assert len(names) == 47
    for name in names:
        x, k, expected, start = sliding_case(name)
        out = np.full(expected.shape, start, np.int32)
        types = {"x": type_of(x), "k": type_of(k), "out": type_of(out), "a": "i32", "b": "i32"}
        inputs = ["x", "k", "a", "b"][: 4 if name.endswith("_q") else 2]
        each = f"tensor<{x.shape.count(9)}xi64>"
        body = (
            f"linalg.{name} {{strides = dense<2> : {each}, dilations = dense<3> : {each}}} "
            f"ins(%{', %'.join(inputs)} : {', '.join(map(types.get, inputs))}) "
            f"outs(%out : {types['out']}) -> {types['out']}"
        )
        program = ix.compile(function("f", types, types["out"], body), target="interpreter")
        np.testing.assert_array_equal(program(x, k, out, 3, -2), expected, name)


PRODUCTS = {
    "mmt4d": "abcd,ebfd->aecf",
    "batch_mmt4d": "gabcd,gebfd->gaecf",
    "batch_vecmat": "ab,abc->ac",
    "batch_reduce_matmul": "abc,acd->bd",
    "matmul_transpose_a": "ab,ac->bc",
    "matmul_transpose_b": "ab,cb->ac",
    "batch_matmul_transpose_a": "gab,gac->gbc",
    "batch_matmul_transpose_b": "gab,gcb->gac",
    "quantized_matmul": "ab,bc->ac",
    "quantized_batch_matmul": "gab,gbc->gac",
    "matmul {cast = #linalg.type_fn<cast_unsigned>}": "ab,bc->ac",
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name):
    layouts = PRODUCTS[name].replace("->", ",").split(",")
    shapes = [["..abcdefg".index(axis) for axis in layout] for layout in layouts]
    x, y, out = numbers(*shapes[0], dtype=np.int8), numbers(*shapes[1], dtype=np.int8), numbers(*shapes[2])
    types = {"x": type_of(x), "y": type_of(y), "a": "i32", "b": "i32", "out": type_of(out)}
    inputs, (a, b) = ("xyab", (3, -2)) if "quantized" in name else ("xy", (0, 0))
    body = (
        f"linalg.{name} ins(%{', %'.join(inputs)} : {', '.join(map(types.get, inputs))}) "
        f"outs(%out : {types['out']}) -> {types['out']}"
    )
    wide = [(each.view(np.uint8) if "unsigned" in name else each).astype(int) for each in (x, y)]
    result = ix.compile(function("f", types, types["out"], body), target="interpreter")(x, y, a, b, out)
    np.testing.assert_array_equal(result, out + np.einsum(PRODUCTS[name], wide[0] - a, wide[1] - b))
