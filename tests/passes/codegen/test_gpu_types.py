"""A GPU with 32-bit types only gets the same bits as the interpreter, or a refusal by name."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.dialects import arith, hal
from irexplorer.dialects.scalar_ops import ScalarOp
from irexplorer.errors import Error
from irexplorer.passes.codegen.gpu.half_floats import convert_half_floats
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import Journal, run_pipeline
from support.files import as_tuple

FEATURES = ("float16", "float64", "int8", "int16", "int64", "storage8", "storage16")
TARGET = f"""#hal.device.target<"vulkan", [#hal.executable.target<"vulkan-spirv", "vulkan-spirv-fb",
    {{{", ".join(f"{feature} = false" for feature in FEATURES)}}}>]> : !hal.device"""
MOVES = (arith.Select, arith.Bitcast, arith.ExtSI, arith.ExtUI, arith.TruncI)


def for_small_gpu(text):
    return f"module attributes {{hal.device.targets = [{TARGET}]}} {{ {text} }}"


def lowered(text):
    """The module with finished kernels, which must compute in 32 bits only."""
    module = ir.parse(for_small_gpu(text))
    steps = default_pipeline("vulkan").remaining(module, through="executable-targets")
    journal = Journal(module)
    run_pipeline(module, steps, journal=journal)
    ir.verify(module)
    assert ir.format_ir(journal.module_at(len(journal.edits))) == ir.format_ir(module)
    kernels = [op for variant in module.walk(hal.ExecutableVariant) for op in variant.walk()]
    assert kernels
    for op in kernels:
        elements = {ir.element_type(value.type) for value in (*op.operands, *op.results)}
        assert ir.i64 not in elements
        if isinstance(op, ScalarOp) and not isinstance(op, MOVES):
            assert elements <= {ir.i1, ir.i32, ir.index, ir.f32}
        if isinstance(op, arith.ConstantOp) and elements == {ir.index}:
            assert np.all(op.value.array == op.value.array.astype(np.int32))
    return module


def run(module, *arguments):
    return as_tuple(interpreter.InterpretedModule(module).functions["f"](*arguments))


def check(text, *arguments):
    """The emulation runs on the device at hand, whatever more that has."""
    got = as_tuple(ix.compile(for_small_gpu(text), target="vulkan").f(*arguments))
    for position, pair in enumerate(zip(got, run(ir.parse(text), *arguments), strict=True)):
        np.testing.assert_array_equal(*pair, err_msg=f"result {position}")


def elementwise(lines, inputs, count):
    """A kernel with one result for each of `lines`, which end with their result's type, or compare."""
    outputs = ["i1" if "cmpi" in line else line.split()[-1] for line in lines]
    tensors = [", ".join(f"tensor<{count}x{each}>" for each in group) for group in (inputs, outputs)]
    names = ["%x", "%y"][: len(inputs)]
    numbered = range(len(lines))

    def listed(pattern, items=numbered):
        return ", ".join(pattern.format(each, k=k) for k, each in enumerate(items))

    return f"""func.func @f({listed(f"%in{{k}}: tensor<{count}x{{}}>", inputs)}) -> ({tensors[1]}) {{
      {" ".join(f"%e{k} = tensor.empty() : tensor<{count}x{each}>" for k, each in enumerate(outputs))}
      {listed("%t{k}")} = linalg.generic {{
        indexing_maps = [{listed("affine_map<(i) -> (i)>", inputs + outputs)}], iterator_types = ["parallel"]
      }} ins({listed("%in{k}", inputs)} : {tensors[0]}) outs({listed("%e{k}")} : {tensors[1]}) {{
      ^bb0({", ".join(map("{}: {}".format, names, inputs))}, {listed("%o{k}: {}", outputs)}):
        {" ".join(f"%r{k} = {line}" for k, line in enumerate(lines))}
        linalg.yield {listed("%r{k}")} : {", ".join(outputs)}
      }} -> ({tensors[1]})
      return {listed("%t{k}")} : {tensors[1]}
    }}"""


def hard_integers(width):
    edges = [
        0,
        1,
        2,
        7,
        width - 1,
        width,
        32,
        33,
        2**31,
        2**32 - 1,
        2**32,
        2**63 - 2**38 - 1,
        2**40 + 2**16 + 1,
    ]
    drawn = np.random.default_rng(0).integers(0, 2**63, 5).tolist()
    sizes = np.array([*edges, *drawn, 2 ** (width - 1) - 1, 2 ** (width - 1)], np.uint64)
    return np.concatenate([sizes, -sizes]).astype(f"i{width // 8}")


