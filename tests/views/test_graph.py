import importlib
import pkgutil
import re
from dataclasses import astuple

import numpy as np
import pytest

from irexplorer import dialects, ir, rewrite
from irexplorer.dialects import arith, memref, stream
from irexplorer.trace import Trace
from irexplorer.views import graph_of, to_graphviz
from irexplorer.views.formulas.phrases import _PHRASES
from irexplorer.views.graph import NODE_BUDGET
from irexplorer.views.reports.picture import to_svg
from support.traces import DENSE_LAYER, REDUNDANT, chain, irregular_chain, lower, trace_of

LOOP = """
func.func @main(%m: memref<4xf32>, %x: f32, %n: index) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %y = arith.negf %x : f32
  scf.for %i = %zero to %n step %one {
    memref.store %y, %m[%i] : memref<4xf32>
    memref.store %x, %m[%zero] : memref<4xf32>
  }
  return
}
"""

BRANCHES = """
func.func @main(%c: i1, %x: f32) -> f32 {
  cf.cond_br %c, ^yes, ^no
^yes:
  cf.br ^no
^no:
  return %x : f32
}
"""


def title(node):
    return "".join(token.text for token in node.title)


def by_title(graph):
    return {title(node): node for node in graph.walk()}


def edges(graph):
    titles = {node.id: title(node) for node in graph.nodes}
    return {(titles[edge.source], titles[edge.target], edge.kind) for edge in graph.edges}


def test_a_function_is_a_box_of_formulas_and_shapes():
    (main,) = graph_of(trace_of(DENSE_LAYER, "cse")[0].diff).nodes
    assert [(title(node), node.caption) for node in main.body.nodes] == [
        ("%x", "8×16 f32"),
        ("%w", "16×32 f32"),
        ("%b", "32 f32"),
        ("%0 = %x @ %w", "stablehlo.dot_general · 8×32 f32"),
        ("%1 = broadcast(%b)", "stablehlo.broadcast_in_dim · 8×32 f32"),
        ("%2 = %0 + %1", "stablehlo.add · 8×32 f32"),
        ("%3 = max(%2, 0)", "stablehlo.maximum · 8×32 f32"),
        ("return %3", ""),
    ]
    assert len(main.body.edges) == 7


def test_an_op_may_take_over_from_part_of_a_formula_that_stays():
    text = """func.func @main(%x: tensor<4xi32>, %n: i32) -> (tensor<4xi32>, i32) {
      %twice = arith.addi %n, %n : i32
      %y = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          outs(%x : tensor<4xi32>) {
      ^bb0(%old: i32):
        %again = arith.addi %n, %n : i32
        %new = arith.muli %old, %again : i32
        linalg.yield %new : i32
      } -> tensor<4xi32>
      return %y, %twice : tensor<4xi32>, i32
    }"""

    def merge(module):
        outer, inner = module.walk(arith.AddI)
        with rewrite.rewriting(merge, inner):
            inner.replace_with(ir.Builder(outer.block, outer, inner).add(ir.clone(outer, {})).results)

    assert any(node.mark == "replaced" for node in graph_of(trace_of(text, merge)[1].diff).walk())


def test_a_replaced_op_lives_on_in_its_successor():
    marked = [node for node in graph_of(trace_of(REDUNDANT, lower)[1].diff).walk() if node.mark]
    assert [(title(node), node.mark, node.note) for node in marked] == [
        ("%1 = -%y", "replaced", ""),
        ("%2 = %x + %1", "replaced", "was arith.subf"),
    ]


def test_a_vanished_op_is_a_ghost_with_its_old_edges():
    text = REDUNDANT.replace(
        "%again = arith.addf %x, %y", "%c = arith.constant 1.0 : f32\n%again = arith.mulf %x, %c"
    )
    (main,) = graph_of(trace_of(text, "canonicalize")[1].diff).nodes
    nodes = by_title(main.body)
    assert nodes["%again = %x * 1"].mark == "removed"
    assert nodes["%product = %0 * %x"].mark == "changed"
    assert {
        ("%x", "%again = %x * 1", "removed"),
        ("%again = %x * 1", "%product = %0 * %x", "removed"),
    } <= edges(main.body)


def test_a_captured_value_leads_to_the_box_and_stores_keep_their_order():
    (main,) = graph_of(trace_of(LOOP, "cse")[0].diff).nodes
    loop = "for %i in range(%n)"
    assert ("%y = -%x", loop, "data") in edges(main.body)
    assert ("%m[%i] = %y", "%m[0] = %x", "order") in edges(by_title(main.body)[loop].body)


