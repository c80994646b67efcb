import gc
import weakref

import numpy as np
import pytest

from irexplorer import ir, rewrite
from irexplorer.dialects import arith
from irexplorer.rewrite import journal
from irexplorer.trace.moment import moment_of
from irexplorer.trace.snapshot import Snapshot
from support.traces import DENSE_LAYER, REDUNDANT, chain, trace_of


@pytest.fixture(autouse=True)
def many_checkpoints(monkeypatch):
    monkeypatch.setattr(journal, "_FEWEST_EDITS_BETWEEN_CHECKPOINTS", 0)


def described(module):
    return [(op.id, [value.id for value in op.operands], op.result_types) for op in module.walk()]


def replayed(trace, position):
    """From the input, with no checkpoint and no spare."""
    plain = rewrite.Journal(trace[0].module)
    plain.edits = trace.journal.edits
    return plain.module_at(position)


def test_a_moment_is_the_same_whichever_way_it_is_reached():
    trace = trace_of(DENSE_LAYER)
    places = [(step.index, rewrite) for step in trace for rewrite in [*range(len(step.rewrites)), None]]
    expected = {}
    order = np.random.default_rng(0).permutation(len(places))
    for place in [*places, *places[::-3], *(places[at] for at in order[:50])]:
        moment = moment_of(trace, *place)
        if moment.position not in expected:
            expected[moment.position] = described(replayed(trace, moment.position))
        assert described(moment.diff.after.root) == expected[moment.position], place


def test_ops_that_a_user_holds_outlast_any_amount_of_stepping():
    trace = trace_of(DENSE_LAYER)
    added = list(next(step for step in trace if step.changed).diff.added.values())
    texts = list(map(ir.format_ir, added))
    for step in [*trace, *reversed(trace)]:
        moment_of(trace, step.index)
    assert texts
    assert list(map(ir.format_ir, added)) == texts


def test_an_op_may_stay_detached_across_rewrites():
    def place_late(module):
        subtraction = module.walk(arith.SubF)[0]
        waiting = arith.NegF(subtraction.lhs)
        for number in range(30):
            with rewrite.rewriting(place_late, subtraction):
                subtraction.set_attribute("count", number)
        waiting.move_before(subtraction)
        with rewrite.rewriting(place_late, subtraction):
            subtraction.lhs = waiting.result

    diff = moment_of(trace_of(REDUNDANT, place_late), 1, 30).diff
    assert [diff.after.ops[op].lhs.producer.name for op in diff.changed] == ["arith.negf"]


def test_names_and_excerpts_agree_with_the_whole_text():
    for step in trace_of(DENSE_LAYER)[::6]:
        snapshot = step.diff.after
        names = ir.Printer().names(snapshot.root)
        assert {value: snapshot.names[value] for value in reversed(names)} == names
        alone = Snapshot(snapshot.root)
        for op, line in zip(snapshot.listing.owners, snapshot.listing.lines, strict=True):
            assert op is None or snapshot.lines_of(op) == alone.lines_of(op)
            if op and op.dialect == "arith":
                assert snapshot.lines_of(op) == [line.strip()]


def test_an_excerpt_counts_a_long_body():
    snapshot = trace_of(chain(300), "cse")[0].diff.after
    function = snapshot.root.children()[0]
    assert snapshot.lines_of(function) == ["func.func @main(%x: f32) -> f32 {", "  // 303 ops", "}"]


def test_a_dropped_trace_is_freed():
    trace = trace_of(DENSE_LAYER)
    roots = [weakref.ref(moment_of(trace, step.index).diff.after.root) for step in trace]
    watched = [weakref.ref(trace), weakref.ref(trace.journal), *roots]
    del trace
    gc.collect()
    gc.collect()
    assert not any(each() for each in watched)
