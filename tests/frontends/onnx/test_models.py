"""Whole models, written in ONNX's own text and compared with its reference evaluator."""

import numpy as np
import pytest

import irexplorer as ix

onnx = pytest.importorskip("onnx")
reference = pytest.importorskip("onnx.reference")


def model(text, opset=18, **weights):
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "my": 1]> {text}')
    parsed.graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in weights.items()
    )
    return parsed


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def interpreted(proto, *examples, **options):
    return ix.compile(proto, *examples, target="interpreter", cache=False, **options)


def check(program, proto, *inputs):
    names = [each.name for each in proto.graph.input]
    expected = reference.ReferenceEvaluator(proto).run(None, dict(zip(names, inputs, strict=True)))
    results = program(*inputs)
    for found, wanted in zip(results if len(expected) > 1 else [results], expected, strict=True):
        np.testing.assert_allclose(np.asarray(found), wanted, 1e-4, 1e-5, strict=True)


def refusal(source, *examples, **options):
    with pytest.raises(ix.Error) as caught:
        interpreted(source, *examples, **options)
    return str(caught.value)


HEADS = """heads (float[batch, length, 8] x) => (float[batch, 2, length, 4] y)
    <int64 zero = {0}, int64 one = {1}, int64[1] front = {0}, int64[2] rest = {2, -1}, int64[1] first = {1}> {
    shape = Shape(x)
    batch = Gather(shape, zero)
    length = Gather(shape, one)
    b = Unsqueeze(batch, front)
    n = Unsqueeze(length, front)
    used = Slice(positions, front, n, first)
    ["/embed/Add"] placed = Add(x, used)
    target = Concat <axis = 0> (b, n, rest)
    split = Reshape(placed, target)
    ["/layers/layers.0/Transpose"] y = Transpose <perm = [0, 2, 1, 3]> (split)
}"""


def heads():
    return model(HEADS, positions=floats(1, 16, 8))


def test_symbolic_sizes_serve_every_call():
    program = ix.compile(heads(), cache=False)
    check(program, heads(), floats(1, 1, 8))
    check(program, heads(), floats(3, 16, 8))
    with pytest.raises(ix.Error, match="17"):
        program(floats(1, 17, 8))


def test_arithmetic_on_fixed_shapes_leaves_no_ops():
    text = ix.trace(heads(), floats(2, 5, 8), passes="cse")[0].text
    assert "i64" not in text
    assert "util.global private @positions" in text


def test_examples_fix_all_sizes_but_the_dynamic():
    program = interpreted(heads(), floats(2, 5, 8), dynamic={"x": {0: "rows"}})
    check(program, heads(), floats(4, 5, 8))
    with pytest.raises(ix.Error):
        program(floats(2, 6, 8))
    assert "the model fixes it at 8" in refusal(heads(), dynamic={"x": {2: "width"}})
    assert "it must be float32[batch, length, 8]" in refusal(heads(), floats(2, 5, 7))


def test_inputs_and_outputs_answer_their_names():
    proto = model("g (float[2] a, float[2] b) => (float[2] s, float[2] d) { s = Add(a, b) d = Sub(a, b) }")
    results = interpreted(proto)(b=np.float32([1, 2]), a=np.float32([5, 5]))
    assert np.asarray(results["d"]).tolist() == np.asarray(results[1]).tolist() == [4, 3]


def test_a_shape_that_is_an_input_may_change():
    proto = model("g (float[2, 6] x, int64[2] s) => (float[?, ?] y) { y = Reshape(x, s) }")
    program = interpreted(proto, floats(2, 6), np.array([3, 4]))
    for shape in ([3, 4], [0, -1], [-1, 1]):
        check(program, proto, floats(2, 6), np.array(shape))
    with pytest.raises(ix.Error):
        program(floats(2, 6), np.array([5, 2]))


