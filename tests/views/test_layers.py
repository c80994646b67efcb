"""The graph, the source pane and the reports of a model that has layers."""

import json
import random
import runpy
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import flow, stablehlo
from irexplorer.frontends import sizes
from irexplorer.frontends.compound.windows.convolutions import convolution
from irexplorer.frontends.origins import Frame, Layer, Listing, Origins, frames_in, scopes
from irexplorer.ir.origin import layers_of, stack_of
from irexplorer.trace import Trace
from irexplorer.trace.performance.sites import sites_of
from irexplorer.views import graph_of, to_graphviz
from irexplorer.views.answers import Answers
from irexplorer.views.graph.gathering import gather
from irexplorer.views.reports.benchmark import Benchmark
from irexplorer.views.reports.picture import to_svg
from support.layered import block, module_of, tower

X = np.ones((8, 16), "f4")


@pytest.fixture(scope="module")
def trace():
    return ix.trace(module_of(tower))


def text(tokens):
    return "".join(part for part, _ in tokens)


def walk(graph):
    for node in graph["nodes"]:
        yield node
        yield from walk(node["body"]) if node["body"] else ()


def graph(trace, step=0, folds=None, **query):
    return Answers(trace).answer("graph", {"step": step, "folds": folds or {}, **query})


def layers_in(drawn):
    return {text(node["title"]): node for node in walk(drawn) if node["family"] == "layer"}


def op_in(trace, layer):
    products = trace[0].module.walk(stablehlo.DotGeneral)
    return next(op.id for op in products if layers_of(op.location)[-1].name == layer)


def line_with(answers, code):
    return next(row for row in answers.answer("source", {}) if text(row.get("tokens", [])).strip() == code)


def test_the_first_graph_is_the_models_layers_with_equal_blocks_stacked(trace):
    boxes = layers_in(graph(trace))
    assert [(name, node["caption"], node["repeats"], bool(node["body"])) for name, node in boxes.items()] == [
        ("stem", "Linear · 8×16 f32", 1, False),
        ("body", "Body · 8×16 f32", 1, True),
        ("blocks.0 … blocks.2", "Block · 8×16 f32", 3, False),
        ("head", "Linear · 8×16 f32", 1, False),
    ]
    opened = graph(trace, folds={boxes["blocks.0 … blocks.2"]["id"]: True})
    assert "%1 = %0 @ up.weight" in [text(node["title"]) for node in walk(opened)]


def test_layers_last_to_the_final_step_and_keep_their_ids(trace):
    first, last = layers_in(graph(trace)), layers_in(graph(trace, len(trace) - 1)["nodes"][0]["body"])
    assert [last[name]["id"] for name in first] == [node["id"] for node in first.values()]
    lowered = layers_in(graph(trace, trace["iree-stablehlo-to-iree-input"].index))
    assert lowered["head"]["note"] == "2 changed"
    fused = graph(trace, [step.index for step in trace if step.phase == "flow"][-1])
    assert [text(node["title"]) for node in walk(fused) if node["family"] == "layer"].count("head") == 1
    kernels = [
        op
        for op in trace["iree-flow-outline-dispatch-regions"].module.walk(flow.Dispatch)
        if op.parent.name == "func.func"
    ]
    assert [layers_of(op.location)[-1].name for op in kernels[1:3]] == [
        "body.blocks.0.up",
        "body.blocks.0.down",
    ]


def test_a_layer_that_is_called_twice_has_two_boxes():
    twice = Trace(module_of(lambda net, x: block(net, "shared", block(net, "shared", x))), [])
    assert [text(node["title"]) for node in walk(graph(twice)) if node["layer"]] == ["shared", "shared"]


def test_a_value_keeps_its_edge_to_each_of_many_layers():
    def fan(net, x):
        parts = [net.linear(name, x) for name in "abcdefghijkl"]
        return net.here().concatenate(parts, 0)

    assert len(graph(Trace(module_of(fan), []))["nodes"][0]["body"]["edges"]) == 12 + 12 + 1


@pytest.mark.parametrize("seed", range(20))
def test_gathered_groups_form_no_cycle(seed):
    draw = random.Random(seed)
    keys = [draw.choice(["a", "b", "c", "d", None]) for _ in range(60)]
    needs = [draw.sample(range(node), min(node, draw.randrange(3))) for node in range(60)]
    groups = gather(keys, needs)
    homes = {node: at for at, group in enumerate(groups) for node in group}
    assert sorted(node for group in groups for node in group) == list(range(60))
    assert all(len({keys[node] for node in group}) == 1 for group in groups)
    assert all(homes[earlier] <= homes[node] for node in homes for earlier in needs[node])


