"""Hoisted programs, compiled and run. H1 to H12 are the rules of docs/hoisting.md."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.analysis.devices import affinity_of
from irexplorer.dialects import arith, flow, util
from irexplorer.dialects.interfaces import HoistableAttribute
from irexplorer.ir import Dialect, Source, format_ir, parse, symbols_in
from irexplorer.passes.global_optimization.hoist_into_globals import hoist_into_globals
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.passes.stream import place_on_devices
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime import vulkan

TWO = {"a": "cpu", "b": "cpu"}
ON_A, ON_B = (f"stream.affinity = #hal.device.promise<@{name}>" for name in TWO)
T = "tensor<2xf32>"
W = f"dense<[0.5, 1.0]> : {T}"
X, WEIGHTS = np.array([3, 4], "f4"), np.array([0.5, 1], "f4")


def placed(text, **options):
    """The module just after placement, with these options for the hoisting step."""
    module = parse(Source(text, "test.mlir"))
    for step in default_pipeline(devices=TWO).steps:
        changed = replace(step, options={**step.options, **options})
        run_pipeline(module, [changed if step.pass_ is hoist_into_globals else step], verify_each=True)
        if step.pass_ is place_on_devices:
            break
    return module


def where(module, kind, *, at_load):
    ops = [op for op in module.walk(kind) if bool(op.enclosing(util.Initializer)) == at_load]
    return [affinity_of(op).device.leaf for op in ops]


def homes(module):
    hoisted = [op for name, op in symbols_in(module).items() if name.startswith("__hoisted")]
    return [affinity_of(op).device.leaf for op in hoisted]


def run(module, *arguments):
    return ix.compile(format_ir(module), devices=TWO)(*arguments)


def test_a_second_call_recomputes_and_uploads_no_constant(target):
    weights = np.linspace(-1, 1, 12, dtype="f4").reshape(4, 3)

    def layer(x):
        # On a traced array the arithmetic is the program's, where NumPy would do it while tracing.
        return x @ np.tanh(ix.transfer(weights, "d").T * 0.5)

    x = np.ones((2, 3), "f4")
    trace = ix.trace(layer, x, devices={"d": target})
    assert sum(kernel.runs for kernel in trace.profile(x).kernels) == 1
    program = trace.program
    np.testing.assert_allclose(program(x), x @ np.tanh(weights.T * 0.5), rtol=1e-5, atol=1e-6)
    if target == "vulkan":
        resident = program.to_device(x)
        program(resident)
        before = vulkan.counters()
        program(resident)
        after = vulkan.counters()
        assert after["submissions"] > before["submissions"]
        assert all(after[key] == before[key] for key in ("uploads", "pipelines", "queries"))


def test_h8_the_ops_own_affinity_wins_over_its_functions():
    module = placed(f"""func.func @main(%x: {T}) -> {T} attributes {{{ON_A}}} {{
      %w = stablehlo.constant {W}
      %e = stablehlo.exponential %w {{{ON_B}}} : {T}
      %y = stablehlo.add %x, %e : {T}
      return %y : {T}
    }}""")
    assert homes(module)[0] == "b"
    assert where(module, flow.Dispatch, at_load=True) == ["b"]
    assert where(module, flow.Dispatch, at_load=False) == ["a"]
    assert not where(module, flow.TensorTransfer, at_load=False)
    np.testing.assert_allclose(run(module, X), X + np.exp(WEIGHTS), rtol=1e-6)


def test_ops_with_different_affinities_do_not_share_a_kernel():
    module = placed(f"""func.func @main(%x: {T}) -> {T} {{
      %e = stablehlo.exponential %x {{{ON_B}}} : {T}
      %y = stablehlo.negate %e {{{ON_A}}} : {T}
      return %y : {T}
    }}""")
    assert where(module, flow.Dispatch, at_load=False) == ["b", "a"]


def test_h8_a_users_attribute_can_opt_in():
    notes = Dialect("notes")

    @notes.attribute("follows")
    @dataclass(frozen=True)
    class Follows(HoistableAttribute):
        pass

    @notes.attribute("stays")
    @dataclass(frozen=True)
    class Stays(HoistableAttribute):
        def attaches_to_hoisted_ops(self):
            return False

    module = placed(f"""func.func @main() -> {T}
        attributes {{notes.a = #notes.follows, notes.b = #notes.stays}} {{
      %w = stablehlo.constant {W}
      %e = stablehlo.exponential %w {{notes.c = #notes.follows}} : {T}
      return %e : {T}
    }}""")
    for op in (symbols_in(module)["__hoisted_tensor_2xf32"], *module.walk(util.Initializer)):
        assert {name for name in op.attributes if name.startswith("notes.")} == {"notes.a", "notes.c"}
    program = ix.compile(format_ir(module), devices=TWO)
    program()[...] = 0
    np.testing.assert_allclose(program(), np.exp(WEIGHTS), rtol=1e-6)


def test_h9_an_initializer_follows_its_inputs_and_a_guarded_trap_stays():
    module = placed(f"""util.global private @zero = 0 : i32
    util.global private @past_the_end = 9 : index
    func.func @main(%go: i1) -> ({T}, i32, f32) {{
      %w = util.global.load @late : {T}
      %e = math.exp %w : {T}
      %zero = util.global.load @zero : i32
      %i = util.global.load @past_the_end : index
      %one = arith.constant 1.0 : f32
      cf.cond_br %go, ^guarded, ^safe
    ^guarded:
      %quotient = arith.divsi %zero, %zero : i32
      %element = tensor.extract %e[%i] : {T}
      return %e, %quotient, %element : {T}, i32, f32
    ^safe:
      return %e, %zero, %one : {T}, i32, f32
    }}
    util.global private @late : {T}
    util.initializer {{
      %w = func.call @weights() : () -> {T}
      util.global.store %w, @late : {T}
      util.return
    }}
    func.func private @weights() -> {T} {{
      %w = arith.constant {W}
      return %w : {T}
    }}""")
    assert len(homes(module)) == 1
    assert len(where(module, arith.DivSI, at_load=False)) == 1
    np.testing.assert_allclose(run(module, False)[0], np.exp(WEIGHTS), rtol=1e-6)


def test_h10_extern_globals_are_set_after_loading(tmp_path):
    program = ix.compile(f"""ml_program.global private @w(#ml_program.extern<{T}>) : {T}
    ml_program.global private @b(#ml_program.extern<{T}>) : {T}
    func.func @main() -> {T} {{
      %w = ml_program.global_load_const @w : {T}
      %b = ml_program.global_load_const @b : {T}
      %y = stablehlo.subtract %w, %b : {T}
      return %y : {T}
    }}""")
    program.ireeMlProgramGlobalsInit(WEIGHTS, X)
    np.testing.assert_array_equal(program.main(), X - WEIGHTS)
    program.save(tmp_path / "f.irx")
    loaded = ix.load(tmp_path / "f.irx")
    loaded.ireeMlProgramGlobalsInit([X, WEIGHTS])
    np.testing.assert_array_equal(loaded.main(), WEIGHTS - X)
    with pytest.raises(ix.Error, match="takes a list of length 2, but was given one of length 1"):
        loaded.ireeMlProgramGlobalsInit([X])


@pytest.mark.parametrize(
    ("type_", "dtype", "value"),
    [("tensor<1xui8>", "u1", [200]), ("tensor<1x1xf32>", "f4", [[2.0]]), ("i32", "i4", 3)],
)
def test_h10_a_list_of_one_is_told_from_its_element_before_and_after_it_is_spread(type_, dtype, value):
    module = parse(f"ml_program.global public @w(#ml_program.extern : {type_}) : {type_}")
    for step in default_pipeline().remaining(module, through="input")[:3]:
        run_pipeline(module, [step], verify_each=True)
        for given in (value, [value], [np.array(value, dtype)]):
            program = ix.compile(format_ir(module), target="interpreter")
            program.ireeMlProgramGlobalsInit(given)
            assert program["global$w$get"]().tolist() == value


def test_h11_users_on_two_devices_get_a_copy_each_at_load():
    module = placed(f"""func.func @main(%x: {T}) -> ({T}, {T}) {{
      %w = stablehlo.constant {W}
      %e = stablehlo.exponential %w : {T}
      %here = stablehlo.add %x, %e : {T}
      %moved = flow.tensor.transfer %x : {T} to #hal.device.promise<@b>
      %there = stablehlo.multiply %moved, %e : {T}
      return %here, %there : {T}, {T}
    }}""")
    assert sorted(homes(module)) == ["a", "b"]
    assert len(where(module, flow.Dispatch, at_load=True)) == 1
    assert len(where(module, flow.TensorTransfer, at_load=True)) == 1
    assert len(where(module, flow.TensorTransfer, at_load=False)) == 2  # %x there, and the product back
    np.testing.assert_allclose(run(module, X), [X + np.exp(WEIGHTS), X * np.exp(WEIGHTS)], rtol=1e-6)


@pytest.mark.parametrize(
    ("attach", "home_of_v", "worker"),
    [("both", ON_A, "b"), ("global", ON_A, "a"), ("global", ON_B, "b")],
    ids=["both", "most bytes", "tie"],
)
def test_h12_the_initializer_runs_where_most_input_is(attach, home_of_v, worker):
    module = placed(
        f"""ml_program.global private @w({W}) : {T} {{{ON_A}}}
        ml_program.global private @v({W}) : {T} {{{home_of_v}}}
        func.func @main() -> {T} attributes {{{ON_B}}} {{
          %w = ml_program.global_load_const @w : {T}
          %v = ml_program.global_load_const @v : {T}
          %y = stablehlo.add %w, %v : {T}
          return %y : {T}
        }}""",
        attach=attach,
    )
    assert homes(module)[0] == "b"
    assert where(module, flow.Dispatch, at_load=True) == [worker]
    np.testing.assert_array_equal(run(module), 2 * WEIGHTS)


@pytest.mark.parametrize(
    ("other_user", "worker"), [(ON_A, "a"), (ON_B, "b"), (None, "b")], ids=["a", "b", "none"]
)
def test_h12_an_input_without_an_affinity_is_held_where_its_other_users_are(other_user, worker):
    other = f"""func.func @other(%x: {T}) -> {T} attributes {{{other_user}}} {{
      %w = ml_program.global_load_const @w : {T}
      %y = stablehlo.add %w, %x : {T}
      return %y : {T}
    }}"""
    module = placed(
        f"""ml_program.global private @w({W}) : {T}
        func.func @main() -> {T} attributes {{{ON_B}}} {{
          %w = ml_program.global_load_const @w : {T}
          %y = stablehlo.multiply %w, %w : {T}
          return %y : {T}
        }} {other if other_user else ""}""",
        attach="global",
    )
    assert (homes(module), where(module, flow.Dispatch, at_load=True)) == (["b"], [worker])
    np.testing.assert_array_equal(run(module), WEIGHTS**2)