def test_an_example_that_decides_the_ops_is_checked_in_each_call():
    proto = model('g (float[2, 2] x, float[2] s) => (float[?, ?] y) { y = Resize(x, "", s) }')
    assert "give example arrays" in refusal(proto)
    program = interpreted(proto, floats(2, 2), np.float32([1, 2]))
    check(program, proto, floats(2, 2), np.float32([1, 2]))
    with pytest.raises(ix.Error, match="compiled with the examples' scales"):
        program(floats(2, 2), np.float32([2, 2]))


def test_softmax_flattened_its_axes_before_opset_13():
    x = floats(2, 3, 4)
    found = interpreted(model("g (float[2, 3, 4] x) => (float[2, 3, 4] y) { y = Softmax(x) }", 11))(x)
    np.testing.assert_allclose(found, np.exp(x) / np.exp(x).sum((1, 2), keepdims=True), 1e-5)


@pytest.mark.parametrize("keepdims", [0, 1])
def test_the_logarithm_of_a_sum_of_exponentials_keeps_its_digits(keepdims):
    text = f"""g (float[n, 2] x) => (float[?] y) <int64[1] axes = {{-1}}> {{
        e = Exp(x) s = ReduceSum <keepdims = {keepdims}> (e, axes) y = Log(s)
    }}"""
    x = np.float32([[0, -30], [200, 200], [1, 2], [np.inf, 0], [-np.inf, -np.inf], [np.nan, 0]])
    with np.errstate(invalid="ignore"):
        expected = np.logaddexp.reduce(x, -1, keepdims=bool(keepdims))
    np.testing.assert_allclose(np.asarray(interpreted(model(text))(x)), expected, 1e-6, strict=True)


def test_attributes_that_became_inputs():
    text = """g (float[4, 6] x) => (float[?] y) {
        a = Slice <starts = [1], ends = [9], axes = [1]> (x)
        b = Pad <pads = [0, 1, 0, 0], value = 2.0> (a)
        c = Clip <max = 0.5> (b)
        d, e = Split <split = [1, 3]> (c)
        f = ReduceSum <axes = [0]> (e)
        y = Squeeze <axes = [0]> (f)
    }"""
    x = floats(4, 6)
    expected = np.minimum(np.pad(x[1:, 1:], [(0, 0), (1, 0)], constant_values=2), 0.5).sum(0)
    np.testing.assert_allclose(interpreted(model(text, 9))(x), expected, 1e-5)


def test_a_loop_that_stops_by_itself_stacks_its_rows():
    text = """g (float[1] x, bool go) => (float[1] y, float[?, 1] all) <float[1] limit = {20}> {
        y, all = Loop("", go, x) <body = b (int64 i, bool c, float[1] v)
                => (bool d, float[1] w, float[1] row) {
            w = Add(v, v)
            d = Less(w, limit)
            row = Identity(v)
        }>
    }"""
    program = ix.compile(model(text), cache=False)
    last, rows = program(np.float32([3]), np.array(True))
    assert (np.asarray(last).tolist(), np.asarray(rows).tolist()) == ([24], [[3], [6], [12]])
    assert program(np.float32([3]), np.array(False))[1].shape == (0, 1)


def test_a_loop_may_grow_what_it_carries():
    text = """g (float[1] x, int64 n) => (float[?] y, float[?] before) {
        y, before = Loop(n, "", x, x) <body = b (int64 i, bool c, float[?] v, float[?] u)
                => (bool d, float[?] w, float[?] old) {
            d = Identity(c)
            w = Concat <axis = 0> (v, x)
            old = Identity(v)
        }>
    }"""
    grown, before = ix.compile(model(text), cache=False)(np.float32([7]), np.array(3))
    assert (np.asarray(grown).tolist(), np.asarray(before).tolist()) == ([7] * 4, [7] * 3)


def test_a_local_function_takes_attributes():
    text = """g (float[3] x) => (float[3] y) { y = my.Twice <slope = 0.5> (x) }
    <domain: "my", opset_import: ["": 18]>
    Twice <slope> (a) => (c) { b = LeakyRelu <alpha: float = @slope> (a) c = Add(b, b) }"""
    assert np.asarray(interpreted(model(text))(np.float32([-2, 0, 3]))).tolist() == [-2, 0, 6]


