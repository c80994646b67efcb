"""Users' rules, passes and dialects, through the public module alone."""

import inspect
import itertools

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import cli, extend
from irexplorer.api.inputs.sources import IR
from irexplorer.api.options import Options
from irexplorer.api.storage import cache, own_code
from irexplorer.extend import (
    Builder,
    Declined,
    after,
    apply_rules,
    before,
    constant,
    instead_of,
    module_pass,
    op_class,
    rule,
    without,
)
from irexplorer.ir import Source, parse
from irexplorer.passes.optional import OPTIONAL
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.views.answers import Answers
from support.manual import DOCS, examples_of, run_examples

Add, Multiply = op_class("stablehlo.add"), op_class("stablehlo.multiply")
SQUARE = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = stablehlo.multiply %x, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}"""
X = np.arange(4, dtype=np.float32)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    return run_examples("own-passes.md", tmp_path_factory.mktemp("manual"))


@pytest.fixture
def add_one():
    @module_pass("add-one")
    def add_one(module):
        """It is not idempotent, so a result tells how often it ran."""
        (end,) = module.walk(op_class("func.return"))
        build, (value,) = Builder.before(end), end.operands
        end.set_operand(0, build(Add(lhs=value, rhs=constant(build, 1, value.type))))

    return add_one


def test_the_manual_names_all_that_is_public():
    stable = (DOCS / "own-passes.md").read_text().partition("## What is stable")[2]
    assert [name for name in extend.__all__ if f"`{name}" not in stable] == []


def test_a_step_is_explained_and_outlives_its_process(manual, tmp_path):
    manual["trace"].save(tmp_path / "t.irxtrace")
    for trace in manual["trace"], ix.load(tmp_path / "t.irxtrace"):
        step = trace["double_by_adding"]
        assert step.description == "Replace `x * 2` with `x + x`, which needs no constant."
        assert (step.phase, step.why) == ("input", "you put it before input")
        assert step.rewrites[0].rule == "double_by_adding"
    assert np.allclose(trace.program(X), manual["f"](X))
    assert [each["reason"] for each in Answers(trace).answer("step_details", {"step": 1})["declined"]] == [
        "the factor is not 2"
    ]


def test_built_in_steps_keep_their_stored_names():
    changes = [before("input", "cse"), before("flow/cse", "cse", "cse"), instead_of("stream/cse#2", "dce")]
    positions = [step.position for step in Options(pipeline=tuple(changes)).steps(parse(SQUARE))]
    default = [step.position for step in default_pipeline().steps if step.position != "stream/cse#2"]
    assert [each for each in positions if each and "+" not in each] == default
    assert [each for each in positions if "+" in each] == [
        "start+cse",
        "flow/canonicalize+cse",
        "flow/canonicalize+cse#2",
        "stream/cse#2+dce",
    ]


def test_a_text_resumes_with_or_without_the_pass_which_runs_once(add_one):
    changes = [after("inline", add_one)]
    trace = ix.trace(SQUARE, pipeline=changes)
    for text, pipeline in [(trace[1].text, changes), (trace[2].text, changes), (trace[2].text, None)]:
        assert np.array_equal(ix.compile(text, pipeline=pipeline)(X), X * X + 1)


def test_a_dialect_that_is_declared_again_replaces_the_old_one(manual, tmp_path):
    bound = IR(Source(manual["text"]))
    cell = (
        examples_of("own-passes.md").partition("from irexplorer.extend import Attr")[2].partition("@rule")[0]
    )
    exec(f"from irexplorer.extend import Attr{cell.replace('] * op', '] + op')}", {"__name__": "cell"})
    assert np.array_equal(ix.compile(bound, target="interpreter")(X), X + 3)
    assert ix.trace(bound, passes=manual["lower_scale"])[1].changed


def test_the_cache_tells_pipelines_apart(monkeypatch, tmp_path):
    monkeypatch.setattr(own_code, "digest", lambda: "the same compiler")
    assert cache.key_of(["x"], Options()) != cache.key_of(["x"], Options(pipeline=(without("cse"),)))
    monkeypatch.setenv("IRX_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("IRX_CACHE_MEGABYTES", "10")
    for amount in 1, 2:

        @rule
        def shift(op: Multiply, build, amount=amount):
            return build(Add(lhs=op.lhs, rhs=constant(build, amount, op.result.type)))

        assert np.array_equal(ix.compile(SQUARE, pipeline=before("input", shift))(X), X + amount)


def test_every_optimisation_can_be_turned_off():
    weights = np.linspace(-1, 1, 64, dtype=np.float32).reshape(8, 8)

    def layer(x):
        exponentials = np.exp(np.tanh(x @ weights + 1).reshape(8, 1, 8))
        return np.concatenate([exponentials / exponentials.sum(-1, keepdims=True), exponentials])

    trace = ix.trace(layer, weights, pipeline=list(map(without, OPTIONAL)))
    assert not {step.name for step in trace} & set(OPTIONAL)
    assert np.allclose(trace.program(weights), layer(weights))


def test_a_pass_that_fails_later_names_the_change():
    with pytest.raises(ix.Error, match=r"may need the default pipeline.*'canonicalize' is turned off"):
        ix.compile(SQUARE.replace("4x", "?x"), pipeline=[without("canonicalize")])
    idle = module_pass("idle")(lambda module: None)
    with pytest.raises(ix.Error, match="'iree-stablehlo-to-iree-input' is turned off, and 'idle' was put in"):
        ix.compile(SQUARE, pipeline=[instead_of("iree-stablehlo-to-iree-input", idle)])


def divide(op: Multiply, build):
    return 1 / 0


def swap(op: Multiply, build):
    return build(Add(lhs=op.lhs, rhs=op.rhs))


def swap_back(op: Add, build):
    return build(Multiply(lhs=op.lhs, rhs=op.rhs))


def grow(op: Multiply, build):
    return build(Multiply(lhs=build(Multiply(lhs=op.lhs, rhs=op.rhs)), rhs=op.rhs))


def fill_up(op: Multiply, build):
    for number in itertools.count():
        op.set_attribute("number", number)


def narrow(op: Add, build):
    return constant(build, 1, op.result.type.element)


def forget(op: Multiply, build):
    build(Add(lhs=op.lhs, rhs=op.rhs))


def waver(op: Multiply, build):
    build(Add(lhs=op.lhs, rhs=op.rhs))
    return Declined("on second thoughts")


def detach(op: Multiply, build):
    return Add(lhs=op.lhs, rhs=op.rhs)


def misbuild(op: Multiply, build):
    return build(Add(lhs=op.lhs))


@pytest.mark.parametrize(
    ("functions", "line", "words"),
    [
        ([divide], 1, "raised ZeroDivisionError on stablehlo.multiply"),
        ([misbuild], 1, "lacks 'rhs'; its fields are result, lhs, rhs"),
        ([swap_back, swap], 0, "'swap' and 'swap_back' keep firing, so they may undo each other"),
        ([grow], 0, "it has grown the IR from 4 ops to"),
        ([fill_up], 0, "had not finished after 204,000 edits"),
        ([swap, narrow], 0, "left invalid IR"),
        ([forget], 0, "returned None"),
        ([waver], 0, "changed the IR, and then declined"),
        ([detach], 0, "returned a stablehlo.add that is not in the IR"),
    ],
)
def test_a_faulty_rule_is_named_with_its_line_and_the_trace_so_far(functions, line, words):
    faulty = module_pass("faulty")(lambda module: apply_rules(module, list(map(rule, functions))))
    with pytest.raises(ix.Error) as raised:
        ix.compile(SQUARE, pipeline=[after("inline", faulty)])
    culprit, text = functions[-1], str(raised.value)
    assert text.startswith(f"{__file__}:{inspect.getsourcelines(culprit)[1] + line}:")
    assert f"the rule '{culprit.__name__}' of the pass 'faulty'" in text
    assert words in text
    assert [step.name for step in raised.value.trace] == ["input", "inline"]


def test_a_saved_trace_says_that_it_lacks_a_pass(tmp_path):
    with pytest.raises(ix.Error) as raised:
        ix.trace(SQUARE, pipeline=[after("inline", rule(divide))])
    raised.value.trace.save(tmp_path / "t.irxtrace")
    saved = ix.load(tmp_path / "t.irxtrace")
    assert str(saved.error) == str(raised.value)
    with pytest.raises(ix.Error, match="'divide' has yet to run, and a saved file does not hold its code"):
        saved.program(X)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: [without("iree-stream-materialize-copy-on-write")], "the passes after it need its work"),
        (lambda: [without("flow")], "is a whole phase"),
        (lambda: [without("cse"), without("flow/cse")], "turned off twice"),
        (lambda: [after("canonicalise", "cse")], "did you mean 'canonicalize'"),
        (lambda: [after("flow", "csee")], "did you mean 'cse'"),
        (lambda: [after("flow", swap)], "'swap' is not a rule or a pass yet"),
        (lambda: [after(rule(swap), "flow")], "give the phase or the pass first"),
        (lambda: [rule(swap)], "say where it goes"),
        (lambda: rule(lambda op, build: op), "annotated with its class"),
        (lambda: extend.meaning(lambda op, frame: 0), "annotated with its class"),
        (lambda: module_pass("cse"), "is a built-in pass"),
        (lambda: module_pass(swap), "needs a name"),
        (lambda: extend.dialect("arith"), "is a built-in dialect"),
        (lambda: op_class("stablehlo.multiplyy"), "did you mean 'stablehlo.multiply'"),
    ],
)
def test_a_mistake_is_explained(mistake, words):
    with pytest.raises(ix.Error, match=words):
        ix.compile(SQUARE, pipeline=mistake())


def test_the_command_loads_and_places_a_pass(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.mlir").write_text(SQUARE)
    (tmp_path / "mine.py").write_text(
        "from irexplorer.extend import *\n"
        "Add, Multiply = op_class('stablehlo.add'), op_class('stablehlo.multiply')\n"
        f"{inspect.getsource(swap)}"
        "module_pass('swap')(lambda module: apply_rules(module, [rule(swap)]))\n"
    )
    flags = ["f.mlir", "--plugin=mine.py"]
    assert cli.main(["run", *flags, "--before=input=swap", "--without=cse", "--input=3,3,3,3"]) == 0
    assert "6 6 6 6" in capsys.readouterr().out
    assert cli.main(["opt", *flags, "--swap"]) == 0
    assert "stablehlo.add" in capsys.readouterr().out
    (tmp_path / "mine.py").write_text("\nmisspelt\n")
    assert cli.main(["opt", *flags]) == 1
    assert capsys.readouterr().err.startswith("mine.py:2:1: error: mine.py raised NameError")
