import pytest

from irexplorer.views import graph_of, to_graphviz
from irexplorer.views.graph import NODE_BUDGET
from support.traces import DENSE_LAYER, REDUNDANT, chain, lower, trace_of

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