def unary(body, opset=18, **weights):
    return model(f"g (float[2] x) => (float[2] y) {{ {body} }}", opset, **weights)


def test_all_unsupported_ops_are_listed():
    message = refusal(unary("a = RandomUniformLike(x) b = my.Odd(a) y = my.Odd(b)"))
    assert "RandomUniformLike (1 use" in message
    assert "my.Odd (2 uses" in message


@pytest.mark.parametrize(
    ("body", "opset", "phrase"),
    [
        ("y = Relu(x)", 999, "opset 999 is unknown"),
        ("y = Add(x, x)", 6, "from opset 7 on"),
        ("a = Relu(y) y = Relu(a)", 18, "the graph has a cycle"),
        ("y = Relu(z)", 18, "in the Relu node that makes 'y': 'z' is not defined"),
        ("i = Cast <to = 7> (x) y = Add(x, i)", 18, "the input B is a tensor(int64), and an earlier one"),
        ("y = Cast <to = 17> (x)", 19, "the element type float8e4m3fn is not supported"),
        ("y = Softmax <axis = 3> (x)", 18, "there is no axis 3"),
        ("y = Softmax <axes = 0> (x)", 18, "did you mean 'axis'"),
        ('["/head/fc/Gemm"] y = Gemm(x, x)', 18, "layer:  head.fc"),
    ],
)
def test_a_bad_graph_is_explained(body, opset, phrase):
    assert phrase in refusal(unary(body, opset))


@pytest.fixture
def saved(tmp_path):
    """A model whose weights are in `weights.bin`."""
    path = tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    proto = unary("y = Add(x, w)", w=np.float32([1, 2]))
    onnx.save(proto, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data_may_be_linked_as_in_hugging_faces_cache(saved, tmp_path):
    snapshot = tmp_path / "snapshot"
    snapshot.mkdir()
    for file in saved.parent.iterdir():
        (snapshot / file.name).symlink_to(file)
    for path in (saved, snapshot / saved.name):
        assert np.asarray(interpreted(path)(np.float32([10, 10]))).tolist() == [11, 12]


def test_external_data_may_be_written_again(saved):
    x, data = np.float32([10, 10]), saved.with_name("weights.bin")
    before = ix.trace(saved, target="interpreter")[0]
    data.write_bytes(np.float32([3, 4]).tobytes())
    after = interpreted(saved)
    data.write_bytes(b"")
    assert [np.asarray(each).tolist() for each in (before.run(x), after(x))] == [[11, 12], [13, 14]]


def test_external_data_stays_in_the_models_folder(saved, tmp_path):
    data = saved.with_name("weights.bin")
    outside = data.rename(tmp_path / "weights.bin")
    assert "'weights.bin' is missing" in refusal(saved)
    data.symlink_to(outside)
    assert "outside the model's folder" in refusal(saved)
    proto = onnx.load(saved, load_external_data=False)
    for name in ("../weights.bin", str(outside)):
        proto.graph.initializer[0].external_data[0].value = name
        saved.write_bytes(proto.SerializeToString())
        assert "outside the model's folder" in refusal(saved)


@pytest.mark.parametrize(
    ("name", "data", "phrase"),
    [
        ("weights.bin", b"1234", "is too short"),
        ("weights.bin", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("m.onnx", b"\x3a\xff\x01cut", "is not an ONNX model"),
        ("m.onnx", b"\x3a\x05\x0a\x03\x0a\x01\xff", "is not an ONNX model"),  # A name that is not UTF-8.
        ("m.onnx", b"", "has no graph"),
    ],
)
def test_a_bad_file_is_explained(saved, name, data, phrase):
    saved.with_name(name).write_bytes(data)
    assert phrase in refusal(saved)
