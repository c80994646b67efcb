from itertools import combinations

import numpy as np

import irexplorer as ix
from irexplorer.dialects import stablehlo
from irexplorer.views import performance
from irexplorer.views.answers import Answers

X = np.ones((32, 16), np.float32)
WEIGHTS = np.arange(256, dtype=np.float32).reshape(16, 16)

LOOP = """
func.func @main(%x: tensor<?x8xf32>, %w: tensor<8x8xf32>, %trips: index) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = stablehlo.tanh %x : tensor<?x8xf32>
  %y = scf.for %i = %c0 to %trips step %c1 iter_args(%h = %start) -> tensor<?x8xf32> {
    %a = stablehlo.dot %h, %w : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
    %b = stablehlo.dot %a, %w : (tensor<?x8xf32>, tensor<8x8xf32>) -> tensor<?x8xf32>
    scf.yield %b : tensor<?x8xf32>
  }
  return %y : tensor<?x8xf32>
}
"""


def chain(x):
    for _ in range(5):
        x = x @ WEIGHTS
    return x


def memory(trace):
    answer = Answers(trace).answer("memory", {})
    return answer, {figure["label"]: figure["value"] for figure in answer["figures"]}


def test_a_chain_takes_turns_in_two_slots():
    trace = ix.trace(chain, X)
    answer, figures = memory(trace)
    places = [(each["first"], each["last"], each["offset"]) for each in answer["buffers"]]
    assert places == [(0, 1, 0), (1, 2, 2048), (2, 3, 0), (3, 4, 2048), (4, 4, None)]
    assert {(each["size"], each["shape"]) for each in answer["buffers"]} == {(X.nbytes, "32×16 f32")}
    assert list(figures.values()) == ["4 KiB", "8 KiB", "2 KiB", "2 KiB", "1 KiB"]
    for product, buffer in zip(trace[0].module.walk(stablehlo.DotGeneral), answer["buffers"], strict=True):
        lit = [at for at, command in enumerate(answer["commands"]) if product.id in command["ops"]]
        assert lit == buffer["writers"]


def test_buffers_alive_together_never_overlap():
    def branches(x):
        parts = [np.tanh(x[:rows] @ WEIGHTS) @ WEIGHTS for rows in (3, 32, 17)]
        return np.concatenate(parts) @ WEIGHTS

    answer, _ = memory(ix.trace(branches, X))
    slices = [each for each in answer["buffers"] if each["offset"] is not None]
    assert len(slices) > 3
    assert all(each["writers"] and each["readers"] for each in slices)
    for a, b in combinations(slices, 2):
        together = a["first"] <= b["last"] and b["first"] <= a["last"]
        assert not (
            together and a["offset"] < b["offset"] + b["size"] and b["offset"] < a["offset"] + a["size"]
        )


def test_loops_and_dynamic_sizes():
    answer, figures = memory(ix.trace(LOOP))
    assert [region["label"] for region in answer["regions"]] == ["", "each trip of a loop"]
    assert all(each["is_dynamic"] and each["shape"] == "?×8 f32" for each in answer["buffers"])
    assert figures["Peak of temporaries"].startswith("≈")
    assert figures["Arguments"] == "256 B + ?"


def test_nothing_to_draw_is_said_in_words():
    answer, figures = memory(ix.trace(np.tanh, X))
    assert answer["remarks"][0].startswith("No temporaries")
    assert [each["given"] for each in answer["buffers"]] == ["An argument", ""]
    assert list(figures) == ["Arguments", "Results", "Constants"]
    assert "stream phase" in memory(ix.trace(chain, X, passes="cse"))[0]["remarks"][0]


def test_a_huge_plan_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(performance, "MOST_BUFFERS", 2)
    answer, figures = memory(ix.trace(chain, X))
    assert len(answer["buffers"]) == 2
    assert answer["remarks"] == ["Only the largest 2 of 5 buffers are drawn."]
    assert figures["Without reuse"] == "8 KiB"