def test_interleaved_layers_are_gathered():
    assert gather("qkqkm", [[], [], [0], [1], [2, 3]]) == [[0, 2], [1, 3], [4]]
    assert gather("aba", [[], [0], [1]]) == [[0], [1], [2]]


def test_search_finds_a_layer_and_the_selection_opens_its_boxes(trace):
    found, _weight = Answers(trace).answer("search", {"step": 0, "text": "blocks.1.down"})
    assert found == op_in(trace, "body.blocks.1.down")
    assert [node["op"] for node in walk(graph(trace, selection=found, focus=found)) if node["lit"]] == [found]


def test_a_line_lights_all_that_it_made_at_every_step(trace):
    answers = Answers(trace)
    line = line_with(answers, 'x = block(net, f"blocks.{number}", x)')
    assert line["made"] == 12
    made, lineage = answers.follower.source.made_by(line["index"]), answers.follower.lineage
    for step in trace[::17]:
        each = {heir for op in made for heir in lineage.follow(op, step.position)}
        assert lineage.follow_all(made, step.position) == each
    drawn = layers_in(graph(trace, selection=line["op"], line=line["index"]))
    assert [name for name, node in drawn.items() if node["lit"]] == ["blocks.0 … blocks.2"]


def test_a_dispatch_leads_back_to_its_layers_and_calls_even_in_a_saved_trace(trace, tmp_path):
    trace.save(tmp_path / "t.irxtrace")
    step = [step for step in trace if step.phase == "flow"][-1]
    dispatch = [
        op.id for op in step.module.walk() if op.name == "flow.dispatch" and op.parent.name == "func.func"
    ][3]
    query = {"step": step.index, "selection": dispatch}
    origin = Answers(ix.load(tmp_path / "t.irxtrace")).answer("provenance", query)["origin"]
    assert origin["layers"] == ["body.blocks.1.up (Linear)", "body.blocks.1 (Block)"]
    assert [entry["function"] for entry in origin["stack"]] == ["linear", "block", "tower"]


def test_layers_and_stacks_survive_printing():
    module = module_of(lambda net, x: net.linear('a/b:c@1%41 "q"', x))
    (product,) = ir.parse(ir.format_ir(module, locations=True)).walk(stablehlo.DotGeneral)
    assert layers_of(product.location) == (Layer('a/b:c@1%41 "q"', "Linear"),)
    assert [call.function for call in stack_of(product.location.declared)] == ["linear", "<lambda>"]


def test_a_layers_name_stays_text():
    hostile = '<b>&amp;"\\N'
    drawn = graph_of(Trace(module_of(lambda net, x: net.linear(hostile, x)), [])[0].diff)
    assert "<b>" not in to_svg(drawn)
    assert "&lt;b&gt;&amp;amp;" in to_svg(drawn)
    assert to_graphviz(drawn).source.count('label="<b>&amp;amp;\\"\\\\N') == 1
    assert all(node.id.isalnum() for node in drawn.walk() if node.layer)


def test_a_long_file_opens_on_the_functions_that_made_ops(tmp_path):
    library = tmp_path / "site-packages" / "zoo.py"
    library.parent.mkdir()
    library.write_text(
        "class Zoo:\n" + "    pass\n" * 200 + "    def run(net, x):\n        return net.linear('fc', x)\n"
    )
    zoo = runpy.run_path(str(library))["Zoo"]
    answers = Answers(Trace(module_of(lambda net, x: zoo.run(net, x)), []))
    names = [Path(file["name"]).name for file in answers.answer("source_files", {})]
    assert names == ["test_layers.py", "layered.py", "zoo.py"]
    assert [row.get("number") for row in answers.answer("source", {"file": 2})] == [1, None, 201, 202, 203]


def test_only_the_models_own_frames_are_kept():
    printed = """  File "/env/site-packages/timm/resnet.py", line 7, in forward
    x = self.fc(x)
  File "/env/site-packages/torch/nn/modules/linear.py", line 134, in forward
    return F.linear(input, self.weight, self.bias)"""
    outside = [Frame("caller.py", 1), Frame(ix.__file__, 1), Frame(json.__file__, 1)]
    location = Origins().locate([Layer("", "Net"), Layer("fc", "Linear")], [*outside, *frames_in(printed)])
    assert str(location) == '"/fc:Linear/"("forward"("/env/site-packages/timm/resnet.py":7:1))'
    assert len(stack_of(Origins().locate((), frames_in(printed)[1:]))) == 1


