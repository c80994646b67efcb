"""Past a limit comes a refusal; up to it, programs work, and no work is done over and over."""

import os

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir, limits
from irexplorer.api.inputs.sources import load
from irexplorer.api.storage.files import read_stream
from irexplorer.ir.diagnostic import innermost
from irexplorer.ir.location import FileLocation
from irexplorer.ir.observer import Observer, observed_by
from irexplorer.passes.common import inline


def with_attribute(value, aliases=""):
    return f"{aliases}\nmodule attributes {{a = {value}}} {{}}"


def doubling(first, template, count=80):
    return first + "".join(f"\n{template.format(new=i + 1, old=i)}" for i in range(count))


def calls(count, body):
    """Functions that each run `body`, in which `@next` is the following one."""
    signature = "(%x: f32, %flag: i1) -> f32"
    functions = [
        f"func.func private @f{i}{signature} {{ {body} }}".replace("@next", f"@f{i + 1}")
        for i in range(count)
    ]
    last = f"func.func private @f{count}{signature} {{ return %x : f32 }}"
    return "\n".join([*functions, last]).replace("private @f0", "@main")


CALL = "func.call @next({}, %flag) : (f32, i1) -> f32"
DEEP = 3000


@pytest.mark.parametrize(
    "value",
    [
        "[" * DEEP,
        "{a = " * DEEP,
        "(" * DEEP,
        "tensor<" * DEEP,
        "memref<f32, " * DEEP,
        "tuple<" * DEEP,
        "dense<" + "[" * DEEP,
        "affine_map<(d0) -> " + "(" * DEEP,
        "affine_map<(d0) -> (d0" + " floordiv 3" * DEEP,
        "loc(" + "fused[" * DEEP,
    ],
    ids=lambda value: value[:24],
)
def test_nesting_is_limited_by_a_count_and_not_by_the_stack(value):
    with pytest.raises(ix.Error, match=f"may nest {limits.NESTING} levels"):
        load(with_attribute(value))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_attribute("#a80", doubling("#a0 = 1", "#a{new} = [#a{old}]")), "nested too deeply"),
        (with_attribute("#a80", doubling("#a0 = 1", "#a{new} = [#a{old}, #a{old}]")), "stand for too much"),
        (with_attribute("!t80", doubling("!t0 = f32", "!t{new} = (!t{old}, !t{old}) -> ()")), "too much"),
        (with_attribute("#a", "#a = [#b]\n#b = [#a]"), "#a is not defined"),
        (with_attribute(f"tensor<{'1x' * 33}f32>"), "33 dimensions"),
        (with_attribute(f"tensor<0x{2**30}x{2**30}xf32>"), r"2\*\*48 elements"),
        (with_attribute(f"tensor<{'9' * 30}xf32>"), r"2\*\*48 elements"),
        (with_attribute(f"affine_map<(d0) -> (d0{' + d0' * 300})>"), "at most 256"),
        (with_attribute(f"affine_map<(d0) -> (d0 * {2**40} * {2**40})>"), "64 bits"),
        (calls(40, f"%y = {CALL.format('%x')}\n%z = {CALL.format('%y')}\nreturn %z : f32"), "1,000,000 ops"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_past_a_limit(text, words):
    with pytest.raises(ix.Error, match=words):
        ix.trace(text, passes="inline")


def test_a_file_that_is_too_large_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 100)
    (tmp_path / "large.mlir").write_text(" " * 101)
    reading, writing = os.pipe()
    os.write(writing, b" " * 101)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe, pytest.raises(ix.Error, match="too large"):
        read_stream(pipe, "<stdin>")
    for source in (tmp_path / "large.mlir", " " * 101, b" " * 101):
        with pytest.raises(ix.Error, match="too large"):
            ix.compile(source, cache=False)


@pytest.mark.parametrize("link", ['callsite("f"(#l0) at #l{old})', "fused[#l{old}, #l{old}]"])
def test_a_long_traceback_keeps_its_innermost_place(link):
    aliases = doubling('#l0 = loc("model.py":3:8)', f"#l{{new}} = loc({link})", 1000)
    module = load(f"module {{}} loc(#l1000)\n{aliases}")
    assert innermost(module.location.declared) == FileLocation("model.py", 3, 8)
    assert load(ir.format_ir(module, locations=True))


@pytest.mark.parametrize("target", ["interpreter", "cpu"])
def test_regions_may_nest_up_to_the_limit(target):
    depth = limits.NESTING - 3
    opening = "".join(f"%r{i} = scf.if %flag -> f32 {{\n" for i in range(depth))
    closing = "".join(
        f"scf.yield %r{i + 1} : f32 }} else {{ scf.yield %x : f32 }}\n" for i in reversed(range(depth))
    )
    body = f"{opening}%r{depth} = arith.negf %x : f32\n{closing}return %r0 : f32"
    program = ix.compile(f"func.func @main(%x: f32, %flag: i1) -> f32 {{ {body} }}", target=target)
    assert (program(2.0, True), program(2.0, False)) == (-2, 2)


@pytest.mark.parametrize("target", ["interpreter", "cpu"])
def test_a_tensor_may_have_the_highest_rank(target):
    shape = (2, 3, *[1] * (limits.RANK - 3), 2)
    type_ = ir.TensorType(shape, ir.f32)
    body = f"%y = stablehlo.add %x, %x : {type_} return %y : {type_}"
    text = f"func.func @main(%x: {type_}) -> {type_} {{ {body} }}"
    x = np.arange(12, dtype=np.float32).reshape(shape)
    np.testing.assert_array_equal(ix.compile(text, target=target)(x), x + x)


@pytest.mark.parametrize("link", ["d0 mod 7 + d0 floordiv 3 + 900", "d0 floordiv 3 + 500", "d0 * 1000003"])
def test_composing_a_chain_of_maps_stays_within_the_limits(link):
    chain = "\n".join(f"%{i + 1} = affine.apply affine_map<(d0) -> ({link})>(%{i})" for i in range(80))
    trace = ix.trace(
        f"func.func @main(%0: index) -> index {{ {chain} return %80 : index }}", passes="canonicalize"
    )
    assert ix.compile(trace[-1].text, target="interpreter")(0) == trace[0].run(0)


def test_inlining_a_chain_of_calls_copies_each_op_once():
    class Counter(Observer):
        created = 0

        def op_created(self, op):
            self.created += 1

    module = load(calls(300, f"%y = arith.negf %x : f32\n%z = {CALL.format('%y')}\nreturn %z : f32"))
    with observed_by(counter := Counter()):
        inline(module)
    assert [op.name for op in module.walk()[2:-1]] == ["arith.negf"] * 300
    assert counter.created < 2 * 300


def test_inlining_stops_before_regions_nest_too_deeply():
    branch = f"%y = {CALL.format('%x')}\n%z = arith.addf %x, %y : f32\nscf.yield %z : f32"
    body = f"%r = scf.if %flag -> f32 {{ {branch} }} else {{ scf.yield %x : f32 }}\nreturn %r : f32"
    module = load(calls(100, body))
    inline(module)
    assert ix.compile(ir.format_ir(module), cache=False)(1.0, True) == 101
