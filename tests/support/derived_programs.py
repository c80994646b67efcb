"""Small programs for the ops that are written with other ops. Each is its text and its arguments."""

import itertools

import numpy as np

_NAMES = {"bool": "i1", "bfloat16": "bf16", "complex64": "complex<f32>", "complex128": "complex<f64>"}
_random = np.random.default_rng(0)


def type_of(x):
    dtype = x.dtype
    element = _NAMES.get(dtype.name) or f"{dtype.kind.replace('u', 'ui')}{8 * dtype.itemsize}"
    return f"tensor<{''.join(f'{size}x' for size in x.shape)}{element}>"


def floats(*shape, dtype="float32"):
    x = _random.normal(size=shape)
    return (x + 1j * _random.normal(size=shape) if dtype.startswith("complex") else x).astype(dtype)


def program(name, arguments, results, attributes="", regions=""):
    """One op in its generic form. `results` are arrays of the right types."""
    names = [f"%x{position}" for position in range(len(arguments))]
    inputs, outputs = [type_of(x) for x in arguments], ", ".join(map(type_of, results))
    text = f"""func.func @main({", ".join(map("{}: {}".format, names, inputs))}) -> ({outputs}) {{
      %r:{len(results)} = "{name}"({", ".join(names)}) {regions} {{{attributes}}}
        : ({", ".join(inputs)}) -> ({outputs})
      return {", ".join(f"%r#{position}" for position in range(len(results)))} : {outputs}
    }}"""
    return text, list(arguments)


def batch_norms():
    x, each = floats(7, 3, 2), [abs(floats(3)) for _ in range(4)]
    options = "epsilon = 1.0e-3 : f32, feature_index = 1"
    yield program("stablehlo.batch_norm_inference", [x, *each], [x], options)
    yield program("stablehlo.batch_norm_training", [x, *each[:2]], [x, *each[:2]], options)
    yield program("stablehlo.batch_norm_grad", [x, *each[:3], floats(7, 3, 2)], [x, *each[:2]], options)


def factorisations():
    for dtype, lower in itertools.product(["float32", "complex64"], ["true", "false"]):
        root = floats(7, 4, 4, dtype=dtype)
        a = root @ root.conj().mT + np.eye(4, dtype=dtype)
        a += (np.triu if lower == "true" else np.tril)(root, 1 if lower == "true" else -1)
        yield program("stablehlo.cholesky", [a], [a], f"lower = {lower}")


def triangular_systems():
    flags = itertools.product(["NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"], [True, False], [True, False])
    for number, (turn, left, lower) in enumerate(flags):
        dtype = "complex64" if turn == "ADJOINT" else "float32"
        a = floats(7, 3, 3, dtype=dtype) + 4 * np.eye(3, dtype=dtype)
        b = floats(7, *((3, 2) if left else (2, 3)), dtype=dtype)
        options = f"left_side = {left}, lower = {lower}, unit_diagonal = {number % 3 == 0}".lower()
        yield program(
            "stablehlo.triangular_solve",
            [a, b],
            [b],
            f"{options}, transpose_a = #stablehlo<transpose {turn}>",
        )


def random_bits():
    for algorithm, words, shape, dtype in [
        ("THREE_FRY", 2, (3, 5), "uint8"),
        ("THREE_FRY", 2, (3, 4, 2), "uint32"),
        ("THREE_FRY", 2, (), "uint64"),
        ("DEFAULT", 2, (3, 5), "uint32"),
        ("PHILOX", 3, (5,), "uint64"),
    ]:
        state = np.array([0x123456789ABCDEF, 2**64 - 2, 5][:words], np.uint64)
        options = f"rng_algorithm = #stablehlo<rng_algorithm {algorithm}>"
        yield program("stablehlo.rng_bit_generator", [state], [state, np.empty(shape, dtype)], options)
    state = np.arange(4, dtype=np.int32)
    yield program("stablehlo.rng_bit_generator", [state], [state, state], options)


