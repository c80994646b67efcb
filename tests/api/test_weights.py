"""Weights are named and not held: in text, in the cache, in files and in memory."""

import gc
import json
import re
import shlex
import weakref
import zipfile

import ml_dtypes
import numpy as np
import pytest

import irexplorer as ix
from irexplorer import cli, weights
from irexplorer.api import building
from irexplorer.dialects import func, stablehlo, stream, util
from irexplorer.extend import Declined, rule
from irexplorer.frontends.builder import FunctionBuilder
from irexplorer.frontends.compound import indexing
from irexplorer.ir import format_ir

X = np.arange(16 * 8, dtype=np.float32).reshape(16, 8) % 5


def arrays(seed):
    """Small whole numbers, so that results are exact."""
    random = np.random.default_rng(seed)
    return {
        "fc.weight": random.integers(-9, 9, (40, 8)).astype("f4"),
        "fc.bias": random.integers(-9, 9, 40).astype("f4"),
    }


def linear(named):
    build = FunctionBuilder()
    x = build.argument("x", X.shape, X.dtype)
    turned = build.transpose(build.parameter("fc.weight", named["fc.weight"]), (1, 0))
    return build.finish(
        [build.add_up(build.dot(x, turned, [(1, 0)]), build.parameter("fc.bias", named["fc.bias"]))]
    )


def check(program, seed):
    named = arrays(seed)
    np.testing.assert_array_equal(program(X), X @ named["fc.weight"].T + named["fc.bias"])


def interpreted(source, **options):
    return ix.compile(source, target="interpreter", **options)


@pytest.fixture(scope="module")
def trace():
    return ix.trace(linear(arrays(0)))


@pytest.fixture
def orphan(trace):
    """The first step as another process sees it: nothing alive has its scope."""
    return re.sub(r"model\.\w+", "other", trace[0].text)


def test_each_step_names_the_weights_and_its_text_finds_them_again(trace):
    rival = linear(arrays(1))
    for step in [*[step for step in trace if step.changed][::3], trace[-1]]:
        assert '::"fc.weight"> : tensor<40x8xf32>' in step.text
        assert "dense<[" not in step.text
        check(interpreted(step.text), 0)
    check(interpreted(format_ir(rival)), 1)


def test_other_data_makes_another_scope(trace):
    other = ix.trace(trace[0].text, parameters=arrays(2), passes="cse")
    check(interpreted(other[-1].text), 2)
    check(interpreted(trace[0].text), 0)


def test_weights_come_from_files_and_scopes(trace, orphan, tmp_path):
    trace.save(tmp_path / "w.safetensors")
    np.savez(tmp_path / "w.npz", **arrays(3))
    check(interpreted(orphan, parameters=tmp_path / "w.safetensors"), 0)
    check(interpreted(orphan, parameters={"other": tmp_path / "w.npz"}), 3)
    check(interpreted(orphan.replace("#flow.", "#stream."), parameters={"other": arrays(4)}), 4)
    (tmp_path / "w.safetensors").write_bytes((tmp_path / "w.safetensors").read_bytes()[:-1])
    with pytest.raises(ix.Error, match="cut short"):
        interpreted(orphan, parameters=tmp_path / "w.safetensors")


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        (None, r"(?s)no data for the weight 'fc.weight' and 1 more.*parameters="),
        ({"fc.weight": arrays(0)["fc.weight"]}, "'fc.bias' is not in parameters="),
        ({**arrays(0), "fc.bias": np.ones(41, "f4")}, r"must be float32\[40\], but is float32\[41\]"),
        ({**arrays(0), "fc.bias": np.ones(40)}, r"must be float32\[40\], but is float64\[40\]"),
        ({"model": arrays(0)}, "no weight has the scope 'model'"),
        ("absent.npz", "cannot read the weights in absent.npz"),
        ("w.bin", "give a .safetensors or .npz file"),
        (3, "cannot be a value of type int"),
    ],
)
def test_weights_that_do_not_fit_are_refused(orphan, parameters, complaint):
    with pytest.raises(ix.Error, match=complaint):
        ix.compile(orphan, parameters=parameters)


