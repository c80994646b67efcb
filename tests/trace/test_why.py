"""Each answer is the deciding code's own reason, with the op that stood in the way."""

import json
import zipfile

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.rewrite import Reason
from support.manual import DOCS, run_examples

UPDATE = """stablehlo.dynamic_update_slice {}, %u, %i
    : (tensor<64xf32>, tensor<4xf32>, tensor<i32>) -> tensor<64xf32>"""
ROW = "tensor<64xf32>"
PROGRAM = f"""
func.func @main(%x: {ROW}, %u: tensor<4xf32>, %i: tensor<i32>, %k: tensor<16x1xi32>)
    -> ({ROW}, {ROW}, {ROW}, {ROW}, tensor<16xf32>, {ROW}) {{
  %on_argument = {UPDATE.format("%x")}
  %spare = stablehlo.exponential %x : {ROW}
  %on_spare = {UPDATE.format("%spare")}
  %kept = stablehlo.sine %x : {ROW}
  %on_kept = {UPDATE.format("%kept")}
  %gather = "stablehlo.gather"(%x, %k) {{slice_sizes = array<i64: 1>, dimension_numbers =
    #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>
  }} : ({ROW}, tensor<16x1xi32>) -> tensor<16xf32>
  %table = stablehlo.constant dense<{list(map(float, range(64)))}> : {ROW}
  %root = stablehlo.sqrt %table : {ROW}
  %log = stablehlo.log_plus_one %root : {ROW}
  %scaled = stablehlo.multiply %x, %log : {ROW}
  %cosine = stablehlo.cosine %scaled : {ROW}
  return %on_argument, %on_spare, %on_kept, %kept, %gather, %cosine
    : {ROW}, {ROW}, {ROW}, {ROW}, tensor<16xf32>, {ROW}
}}"""
WEIGHTS = np.linspace(0, 1, 64 * 64, dtype=np.float32).reshape(64, 64)


def network(x):
    first = x @ WEIGHTS
    hidden = np.tanh(first)
    second = hidden @ WEIGHTS.T
    peak = second.max(axis=1, keepdims=True)
    shifted = second - peak
    flat = shifted.reshape(16, 128)
    total = flat.sum(axis=0)
    return total  # noqa: RET504  (the name is the op's)


def split(x, y):
    moved = ix.transfer(y, "b")
    there = np.sin(moved)
    both = np.tanh(x + there)
    return both, there


@pytest.fixture(scope="module")
def traces():
    row = WEIGHTS[0]
    return {
        "program": ix.trace(PROGRAM),
        "network": ix.trace(network, WEIGHTS[:32]),
        "split": ix.trace(split, row, row, devices={"a": "cpu", "b": "cpu"}),
    }


CASES = [
    ("program", "%scaled %cosine", "fused", True, "right where it needs it", None),
    ("program", "%log %scaled", "fused", False, "cheaper to load than to compute", None),
    ("program", "%spare %on_spare", "fused", False, "must be whole in memory first", "%on_spare"),
    ("network", "%first %hidden", "fused", True, "takes each element of its result once", None),
    ("network", "%second %hidden", "fused", False, "would compute it each time", None),
    ("network", "%first %second", "fused", False, "hardly larger than what goes in and out", None),
    ("network", "reduce#1 %shifted", "fused", True, "shares its outer loops", None),
    ("network", "%shifted %total", "fused", False, "it is not a loop nest", "%flat"),
    ("network", "%shifted %flat", "fused", False, "takes its result from memory", "%flat"),
    ("split", "%there %both", "fused", False, "its producer has other users", "func.return"),
    ("program", "%log", "hoisted", True, "cheaper to load than to compute", None),
    ("program", "%root", "hoisted", True, "only ops that are hoisted use it", None),
    ("program", "%cosine", "hoisted", False, "is not a constant expression", "%scaled"),
    ("network", "%first", "hoisted", False, "it reads an argument", "func.func"),
    ("program", "%cosine", "vectorised", True, "runs as vectors", None),
    ("program", "%gather", "vectorised", False, "need not lie side by side", "%gather"),
    ("program", "%on_argument", "in place", False, "the original is an argument", "func.func"),
    ("program", "%on_kept", "in place", False, "used again later", "func.return"),
    ("program", "%on_spare", "in place", True, "nothing looks at it again", None),
    ("program", "%cosine", "in place", False, "makes a new tensor", None),
    ("split", "%there", "device", True, "on @b because its input from flow.tensor.transfer", "%moved"),
    (
        "split",
        "%both",
        "transfer",
        True,
        "it runs on @b, and its input from hal.tensor.import is on @a",
        None,
    ),
    ("split", "%moved", "transfer", True, "the program asks for it", None),
]