@pytest.mark.parametrize("width", [8, 16, 64])
@pytest.mark.vulkan
def test_integer_arithmetic(width):
    binary = (
        "addi subi muli divsi divui remsi remui floordivsi ceildivsi ceildivui andi ori xori shli shrui shrsi"
    )
    lines = [f"arith.{name} %x, %y" for name in f"{binary} maxsi minsi maxui minui".split()]
    lines += [f"arith.cmpi {predicate}, %x, %y" for predicate in arith.IntegerPredicate]
    lines += ["math.ipowi %x, %y", "math.absi %x", "math.ctpop %x", "math.ctlz %x"]
    lines = [f"{line} : i{width}" for line in lines]
    lines += [f"arith.{name} %x : i{width} to f32" for name in ("sitofp", "uitofp")]
    resizes = ["trunci"] if width == 64 else ["extsi", "extui"]
    lines += [f"arith.{name} %x : i{width} to i{8 if width == 64 else 64}" for name in resizes]
    # An odd count is not vectorised, which the device compiles sooner.
    x, y = (np.append(each, each[0, 0]) for each in np.meshgrid(*[hard_integers(width)] * 2))
    check(elementwise(lines, [f"i{width}"] * 2, len(x)), x, y)


@pytest.mark.vulkan
def test_floats_saturate_at_each_width():
    powers = np.float32(2.0 ** np.array([7, 8, 15, 16, 31, 32, 40, 63, 64, 100]))
    sizes = np.concatenate([powers, np.nextafter(powers, 0), np.float32([0, 0.7, 5.5, np.inf, np.nan])])
    lines = [f"arith.{name} %x : f32 to i{width}" for name in ("fptosi", "fptoui") for width in (8, 16, 64)]
    check(elementwise(lines, ["f32"], 2 * len(sizes)), np.concatenate([sizes, -sizes]))