def deprecated_ops():
    x, index = floats(7, 3, 4), _random.integers(0, 3, (7, 2), np.int32)
    yield program("stablehlo.broadcast", [x], [floats(2, 7, 3, 4)], "broadcast_sizes = array<i64: 2>")
    for axis, batch, shape in [(1, 0, (7, 7, 2, 4)), (2, 1, (7, 3, 2)), (0, 0, (7, 2, 3, 4))]:
        options = f"dim = {axis}, batch_dims = {batch}"
        yield program("stablehlo.torch_index_select", [x, index], [floats(*shape)], options)
    sizes = {"a": 7, "b": 3, "c": 4, "d": 2}
    for config in ["abc,acd->dab", "ab,cd->ac", "bb,ba->", ",ab->a", "abc->ca", "aba->a"]:
        *operands, result = (floats(*map(sizes.get, each)) for each in config.replace("->", ",").split(","))
        name = "stablehlo.einsum" if len(operands) == 2 else "stablehlo.unary_einsum"
        yield program(name, operands, [result], f'einsum_config = "{config}"')
    region = """({^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %c = stablehlo.subtract %a, %b : tensor<f32>
      stablehlo.return %c : tensor<f32>})"""
    yield program("stablehlo.map", [x, floats(7, 3, 4)], [x], "dimensions = array<i64: 0, 1, 2>", region)
    yield program("stablehlo.replica_id", [], [np.uint32(0)])


def chlo_ops():
    x, row, column = floats(7, 3), floats(3), floats(7, 1)
    yield program("chlo.broadcast_add", [column, row], [x])
    yield program("chlo.broadcast_multiply", [floats(7), x], [x], "broadcast_dimensions = array<i64: 0>")
    yield program(
        "chlo.broadcast_compare", [x, row], [x > 0], "comparison_direction = #chlo<comparison_direction GT>"
    )
    yield program("chlo.broadcast_select", [row > 0, column, x], [x])
    yield program("chlo.constant_like", [x], [x], "value = 2.5 : f32")
    for dtype in ["int8", "uint16", "int32", "int64", "uint64"]:
        bits = np.frombuffer(_random.bytes(14 * np.dtype(dtype).itemsize), dtype).reshape(2, 7)
        yield program("chlo.mulhi", bits, bits[:1])


def ragged_products():
    for lhs, rhs, sizes, result, axes in [
        ((7, 3), (2, 3, 4), [2, 4], (7, 4), ([], [], [1], [1], [0], [0])),
        ((2, 7, 3), (3, 2, 3, 4), [[2, 0, 5], [1, 1, 1]], (2, 7, 4), ([0], [1], [2], [2], [1], [0])),
        ((3, 7), (7, 4), [2, 4], (2, 3, 4), ([], [], [1], [0], [1], [])),
        ((7, 2, 3), (7, 3, 4), [3, 4], (7, 2, 4), ([0], [0], [2], [1], [0], [])),
    ]:
        roles = [
            "lhs_batching",
            "rhs_batching",
            "lhs_contracting",
            "rhs_contracting",
            "lhs_ragged",
            "rhs_group",
        ]
        numbers = ", ".join(map("{}_dimensions = {}".format, roles, axes))
        operands = [floats(*lhs), floats(*rhs), np.array(sizes, np.int32)]
        options = f"ragged_dot_dimension_numbers = #chlo.ragged_dot<{numbers}>"
        yield program("chlo.ragged_dot", operands, [floats(*result)], options)


def scans():
    region = """({^bb0(%a: tensor<3xf32>, %b: tensor<3xf32>):
      %c = stablehlo.subtract %a, %b : tensor<3xf32>
      stablehlo.return %b, %c : tensor<3xf32>, tensor<3xf32>})"""
    values = [floats(3, 7), floats(3)]
    groups = "operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>"
    for reverse in ["true", "false"]:
        yield program("chlo.scan", values, values, f"dimension = 1, is_reverse = {reverse}, {groups}", region)


