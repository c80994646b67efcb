import gc
import json
import weakref

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.dialects import stablehlo, stream
from irexplorer.runtime.host.recording import EVENT_LIMIT, Recording, TimedCommand
from irexplorer.trace.performance.profile import Profile, lanes_of
from irexplorer.trace.performance.runs import runs_of
from irexplorer.trace.performance.sites import Site

X, W = np.ones((24, 8), np.float32), np.ones((8, 8), np.float32)

DYNAMIC = """
func.func @main(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>) -> tensor<?x8xf32> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
  return %y : tensor<?x8xf32>
}
"""

LOOP = """
func.func @main(%x: tensor<4xf32>, %trips: index) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y = scf.for %i = %c0 to %trips step %c1 iter_args(%so_far = %x) -> tensor<4xf32> {
    %next = stablehlo.add %so_far, %x : tensor<4xf32>
    scf.yield %next : tensor<4xf32>
  }
  %z = stablehlo.tanh %y : tensor<4xf32>
  return %z : tensor<4xf32>
}
"""

COUNTER = """
util.global private mutable @count = dense<0.0> : tensor<4xf32>
func.func @bump(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @count : tensor<4xf32>
  %new = stablehlo.add %old, %x : tensor<4xf32>
  util.global.store %new, @count : tensor<4xf32>
  return %new : tensor<4xf32>
}
func.func @nothing(%n: i32) -> i32 { return %n : i32 }
"""


def layers(x, w):
    return np.tanh(np.tanh(x @ w) @ w)


@pytest.fixture(scope="module")
def trace():
    return ix.trace(layers, X, W)


def test_sites_that_share_a_kernel_keep_their_own_times(trace):
    profile = trace.profile(X, W)
    first, second = profile.events
    assert [(total.name, total.runs) for total in profile.kernels] == [(first.site.name, 2)]
    assert 0 <= first.start < first.start + first.seconds <= second.start + 1e-9 < profile.seconds
    for step, kind in (0, stablehlo.DotGeneral), ("iree-stream-layout-slices", stream.CmdDispatch):
        times = [profile.seconds_of([op.id]) for op in trace[step].module.walk(kind)]
        assert times == [first.seconds, second.seconds]


def test_every_step_has_all_of_the_time_once(trace):
    profile = trace.profile(X, W)
    for step in filter(lambda step: step.changed, trace):
        assert profile.seconds_of(op.id for op in step.module.walk()) == pytest.approx(profile.busy_seconds)


def test_work_is_counted_from_the_kernel(trace):
    event = trace.profile(X, W).events[0]
    assert (event.flops, event.bytes) == (2 * 24 * 8 * 8 + 24 * 8, 2 * X.nbytes + W.nbytes)
    assert (trace.profile().events[0].flops, trace.profile().remarks) == (event.flops, [])
    assert (event.site.kind, event.site.computes) == ("product", "dot_general, tanh")


def test_dynamic_sizes_come_from_the_run():
    trace = ix.trace(DYNAMIC)
    assert "made up" in repr(trace.profile_examples())
    for rows in 3, 24:
        (event,) = trace.profile(X[:rows], W).events
        assert (event.flops, event.bytes) == (2 * rows * 8 * 8, 2 * X[:rows].nbytes + W.nbytes)
    assert trace.profile_examples().events[0].flops == event.flops
    assert "made up" in repr(trace.profile())


def test_a_gather_counts_only_what_it_reads():
    table, rows = np.ones((1000, 8), np.float32), np.zeros(2, np.int64)
    event = ix.trace(lambda table, rows: table[rows], table, rows).profile(table, rows).events[-1]
    assert (event.flops, event.bytes) == (0, rows.nbytes + 2 * table[rows].nbytes)


def test_a_long_loop_is_bounded_and_hides_nothing_after_it():
    profile = ix.trace(LOOP).profile(np.ones(4, np.float32), 2 * EVENT_LIMIT)
    assert len(profile.events) == EVENT_LIMIT + 1
    assert profile.events[-1].site.computes == "tanh"
    assert sorted((total.runs, total.flops) for total in profile.kernels) == [
        (1, 4),
        (2 * EVENT_LIMIT, 8 * EVENT_LIMIT),
    ]
    assert "scaled up" in repr(profile)


def test_profiling_leaves_the_program_and_its_globals_alone():
    trace, one = ix.trace(COUNTER), np.ones(4, np.float32)
    assert trace.profile(one, function="bump").events
    assert np.array_equal(trace.program.bump(one), one)
    assert "0 commands" in repr(trace.profile(1, function="nothing"))


@pytest.mark.parametrize("start", ["iree-stream-conversion", "iree-hal-conversion", -1])
def test_a_trace_that_starts_late(trace, start):
    profile = ix.trace(trace[start].text).profile(X, W)
    assert [event.flops is None for event in profile.events] == [start != "iree-stream-conversion"] * 2
    assert "GFLOP/s" in repr(profile)


def test_a_trace_that_stops_early():
    trace = ix.trace(layers, X, W, passes="canonicalize")
    profile = trace.profile(X, W)
    times = [profile.seconds_of([op.id]) for op in trace[0].module.walk(stablehlo.Tanh)]
    assert times == [event.seconds for event in profile.events]


def test_saving_for_perfetto(trace, tmp_path):
    profile = trace.profile(X, W)
    profile.save(tmp_path / "t.json")
    call, *slices = [
        e for e in json.loads((tmp_path / "t.json").read_text())["traceEvents"] if e["ph"] == "X"
    ]
    assert call["name"] == f"@{profile.function}"
    assert [each["dur"] for each in slices] == pytest.approx([e.seconds * 1e6 for e in profile.events])
    with pytest.raises(ix.Error, match=r"ends in \.json"):
        profile.save(tmp_path / "t.txt")
    with pytest.raises(ix.Error, match="cannot write"):
        profile.save(tmp_path / "missing/t.json")


def test_bad_calls_are_refused_and_leave_the_last_run(trace):
    last = trace.profile(X, W)
    with pytest.raises(ix.Error, match="takes 2 arguments"):
        trace.profile(X)
    with pytest.raises(ix.Error, match="no public function named 'other'"):
        trace.profile(X, W, function="other")
    with pytest.raises(ix.Error, match="no commands to time"):
        ix.trace(layers, X, W, target="interpreter").profile(X, W)
    assert runs_of(trace).latest is last


def test_devices_and_overlapping_commands_become_lanes():
    sites = [Site("<b>", "movement", device="a"), Site("k", "movement", device="b")]
    spans = [(0, 0, 10), (1, 2, 8), (0, 5, 12), (0, 10, 20)]
    profile = Profile("f", Recording(20, [TimedCommand(*span, 0, ()) for span in spans], [3, 1]), sites)
    assert lanes_of(profile) == (["a", "a", "b"], [0, 2, 1, 0])
    assert "&lt;b&gt;" in profile._repr_html_()


def test_a_profile_does_not_keep_its_trace_alive():
    trace = ix.trace(DYNAMIC)
    profile, watched = trace.profile(X, W), weakref.ref(trace)
    del trace
    gc.collect()
    assert watched() is None
    assert profile.events