@pytest.mark.parametrize(("name", "source", "target"), [("extf", "f16", "f32"), ("truncf", "f32", "f16")])
def test_every_half_float_converts_and_every_tie_rounds_to_even(name, source, target):
    x = np.arange(2**16).astype(np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        if name == "truncf":
            ties = np.append((np.float32(x[1:]) + np.float32(x[:-1])) / 2, np.float32([65520, 1e30, 1e-40]))
            x = np.concatenate([x, ties, np.nextafter(ties, 0), np.nextafter(ties, 2 * ties)])
        wanted = x.astype(target.replace("f", "float"))
    types = [f"vector<{len(x)}x{each}>" for each in (source, target)]
    module = ir.parse(f"""func.func @f(%x: {types[0]}) -> {types[1]} {{
      %y = arith.{name} %x : {types[0]} to {types[1]}  return %y : {types[1]} }}""")
    convert_half_floats(module)
    assert name not in ir.format_ir(module)
    (got,) = interpreter.Interpreter(module).call(module.children()[0], x)
    np.testing.assert_array_equal(got, wanted)
    assert np.all((np.signbit(got) == np.signbit(wanted)) | np.isnan(wanted))


@pytest.mark.parametrize(("element", "shape"), [("i8", (6, 8)), ("i64", (6, 8)), ("i64", (2, 1024))])
@pytest.mark.vulkan
def test_reductions_and_products(element, shape):
    rows, matrix = f"tensor<{shape[0]}x{element}>", f"tensor<{shape[0]}x{shape[1]}x{element}>"
    square = f"tensor<{shape[0]}x{shape[0]}x{element}>"
    reduction = f"across dimensions = [1] : ({matrix}, tensor<{element}>) -> {rows}"
    text = f"""func.func @f(%x: {matrix}) -> ({rows}, {rows}, {square}) {{
      %zero = stablehlo.constant dense<0> : tensor<{element}>
      %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add {reduction}
      %max = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum {reduction}
      %dot = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : ({matrix}, {matrix}) -> {square}
      return %sum, %max, %dot : {rows}, {rows}, {square}
    }}"""
    drawn = np.random.default_rng(0).integers(-(2**63), 2**63, shape)
    check(text, drawn.astype(element.replace("i", "int")))


@pytest.mark.parametrize("element", ["i64", "ui64", "ui32"])
@pytest.mark.vulkan
def test_huge_starts_are_clamped_by_a_gather_and_dropped_by_a_scatter(element):
    starts = f"tensor<8x1x{element}>"
    text = f"""func.func @f(%x: tensor<8xf32>, %i: {starts}) -> (tensor<8xf32>, tensor<8xf32>) {{
      %read = "stablehlo.gather"(%x, %i) <{{slice_sizes = array<i64: 1>,
        dimension_numbers = #stablehlo.gather<
        collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
      }}> : (tensor<8xf32>, {starts}) -> tensor<8xf32>
      %written = "stablehlo.scatter"(%x, %i, %x) <{{scatter_dimension_numbers = #stablehlo.scatter<
        inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({{
      ^bb0(%old: tensor<f32>, %new: tensor<f32>):
        stablehlo.return %new : tensor<f32>
      }}) : (tensor<8xf32>, {starts}, tensor<8xf32>) -> tensor<8xf32>
      return %read, %written : tensor<8xf32>, tensor<8xf32>
    }}"""
    huge = np.array([5, 2**32 + 3, -(2**32) + 2, 2**31, -1, 2**63 - 1, -(2**63), 2**32 - 2])
    lowered(text)
    check(text, np.arange(8, dtype=np.float32), huge.astype(element.replace("i", "int"))[:, None])


LOOK_UP = """func.func @f(%table: tensor<?xf32>, %at: tensor<4x{0}>, %shift: index) -> tensor<4xf32> {{
  %empty = tensor.empty() : tensor<4xf32>
  %read = linalg.generic {{
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]
  }} ins(%at : tensor<4x{0}>) outs(%empty : tensor<4xf32>) {{
  ^bb0(%i: {0}, %old: f32):
    {1}
    %element = tensor.extract %table[%place] : tensor<?xf32>
    linalg.yield %element : f32
  }} -> tensor<4xf32>
  return %read : tensor<4xf32>
}}"""


@pytest.mark.parametrize(
    ("element", "body"),
    [
        ("i64", "%j = arith.index_cast %i : i64 to index  %place = arith.addi %j, %shift : index"),
        ("index", "%place = arith.addi %i, %shift : index"),
    ],
)
def test_a_huge_index_does_not_wrap_into_range(element, body):
    text, table = LOOK_UP.format(element, body), np.arange(8, dtype=np.float32)
    module = lowered(text)
    np.testing.assert_array_equal(run(module, table, np.arange(2, 6), -1)[0], [1, 2, 3, 4])
    for at, shift in ((np.arange(4) + 2**32, 0), (np.arange(4), 2**32), (np.arange(4), -(2**32))):
        with pytest.raises(Error, match=r"outside|bounds"):
            run(module, table, at, shift)


def test_a_multiple_of_an_i32_is_not_computed_in_32_bits():
    body = "%j = arith.index_cast %i : i32 to index  %c4 = arith.constant 4 : index"
    module = lowered(LOOK_UP.format("i32", f"{body}  %place = arith.muli %j, %c4 : index"))
    (variant,) = module.walk(hal.ExecutableVariant)
    assert {ir.element_type(op.result.type) for op in variant.walk(arith.MulI)} == {ir.i32}
    table = np.arange(16, dtype=np.float32)
    np.testing.assert_array_equal(run(module, table, np.int32([3, 2, 1, 0]), 0)[0], [12, 8, 4, 0])


@pytest.mark.vulkan
def test_arithmetic_on_a_wide_index_keeps_its_bits():
    lines = [
        "arith.index_cast %x : i64 to index",
        "arith.constant 10000000000 : index",
        "arith.remui %r0, %r1 : index",
        "linalg.index 0 : index",
        "arith.muli %r3, %r1 : index",
        "arith.index_cast %r2 : index to i64",
    ]
    lowered(elementwise(lines, ["i64"], 40))
    check(elementwise(lines, ["i64"], 40), hard_integers(64))


def test_f64_is_refused_at_the_users_op():
    with pytest.raises(Error) as raised:
        lowered("""func.func @f(%x: tensor<4xf64>) -> tensor<4xf64> {
          %y = stablehlo.sine %x : tensor<4xf64>
          return %y : tensor<4xf64>
        }""")
    for words in ("cannot compute with f64", "stablehlo.sine", "shaderFloat64", 'target="cpu"'):
        assert words in str(raised.value)
