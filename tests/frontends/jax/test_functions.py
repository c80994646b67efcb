"""JAX functions give what JAX gives. Most cases are interpreted, which takes a tenth of the time."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import util
from irexplorer.ir.origin import layer_name, stack_of

jax = pytest.importorskip("jax")
jnp = jax.numpy

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(2, 8)).astype(np.float32)
W = RANDOM.normal(size=(8, 8)).astype(np.float32)
PARAMS = {"w": W, "b": W[0]}


def interpreted(model, *examples, **options):
    return ix.compile(model, *examples, target="interpreter", **options)


def assert_same(found, expected):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for one, other in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert one.dtype == other.dtype
        np.testing.assert_allclose(np.asarray(one), np.asarray(other), rtol=1e-4, atol=1e-5)


def first_step(model, *examples, **options):
    return ix.trace(model, *examples, target="interpreter", **options)[0]


def loss(params, x):
    with jax.named_scope("dense"):
        hidden = jax.nn.relu(x @ params["w"] + params["b"])
    return jnp.mean(hidden**2)


class Pair(NamedTuple):
    low: object
    high: object


@jax.tree_util.register_dataclass
@dataclass
class State:
    value: object
    scale: int = field(metadata={"static": True})


def control(x):
    total, rows = jax.lax.scan(lambda carry, row: (carry + row, carry * row), x[0], x)
    grown = jax.lax.while_loop(lambda y: y.sum() < 100, lambda y: y * 2, jnp.abs(total))
    return jax.lax.cond(x[0, 0] > 0, lambda: grown, lambda: -grown), [rows, None]


@pytest.mark.parametrize(
    ("function", "examples"),
    [
        (jax.vmap(lambda row: Pair(row.min(), row.max())), (X,)),
        (control, (X,)),
        (lambda state: State(jnp.sin(state.value) * state.scale, 5), (State(X, 3),)),
        (lambda x, rate: jnp.asarray(x, jnp.float16) * rate, (X, 0.5)),
        (lambda x, i: jnp.sin(x)[i], (X.astype(np.float64), np.arange(2))),
        (lambda x: x.at[0].set(1.0), (jnp.asarray(X),)),
        (lambda key, raw: jax.random.uniform(key, (3,)) + raw, (jax.random.key(1), jax.random.PRNGKey(0)[0])),
        (jax.jit(lambda x, unused: x + 1, donate_argnums=0), (X, W)),
    ],
    ids=["vmap", "control", "class", "weak", "narrowed", "methods", "key", "donated"],
)
def test_results_are_those_of_jax(function, examples):
    assert_same(interpreted(function, *examples)(*examples), jax.jit(function)(*examples))


def test_a_gradient_is_compiled_saved_and_shared_with_jax(tmp_path):
    step = jax.value_and_grad(loss)
    program = ix.compile(step, jax.eval_shape(lambda: PARAMS), X, dynamic={"x": {0: "batch"}})
    program.save(tmp_path / "step.irx")
    assert_same(ix.load(tmp_path / "step.irx")(PARAMS, x=jnp.asarray(W)), step(PARAMS, W))
    gradient = program(PARAMS, X)[1]["w"]
    assert jax.dlpack.from_dlpack(gradient).unsafe_buffer_pointer() == np.asarray(gradient).ctypes.data
    with pytest.raises(ix.Error, match=r"params\['w'\] has the shape \(2, 8\)"):
        program({**PARAMS, "w": X}, X)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "bool"])
def test_jax_arrays_go_in_without_a_copy(dtype):
    from irexplorer.runtime.calling.signature import as_array

    x = jnp.asarray(X, dtype)
    array = as_array(x, "x")
    assert (array.ctypes.data, array.dtype) == (x.unsafe_buffer_pointer(), x.dtype)


def test_x64_is_followed():
    with jax.enable_x64():
        assert interpreted(lambda x: jnp.sin(x), np.ones(2))(np.ones(2)).dtype == np.float64


def test_static_arguments_must_stay_the_same():
    @functools.partial(jax.jit, static_argnums=1, static_argnames="mode")
    def shaped(x, shape, offset, *, mode):
        return x.reshape(shape) + (offset if mode == "add" else -offset)

    program = interpreted(shaped, X, (4, 4), 4, kwargs={"mode": "add"})
    assert_same(program(X, (4, 4), 7, mode="add"), shaped(X, (4, 4), 7, mode="add"))
    assert_same(program(X, offset=1), shaped(X, (4, 4), 1, mode="add"))
    with pytest.raises(ix.Error, match=r"shape\[0\] is 2"):
        program(X, (2, 8), 7)
    jitted = ix.jit(shaped, target="interpreter")
    assert [jitted(X, shape, 1, mode="add").shape for shape in [(4, 4), (8, 2)]] == [(4, 4), (8, 2)]


def test_jit_compiles_once_for_a_dynamic_axis():
    traced = []

    @ix.jit(dynamic={"batch": {0: "n"}}, target="interpreter")
    def double(batch):
        traced.append(1)
        return {"y": jnp.multiply(batch["x"], 2)}

    assert [double({"x": x})["y"].shape for x in (X, X[:1], X.T)] == [(2, 8), (1, 8), (8, 2)]
    assert len(traced) == 2


def test_a_pytree_may_have_a_shape_and_a_dtype():
    @jax.tree_util.register_dataclass
    @dataclass
    class Scaled:
        value: object
        shape, dtype = X.shape, X.dtype

    program = interpreted(lambda x: Scaled(jnp.sin(x.value)), Scaled(X))
    assert_same(program(Scaled(-X)), Scaled(np.sin(-X)))


def test_a_dynamic_size_may_be_a_result():
    program = interpreted(lambda x: (jnp.sin(x), 2 * x.shape[0]), X, dynamic={"x": {0: "n"}})
    assert program(W)[1] == 16


def test_a_static_field_must_stay_the_same():
    program = interpreted(lambda state: jnp.sin(state.value) * state.scale, State(X, 3))
    with pytest.raises(ix.Error, match="the static part of state"):
        program(State(X, 4))


def test_a_numpy_function_is_traced_by_numpy_whatever_its_examples():
    assert interpreted(lambda x: np.mean(x), jnp.arange(3))(jnp.arange(3)).dtype == np.float64
    tanh = interpreted(lambda params: jax.tree.map(np.tanh, params), PARAMS)
    assert_same(tanh(PARAMS), jax.tree.map(np.tanh, PARAMS))


def test_a_function_that_imports_jax_itself_is_recognised():
    def late(x):
        from jax import nn

        return nn.softmax(x)

    assert_same(interpreted(late, X)(X), late(X))


def test_lowered_takes_the_arguments_that_jax_dropped():
    function = jax.jit(lambda unused, params, *, x: {"y": x @ params["w"] @ W})
    program = interpreted(function.lower(jax.random.key(0), PARAMS, x=X))
    assert_same(program(jax.random.key(0), params=PARAMS, x=X), function(0, PARAMS, x=X))


def test_an_export_keeps_its_symbols_and_takes_the_cpu_of_its_platforms():
    def function(x):
        return jax.lax.platform_dependent(x, cuda=jnp.sin, default=jnp.cos).sum(0) / x.shape[0]

    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2 * b, 8"), np.float32)
    exported = jax.export.export(jax.jit(function), platforms=["cuda", "cpu"])(spec)
    program = interpreted(jax.export.deserialize(exported.serialize()))
    assert_same([program(X), program(x=W)], [function(X), function(W)])
    with pytest.raises(ix.Error, match="Division had remainder"):
        program(W[:3])
    with pytest.raises(ix.Error, match="dynamic= cannot change"):
        interpreted(exported, dynamic={0: {1: "n"}})


def test_closed_over_arrays_are_named_parameters():
    layers = [{"kernel": jnp.asarray(W.T)}]
    inner = jax.jit(lambda x: x @ layers[0]["kernel"])

    def model(x):
        return jax.lax.fori_loop(0, 2, lambda _, y: inner(y) @ W, x)

    step = first_step(model, X, dynamic={"x": {0: "batch"}})
    assert {op.sym_name for op in step.module.walk(util.Global)} == {"layers.0.kernel", "W"}
    assert_same(step.run(W), model(W))


def test_each_op_has_its_expression_and_its_scope():
    module = first_step(jax.grad(loss), PARAMS, X).module
    (main,) = (op for op in module.children() if op.name == "func.func")
    assert [each.name for each in main.arguments] == ["params_w", "params_b", "x"]
    places = {op: stack_of(op.location)[0].place for op in main.walk()}
    assert {span.source.name for span in places.values()} == {__file__}
    found = {
        (op.name, layer_name(op.location), at.source.text[at.start : at.end]) for op, at in places.items()
    }
    assert found >= {
        ("stablehlo.dot_general", "dense", 'x @ params["w"]'),
        ("stablehlo.dot_general", "backward.dense", 'x @ params["w"]'),
        ("stablehlo.maximum", "dense", 'jax.nn.relu(x @ params["w"] + params["b"])'),
    }


def test_a_transfer_moves_the_work_and_leaves_jax_alone():
    def split(x):
        return jnp.tanh(ix.transfer(jnp.sin(x), "b")).sum()

    step = first_step(jax.grad(split), X)
    (transfer,) = (op for op in step.module.walk() if op.name == "flow.tensor.transfer")
    assert stack_of(transfer.location)[0].function == "split"
    assert_same(step.run(X), jax.jit(jax.grad(split))(X))


@pytest.mark.parametrize(
    ("function", "marked", "words"),
    [
        (lambda x: jnp.sin(x) if x.sum() > 0 else x, "x.sum() > 0", "jax.lax.cond"),
        (lambda x: jnp.zeros(x.sum().astype(int)), "jnp.zeros(", "Python needs a number"),
        (lambda x: jnp.sin(x)[x > 0], "jnp.sin(x)[x > 0]", "jnp.where"),
        (lambda x: np.tanh(jnp.sin(x)), "np.tanh(", "given to NumPy"),
        (lambda x: jax.lax.scan(lambda c, r: (r, c), 0.0, x), "jax.lax.scan(", "c has type float32[]"),
        (lambda x: jnp.dot(x, x), "jnp.dot(x, x)", "contracting dimensions"),
        (lambda x: jnp.sin(x).astype(jnp.float8_e5m2) + 1, "astype", "f8E5M2"),
    ],
)
def test_an_error_names_the_line_and_the_remedy(function, marked, words):
    with pytest.raises(ix.Error) as caught:
        interpreted(function, X)
    at = stack_of(caught.value.location)[0].place
    assert marked in at.source.text[at.start : at.end]
    assert words in str(caught.value)
    assert "site-packages" not in str(caught.value)


@pytest.mark.parametrize("dynamic", [None, {"x": {0: "n"}}])
def test_all_that_is_unsupported_is_listed(dynamic):
    def function(x):
        jax.debug.print("{}", x, ordered=True)
        y = jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x)
        return jnp.linalg.eigvalsh(y.T @ y)

    with pytest.raises(
        ix.Error, match=r"(?s)callback to Python \(2 uses.*eigendecomposition \(1 use"
    ) as caught:
        interpreted(function, X, dynamic=dynamic)
    assert "jax.debug.print" in str(caught.value)