def test_blocks_are_joined_by_their_branches():
    (main,) = graph_of(trace_of(BRANCHES, "cse")[0].diff).nodes
    assert edges(main.body) == {
        ("^bb0", "^bb1", "control"),
        ("^bb0", "^bb2", "control"),
        ("^bb1", "^bb2", "control"),
    }


def test_a_folded_box_tells_what_it_hides():
    diff = trace_of(REDUNDANT, lower)[1].diff
    (main,) = graph_of(diff, {graph_of(diff).nodes[0].id: False}).nodes
    assert main.body is None
    assert (main.contents.operations, main.contents.changes) == (7, 2)


@pytest.mark.parametrize("length", [100, 5000])
def test_a_long_function_is_folded_around_its_change(length):
    text = chain(length).replace(f"arith.mulf %{length - 9},", f"arith.subf %{length - 9},")
    nodes = list(graph_of(trace_of(text, lower)[1].diff).walk())
    assert len(nodes) <= NODE_BUDGET
    assert [node.note for node in nodes if node.note] == ["was arith.subf"]


def test_every_op_can_be_reached_by_unfolding():
    diff = trace_of(chain(3000), "cse")[0].diff
    folds = {f"each:{node.id}": True for node in graph_of(diff).walk() if node.repeats > 1}
    while folded := [node.id for node in graph_of(diff, folds).walk() if node.contents and not node.body]:
        folds |= dict.fromkeys(folded, True)
    assert {node.op for node in graph_of(diff, folds).walk()} >= set(list(diff.after.ops)[3:])


def test_every_step_of_a_compilation_draws():
    for step in trace_of(DENSE_LAYER):
        graph = graph_of(step.diff)
        nodes = list(graph.walk())
        assert len({node.id for node in nodes}) == len(nodes) <= NODE_BUDGET, step
        for level in [graph, *(node.body for node in nodes if node.body)]:
            ends = {end for edge in level.edges for end in (edge.source, edge.target)}
            assert ends <= {node.id for node in level.nodes}, step
        if step.changed:
            shows_change = any(
                node.mark or node.note or (node.contents and node.contents.changes) for node in nodes
            )
            assert shows_change or graph.remark, step


def test_dot_has_clusters_and_keeps_names_as_text():
    text = LOOP.replace("@main", r'@"<b>\"&lt;"')
    source = to_graphviz(graph_of(trace_of(text, "cse")[0].diff)).source
    assert source.count("subgraph cluster_") == 2
    assert "lhead=cluster_" in source
    assert r'label="@\"<b>\\22&amp;lt;\"\nfunc.func"' in source


def test_a_constant_array_goes_by_the_name_that_the_user_gave_it():
    source = """func.func @main() -> tensor<2xf32> {
      %weights = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
      %cst = arith.constant dense<[3.0, 4.0]> : tensor<2xf32>
      %sum = arith.addf %weights, %cst : tensor<2xf32>
      return %sum : tensor<2xf32>
    }"""
    nodes = graph_of(trace_of(source, "cse")[0].diff).walk()
    assert "%sum = %weights + [3, 4]" in ["".join(token.text for token in node.title) for node in nodes]


def test_one_op_becomes_many_and_each_side_can_be_drawn_alone():
    diff = trace_of(REDUNDANT, lower)[1].diff
    before, after = (list(graph_of(diff, side=side).walk()) for side in ("before", "after"))
    (old,) = (node for node in before if node.mark)
    assert (title(old), old.mark, old.note) == ("%1 = %x - %y", "replaced", "becomes arith.negf, arith.addf")
    assert [node.was for node in after if node.mark] == [[old.id], [old.id]]
    assert [node.id for node in before if not node.mark] == [node.id for node in after if not node.mark]


def test_many_ops_become_one():
    trace = trace_of(DENSE_LAYER)
    diff = trace["iree-dispatch-creation-elementwise-op-fusion"].diff
    (fused,) = (node for node in graph_of(diff).walk() if "max(" in title(node))
    before = {node.id: node for node in graph_of(diff, side="before").walk()}
    assert fused.mark == "replaced"
    assert len(fused.was) > 1
    assert before[fused.id].mark == "replaced"
    assert {before[old].mark for old in fused.was} == {"replaced"}