@pytest.mark.parametrize(("name", "ops", "question", "happened", "words", "obstacle"), CASES)
def test_answers(traces, name, ops, question, happened, words, obstacle):
    trace = traces[name]
    answer = trace.why(*ops.split())[question]
    assert answer.happened is happened, answer
    assert (answer.step is not None) is happened
    reason = next((each for each in answer.reasons if words in each.text), None)
    assert reason, answer
    assert trace[reason.step].name == reason.pass_name
    if obstacle:
        assert obstacle in reason.obstacle.origin, answer
        assert trace[reason.obstacle.step].diff.after.ops[reason.obstacle.id].name == reason.obstacle.name


def test_no_reason_is_invented(traces):
    unrelated = traces["program"].why("%spare", "%kept")["fused"]
    assert (unrelated.happened, unrelated.reasons) == (False, [])
    assert "No pass recorded a reason" in unrelated.summary
    assert traces["program"].why("%table")["vectorised"].happened is None
    column = ix.trace(lambda x, y: x.reshape(64, 1) + y, WEIGHTS[0], WEIGHTS)
    assert column.why("reshape", "add")["fused"].happened is None  # An argument's reshape folds away.
    assert ix.trace(PROGRAM, passes="cse").why("%spare", "%kept")["fused"].happened is None


def test_an_op_of_a_late_step_is_followed_back(traces):
    late = traces["program"].why("math.cos#1", step="iree-codegen-generic-vectorization")
    assert [late[each].happened for each in ("hoisted", "vectorised", "in place")] == [False, True, False]
    transfer = traces["split"].why("stream.async.transfer#2", step="iree-stream-conversion")["transfer"]
    assert "needs on @b a tensor that is on @a" in transfer.reasons[0].text


def test_a_saved_trace_keeps_the_reasons_and_one_without_them_opens(traces, tmp_path):
    traces["program"].save(tmp_path / "t.irxtrace")
    assert ix.load(tmp_path / "t.irxtrace").why("%on_kept") == traces["program"].why("%on_kept")
    with (
        zipfile.ZipFile(tmp_path / "t.irxtrace") as new,
        zipfile.ZipFile(tmp_path / "old.irxtrace", "w") as old,
    ):
        document = json.loads(new.read("trace.json"))
        for row in document["passes"]:
            del row["decisions"], row["obstacles"]
        for name in new.namelist():
            old.writestr(name, json.dumps(document) if name == "trace.json" else new.read(name))
    assert {each.happened for each in ix.load(tmp_path / "old.irxtrace").why("%on_kept").values()} == {None}


def test_no_reason_is_formatted_without_a_trace(monkeypatch):
    monkeypatch.setattr(Reason, "__str__", lambda _: 1 / 0)
    assert ix.compile(network, WEIGHTS[:32], cache=False)(WEIGHTS[:32]).shape == (128,)


@pytest.mark.parametrize(
    ("ops", "words"),
    [
        (["%cosin"], "did you mean '%cosine'"),
        (["dynamic_update_slice"], "from 'dynamic_update_slice#1' to 'dynamic_update_slice#3'"),
        (["cosine#2"], "has 1 op 'cosine'"),
        ([-1], "has no op -1"),
        (["%cosine", "cosine"], "one and the same"),
    ],
)
def test_a_wrong_name_is_explained(traces, ops, words):
    with pytest.raises(ix.Error, match=words):
        traces["program"].why(*ops)


def test_the_manual_shows_what_is_printed(tmp_path, capsys):
    run_examples("why.md", tmp_path)
    printed, page = capsys.readouterr().out, (DOCS / "why.md").read_text()
    shown = page.partition("```text\n")[2].partition("```")[0].splitlines()
    assert [line for line in shown if line.partition(" step ")[0] not in printed] == []


@pytest.mark.parametrize(("axis", "is_fused"), [(0, False), (1, True)])
def test_a_sum_that_keeps_its_axis_answers_for_the_sum(axis, is_fused):
    def shares(x):
        total = x.sum(axis, keepdims=True)
        share = x / total
        return share  # noqa: RET504  (the name is the op's)

    answer = ix.trace(shares, np.ones((256, 256), np.float32)).why("%total", "%share")["fused"]
    assert answer.happened is is_fused
    assert answer.reasons