def custom_calls():
    def call(target, arguments, results, options=""):
        attributes = f'call_target_name = "{target}", mhlo.backend_config = {{{options}}}'
        return program("stablehlo.custom_call", arguments, results, attributes)

    for dtype, letter, shape in [("float32", "s", (7, 4, 3)), ("complex64", "c", (7, 3, 3))]:
        a, steps, status = floats(*shape, dtype=dtype), floats(7, 3, dtype=dtype), np.empty(7, "i")
        a[0, :, 1], a[1, 1:, 0] = 0, 0
        yield call(f"lapack_{letter}getrf_ffi", [a], [a, np.empty((7, 3), "i"), status])
        yield call("Qr", [a], [a, steps])
        yield call("ProductOfElementaryHouseholderReflectors", [a, steps[:, :2] / 4], [a])
    wide, square = floats(2, 3), floats(7, 3, 3) + 4 * np.eye(3, dtype="f")
    yield call("LuDecomposition", [wide], [wide, np.empty(2, "i"), np.empty(2, "i")])
    options = "side = 82 : ui8, uplo = 76 : ui8, diag = 78 : ui8, trans_x = 84 : ui8"
    yield call("lapack_strsm_ffi", [square, floats(7, 2, 3)], [floats(7, 2, 3)], options)
    yield call("lapack_spotrf_ffi", [square - 2], [square, status], "uplo = 76 : ui8")
    yield call("mhlo.erf", [wide], [wide])
    yield call("mhlo.topk", [wide], [wide[:, :2], np.empty((2, 2), "i")], "k = 2, largest = true")


def regions():
    """Regions that hold more than element-wise ops on single numbers."""
    greatest_divisor = """({^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %end:2 = stablehlo.while(%x = %a, %y = %b) : tensor<i32>, tensor<i32> cond {
        %more = stablehlo.compare NE, %y, %zero : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %more : tensor<i1>
      } do {
        %rest = stablehlo.remainder %x, %y : tensor<i32>
        stablehlo.return %y, %rest : tensor<i32>, tensor<i32>
      }
      stablehlo.return %end#0 : tensor<i32>})"""
    larger = """({^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %left = stablehlo.reshape %a : (tensor<i32>) -> tensor<1xi32>
      %right = stablehlo.broadcast_in_dim %b, dims = [] : (tensor<i32>) -> tensor<2xi32>
      %all = stablehlo.concatenate %left, %right, dim = 0 : (tensor<1xi32>, tensor<2xi32>) -> tensor<3xi32>
      %both = stablehlo.slice %all [0:2] : (tensor<3xi32>) -> tensor<2xi32>
      %most = stablehlo.reduce(%both init: %a) applies stablehlo.maximum across dimensions = [0]
        : (tensor<2xi32>, tensor<i32>) -> tensor<i32>
      stablehlo.return %most : tensor<i32>})"""
    by_case = """({^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %chosen = "stablehlo.case"(%a) ({ stablehlo.return %b : tensor<i32> }, {
        %table = stablehlo.constant dense<[5, 6, 7, 8]> : tensor<4xi32>
        %found = stablehlo.dynamic_slice %table, %b, sizes = [1]
          : (tensor<4xi32>, tensor<i32>) -> tensor<1xi32>
        %entry = stablehlo.reshape %found : (tensor<1xi32>) -> tensor<i32>
        stablehlo.return %entry : tensor<i32>
      }) : (tensor<i32>) -> tensor<i32>
      stablehlo.return %chosen : tensor<i32>})"""
    x, y = _random.integers(0, 6, (2, 7, 3), np.int32)
    for region in (greatest_divisor, larger):
        yield program(
            "stablehlo.reduce", [x * 6, np.int32(0)], [x[:, 0]], "dimensions = array<i64: 1>", region
        )
    yield program("stablehlo.map", [x, y], [x], "dimensions = array<i64: 0, 1>", by_case)
    axes = "inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 2"
    options = f"scatter_dimension_numbers = #stablehlo.scatter<{axes}>"
    yield program("stablehlo.scatter", [y[:, 0] * 6, x, y * 4], [y[:, 0]], options, greatest_divisor)


FAMILIES = [
    regions,
    custom_calls,
    batch_norms,
    factorisations,
    triangular_systems,
    random_bits,
    deprecated_ops,
    chlo_ops,
    ragged_products,
    scans,
]