def test_only_the_overlay_has_ghosts():
    def sweep(module):
        module.walk(memref.Store)[0].erase()

    diff = trace_of(LOOP, sweep)[1].diff
    marks = {
        side: [n.mark for n in graph_of(diff, side=side).walk() if n.mark]
        for side in (None, "before", "after")
    }
    assert marks == {None: ["removed"], "before": ["removed"], "after": []}


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (1, 2, [("note", "1", "2")]),
        (None, "x", [("note", "", '"x"')]),
        ("x", None, [("note", '"x"', "")]),
        ("-" * 100_000 + "a", "-" * 100_000 + "b", [("note", '…-------a"', '…-------b"')]),
        (
            ir.Dictionary({"rows": 8, "lanes": 4}),
            ir.Dictionary({"rows": 8, "lanes": 16}),
            [("lanes", "4", "16")],
        ),
    ],
    ids=["number", "gained", "lost", "long", "compound"],
)
def test_a_changed_attribute_shows_old_and_new(old, new, shown):
    def first(module):
        if old is not None:
            module.walk(arith.DivF)[0].set_attribute("note", old)

    def second(module):
        module.walk(arith.DivF)[0].set_attribute("note", new)

    (node,) = (node for node in graph_of(trace_of(REDUNDANT, first, second)[2].diff).walk() if node.mark)
    assert (node.mark, list(map(astuple, node.changes))) == ("changed", shown)


def test_within_draws_one_executable_open():
    step = trace_of(DENSE_LAYER)["iree-stream-refine-usage"]
    diff = step.diff
    (executable,) = diff.after.root.walk(stream.Executable)
    (box,) = graph_of(diff, within=executable.id).nodes
    assert (box.op, box.caption) == (executable.id, "stream.executable · max(a @ b + c, 0)")
    assert any("@" in title(node) and node.family == "loop nests" for node in box.body.walk())


def test_a_long_block_without_repeats_is_cut_into_runs_that_cover_it():
    (main,) = graph_of(trace_of(irregular_chain(3000), "cse")[0].diff).nodes
    runs = [node for node in main.body.nodes if node.kind == "group"]
    assert 10 < len(runs) < 70
    assert (
        sum(node.contents.operations if node.contents else node.kind == "op" for node in main.body.nodes)
        == 3002
    )


def test_a_block_that_branches_to_itself_has_an_edge_to_itself():
    graph = graph_of(trace_of(BRANCHES.replace("cf.br ^no", "cf.cond_br %c, ^yes, ^no"), "cse")[0].diff)
    assert ("^bb1", "^bb1", "control") in edges(graph.nodes[0].body)
    assert "goto" in to_svg(graph)


def test_every_op_has_words_for_its_hint_and_every_phrase_fits_its_op():
    kinds = {kind.name: kind for kind in all_ops()}
    assert [name for name, kind in kinds.items() if len((kind.__doc__ or "").split()) < 2] == []
    for name, template in _PHRASES.items():
        assert set(re.findall(r"{(\w+)", template)) <= kinds[name].schema.fields.keys(), name


def all_ops():
    for module in pkgutil.walk_packages(dialects.__path__, "irexplorer.dialects."):
        for kind in vars(importlib.import_module(module.name)).values():
            if isinstance(kind, type) and issubclass(kind, ir.Op) and "name" in vars(kind):
                yield kind


def test_huge_names_and_constants_stay_small_in_every_form():
    name = "<script>" + "x" * 100_000
    module = ir.parse(
        f"""func.func private @"{name}"(%{name[8:]}: tensor<25000000xf32>) -> tensor<25000000xf32> {{
          %0 = arith.constant dense<0.0> : tensor<25000000xf32>
          %r = func.call @"{name}"(%0) : (tensor<25000000xf32>) -> tensor<25000000xf32>
          %s = arith.addf %r, %{name[8:]} : tensor<25000000xf32>
          return %s : tensor<25000000xf32>
        }}"""
    )
    (constant,) = (op for op in module.walk() if op.name == "arith.constant")
    elements = np.zeros(25_000_000, np.float32)
    elements[1] = 1
    constant.set_attribute("value", ir.DenseElements(constant.result.type, elements))
    graph = graph_of(Trace(module, [])[0].diff)
    assert any("([…])" in title(node) for node in graph.walk())
    assert max(map(len, [repr(graph), to_graphviz(graph).source, to_svg(graph)])) < 10_000
    assert "<script" not in to_svg(graph)
