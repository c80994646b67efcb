from irexplorer.trace.dataflow.cone import cone
from irexplorer.views.graph import graph_of, search
from support.traces import chain, trace_of

LOOP = """
func.func @main(%x: f32, %y: f32, %n: index) -> (f32, f32) {
  %start = arith.negf %x : f32
  %captured = math.exp %x : f32
  %apart = math.sin %y : f32
  %sum = scf.for %i = %n to %n step %n iter_args(%carried = %start) -> f32 {
    %aside = math.cos %apart : f32
    %next = arith.addf %carried, %captured : f32
    scf.yield %next : f32
  }
  %after = math.sqrt %sum : f32
  return %after, %apart : f32, f32
}
"""


def related(name):
    diff = trace_of(LOOP, "cse")[0].diff
    only = cone([diff.after.ops[op] for op in search(diff, f"%{name} =")])
    return {node.title[0].text for node in graph_of(diff, only=only).walk()}


def test_search_reads_formulas_and_op_names_in_folded_boxes():
    diff = trace_of(chain(500), "cse")[0].diff
    assert len(search(diff, "%499 * 2")) == 1
    assert len(search(diff, "MULF")) == 500
    assert search(diff, "(.*") == []


def test_a_cone_passes_in_and_out_of_a_loop():
    assert related("next") >= {"%x", "%start", "%captured", "%sum", "%next", "%after"}
    assert not related("next") & {"%y", "%apart", "%aside"}


def test_a_loop_that_feeds_the_op_is_kept_whole():
    assert related("after") >= {"%aside", "%apart", "%next"}