def test_text_cannot_retype_a_weight_or_make_it_a_constant(trace):
    with pytest.raises(ix.Error, match=r"must be float32\[41\], but is float32\[40\]"):
        ix.compile(trace[0].text.replace("<40xf32>", "<41xf32>"))
    with pytest.raises(ix.Error):
        ix.compile(
            'func.func @f() { %w = arith.constant #flow.parameter.named<"w"> : tensor<4xf32>\n return }'
        )


def test_the_cache_keeps_code_for_any_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("IRX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("IRX_CACHE_MEGABYTES", "100")
    monkeypatch.setattr(
        "irexplorer.api.storage.own_code.digest", lambda: "whatever other tests have declared"
    )
    first, second = linear(arrays(5)), linear(arrays(6))
    text = format_ir(first)
    check(ix.compile(first), 5)
    check(ix.compile(text), 5)
    monkeypatch.setattr(building, "lower", None)
    check(ix.compile(second), 6)
    check(ix.compile(text), 5)
    for entry in (tmp_path / "cache").iterdir():
        with zipfile.ZipFile(entry) as archive:
            assert not any(name.startswith("weights/") for name in archive.namelist())
    del first
    gc.collect()
    with pytest.raises(ix.Error, match="no data for the weight"):
        ix.compile(text)


def test_files_hold_each_weight_once(trace, tmp_path):
    trace.save(tmp_path / "t.irxtrace")
    trace.program.save(tmp_path / "p.irx")
    ix.load(tmp_path / "p.irx").save(tmp_path / "p.irx")
    check(ix.load(tmp_path / "p.irx"), 0)
    check(interpreted(ix.load(tmp_path / "t.irxtrace")[-1]), 0)
    for name in ("t.irxtrace", "p.irx"):
        with zipfile.ZipFile(tmp_path / name) as archive:
            assert json.loads(archive.read("manifest.json"))["version"] == 2
        assert (tmp_path / name).read_bytes().count(arrays(0)["fc.weight"].tobytes()) == 1


def test_a_program_keeps_the_values_that_it_was_compiled_with(target, tmp_path):
    named = arrays(7)
    module = linear(named)
    program = ix.compile(module, target=target)
    for array in named.values():
        array += 1
    check(program, 7)
    for late_use in (lambda: program.save(tmp_path / "p.irx"), lambda: interpreted(module)):
        with pytest.raises(ix.Error, match=r"'fc\.weight' has changed since"):
            late_use()
    assert not list(tmp_path.iterdir())


def test_misaligned_weights_are_read_where_they_lie(target):
    named = {}
    for key, array in arrays(9).items():
        named[key] = np.frombuffer(bytearray(b"." + array.tobytes()), "f4", offset=1).reshape(array.shape)
    program = ix.compile(linear(named), target=target)
    check(program, 9)
    assert np.shares_memory(weights.bytes_of(named["fc.weight"]), named["fc.weight"])


def test_what_was_packed_leaves_memory_and_can_still_be_saved(trace, tmp_path, monkeypatch):
    trace.program.save(tmp_path / "p.irx")
    made, allocate = [], weights.aligned_bytes

    def watched(size):
        array = allocate(size)
        made.append((size, weakref.ref(array)))
        return array

    monkeypatch.setattr(weights, "aligned_bytes", watched)
    monkeypatch.setattr(weights, "_WORTH_A_FILE", 1)
    program = ix.load(tmp_path / "p.irx")
    assert [held() for size, held in made if size == 40 * 8 * 4] == [None]
    program.save(tmp_path / "again.irx")
    check(ix.load(tmp_path / "again.irx"), 0)


def test_a_tied_table_is_kept_only_as_panels():
    random = np.random.default_rng(0)
    table, ids = random.integers(-9, 9, (4099, 64)).astype("f4"), np.array([0, 4098, 23, 24, 25, 2000])
    build = FunctionBuilder()
    rows = indexing.take(build, build.parameter("embedding", table), build.argument("ids", (6,), "i8"), 0)
    trace = ix.trace(build.finish([build.dot(rows, build.parameter("head", table[:]), [(1, 1)])]))
    np.testing.assert_array_equal(trace.program(ids), table[ids] @ table.T)
    assert [(use.weight.key, use.is_kept) for use in trace.program._compiled.image.weights] == [
        ("embedding", False)
    ]


CONVOLUTION = """
util.global private @kernel = #flow.parameter.named<"kernel"> : tensor<32x16x3x3xf32>
util.global private @variance = #flow.parameter.named<"variance"> : tensor<32xf32>
func.func @main(%x: tensor<1x16x6x6xf32>) -> tensor<1x32x4x4xf32> {
  %kernel = util.global.load immutable @kernel : tensor<32x16x3x3xf32>
  %variance = util.global.load immutable @variance : tensor<32xf32>
  %squashed = stablehlo.tanh %kernel : tensor<32x16x3x3xf32>
  %y = stablehlo.convolution(%x, %squashed) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x16x6x6xf32>, tensor<32x16x3x3xf32>) -> tensor<1x32x4x4xf32>
  %scale = stablehlo.rsqrt %variance : tensor<32xf32>
  %spread = stablehlo.broadcast_in_dim %scale, dims = [1] : (tensor<32xf32>) -> tensor<1x32x4x4xf32>
  %z = stablehlo.multiply %y, %spread : tensor<1x32x4x4xf32>
  return %z : tensor<1x32x4x4xf32>
}
"""


def test_a_call_does_no_work_on_weights_alone_and_only_their_last_forms_are_kept(target):
    random = np.random.default_rng(0)
    named = {"kernel": random.standard_normal((32, 16, 3, 3), "f4"), "variance": 1 + random.random(32, "f4")}
    image = random.standard_normal((1, 16, 6, 6), "f4")
    trace = ix.trace(CONVOLUTION, parameters=named, target=target)
    np.testing.assert_allclose(trace.program(image), interpreted(trace[0])(image), rtol=1e-4, atol=1e-4)
    (main,) = [op for op in trace["iree-stream-conversion"].module.children() if isinstance(op, func.Func)]
    for dispatch in main.walk(stream.AsyncDispatch):
        assert not all(isinstance(each.producer, util.GlobalLoad) for each in dispatch.inputs)
    kept = [op for op in trace["iree-stream-refine-usage"].module.walk(util.Global) if not op.initial_value]
    assert len(kept) == len(main.walk(util.GlobalLoad)) == 2
    assert not any(use.is_kept for use in trace.program._compiled.image.weights)
    # The scale is stored for each channel, though the change of layout came after its broadcast.
    assert "@__hoisted_tensor_32xf32" in trace["iree-stream-conversion"].text


def test_every_element_type_and_layout(target, tmp_path):
    numbers = np.arange(24).reshape(4, 6) * 11
    given = [
        numbers.astype("u1"),
        numbers % 3 == 0,
        numbers.astype(ml_dtypes.bfloat16),
        numbers.astype("f4").T,
        (numbers * (1 + 2j)).astype("c8"),
    ]
    build = FunctionBuilder()
    trace = ix.trace(build.finish([build.parameter("main", each) for each in given]), target=target)
    trace.save(tmp_path / "w.safetensors")
    for program in (trace.program, interpreted(trace[-1].text, parameters=tmp_path / "w.safetensors")):
        for result, expected in zip(program(), given, strict=True):
            np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def test_a_reproducer_carries_the_weights_that_its_fault_needs(tmp_path, monkeypatch, capsys):
    @rule
    def negate_weights(op: stablehlo.Transpose, build):
        if not isinstance(op.operand.producer, util.GlobalLoad):
            return Declined("it is no weight")
        return build(
            stablehlo.Transpose(build(stablehlo.Negate(operand=op.operand)), permutation=op.permutation)
        )

    reproducer = ix.trace(linear(arrays(8)), passes=negate_weights).bisect(X).reduce(tmp_path)
    assert [each.key for each in reproducer.weights] == ["fc.weight"]
    assert "--parameters=weights.safetensors" in reproducer.command
    monkeypatch.chdir(tmp_path)
    reproducer.path.write_text(re.sub(r"model\.\w+", "other", reproducer.text))
    line = "run reproducer.mlir --target=interpreter --output=@y.npy"
    assert cli.main(shlex.split(line)) == 1
    assert "no data for the weight 'fc.weight'" in capsys.readouterr().err
    assert cli.main(shlex.split(f"{line} --parameters=other=weights.safetensors")) == 0
    np.testing.assert_array_equal(np.load("y.npy"), arrays(8)["fc.weight"].T)