def test_an_error_names_the_layer():
    location = Listing("m.onnx", ["a = Relu(x)", "b = Odd(a)"]).locate(1, scopes(["encoder", "layer.0"]))
    assert str(ir.Diagnostic(location, "no such op")).splitlines() == [
        "m.onnx:2:1: error: no such op",
        "b = Odd(a)",
        "^^^^^^^^^^",
        "  layer:  encoder.layer.0",
    ]


def test_reports_name_the_layer(trace):
    profile = trace.profile(X)
    assert [(each.name, each.runs) for each in profile.layers if each.depth == 0] == [
        ("stem", 1),
        ("body", 6),
        ("head", 1),
    ]
    assert "body.blocks.*.up" in repr(profile)
    report = Benchmark((1.0,) * 3, 0.0, profile)
    assert "body.blocks.*.up" in repr(report)
    assert "body.blocks.*.up" in report._repr_html_()
    assert "dot_general in body.blocks.0.up" in repr(trace.why("body.blocks.0.up", "body.blocks.0.down"))
    found = trace.first_nan(np.full_like(X, np.inf))
    assert found.layer == "stem"
    assert "layer:  stem (Linear)" in repr(found)


def test_a_layer_stands_for_its_work_on_the_input_and_not_on_its_weights():
    def normalised(net, x):
        y = net.linear("fc", x)
        with net.layer("norm", "BatchNorm"):
            factors = net.apply(stablehlo.Rsqrt, net.here().parameter("variance", np.ones(16, "f4")))
            return net.apply(stablehlo.Multiply, y, net.here().broadcast(factors, X.shape))

    assert ix.trace(module_of(normalised)).why("fc", "norm")["fused"].happened


def test_padding_counts_for_the_convolution_that_reads_it():
    def convolutions(net, x):
        x = net.here().reshape(x, (1, 2, 8, 8))
        for name in "abc":
            with net.layer(name, "Conv2d"):
                kernel = net.here().parameter(f"{name}.weight", np.ones((2, 2, 3, 3), "f4"))
                x = convolution(net.here(), x, kernel, padding=[(1, 1), (1, 1)])
        return x

    trace = ix.trace(module_of(convolutions))
    assert [site.layers[0].name for site in sites_of(trace).values() if site.name == "fill"] == list("abc")
    # The kernel of one writes into the padding of the next.
    assert trace.why("a", "b")["fused"].happened is False


def test_sizes_that_layers_share_leave_them_alike():
    def shifts(net, x):
        for number in range(3):
            with net.layer(f"h.{number}", "Shift"):
                x = net.apply(stablehlo.Add, net.linear("fc", x), number + 1.0)
        return x

    boxes = layers_in(graph(ix.trace(module_of(shifts, sizes.symbol("batch")), passes=[])))
    assert [(name, node["repeats"]) for name, node in boxes.items()] == [("h.0 … h.2", 3)]


def test_the_ops_of_an_edit_stay_in_their_layer():
    step = ix.trace(module_of(tower), passes=[])[0]
    old = "%2 = stablehlo.tanh %1"
    new = "%new = stablehlo.abs %1 : tensor<8x16xf32>\n%2 = stablehlo.sqrt %new"
    made = step.edit({old: new})["edit"].diff.added.values()
    assert [layers_of(op.location)[-1].name for op in made] == ["body.blocks.0"] * 2
    assert [stack_of(op.location)[0].place.source.name for op in made] == ["<edit>"] * 2


def shifted(first, second):
    """The trace of `(x + first) * second`, where those are weights."""

    def model(net, x):
        a, b = (net.build.parameter(*each) for each in [("first", X * first), ("second", X * second)])
        return net.apply(stablehlo.Multiply, net.apply(stablehlo.Add, x, a), b)

    return ix.trace(module_of(model), passes=[])


def test_two_versions_of_a_model_differ_only_in_the_weights_that_changed():
    diff = ix.compare(shifted(1, 2), shifted(1, 3)).diff()
    assert [diff.after.ops[op].sym_name for op in diff.changed] == ["second"]


@pytest.mark.parametrize("first", [np.nan, np.inf])
def test_the_first_nan_names_the_weight_that_it_came_from(first):
    assert shifted(first, 0).first_nan(X).notes[0].endswith("is in the weight 'first'.")
