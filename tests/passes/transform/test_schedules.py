"""Scripts as the schedules of a program's kernels."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.cli import main
from irexplorer.dialects import hal
from irexplorer.views.answers import Answers
from support.scripts import PROGRAMS, check_random_script, script
from support.targets import TARGETS, VULKAN

A, B = (np.random.default_rng(0).normal(size=shape).astype("f4") for shape in [(70, 40), (40, 50)])
MATMUL = '%m = structured.match ops{["linalg.generic"]} in %root'
TILED = script(MATMUL, "%t, %l:3 = structured.fuse %m tile_sizes [7, 10, 1]", "structured.vectorize %t")


def matmul(a, b):
    return a @ b


def attention(a, b):
    scores = np.exp(a @ b / 40)
    return scores / scores.sum(-1, keepdims=True), np.tanh(a.T)


def binaries(trace):
    return [
        ir.format_ir(op)
        for op in trace["iree-hal-serialize-all-executables"].module.walk(hal.ExecutableBinary)
    ]


@pytest.fixture(scope="module")
def tiled():
    return ix.trace(matmul, A, B, schedule=TILED)


@pytest.mark.parametrize("target", TARGETS)
def test_the_default_schedule_as_a_script_gives_the_same_code(target):
    default = ix.trace(attention, A, B, target=target)
    text = default.schedule()
    assert "transform.structured.vectorize" in text
    assert "lowering_config" not in text
    assert binaries(ix.trace(attention, A, B, target=target, schedule=text)) == binaries(default) != []


def test_what_a_script_leaves_undone_becomes_scalar_loops():
    trace = ix.trace(matmul, A, B, schedule=script())
    assert "vector<" not in trace["iree-codegen-reconcile-translation-info"].text
    np.testing.assert_allclose(trace.program(A, B), A @ B, atol=1e-4)


def test_each_transform_is_a_step_that_runs_and_resumes(tiled):
    steps = [step for step in tiled if step.name.startswith("transform.")]
    assert [step.name.rpartition(".")[2] for step in steps] == ["match", "fuse", "vectorize"]
    np.testing.assert_allclose(steps[1].run(A, B), A @ B, atol=1e-4)
    np.testing.assert_allclose(ix.compile(steps[1].text, cache=False)(A, B), A @ B, atol=1e-4)
    assert tiled["iree-flow-outline-dispatch-regions"].text.count("transform.structured.fuse") == 1


def test_the_explorer_lights_up_the_handles_even_of_a_saved_trace(tiled, tmp_path):
    tiled.save(tmp_path / "t.irxtrace")
    answers, step = Answers(ix.load(tmp_path / "t.irxtrace")), tiled["transform.structured.match"].index
    (handle,) = answers.answer("step_details", {"step": step})["handles"]
    assert (handle["name"], handle["summary"]) == ("%m", "linalg.generic")
    assert answers.answer("outline", {})["steps"][step]["changed"]
    assert "'lit': True" in str(answers.answer("graph", {"step": step, "folds": {}}))
    assert "tile_sizes [7, 10, 1]" in answers.answer("schedule", {"kernel": 0})["text"]


def test_the_cache_tells_schedules_apart():
    ix.compile(matmul, A, B, schedule=TILED)
    with pytest.raises(ix.Error, match="its loops must have static lengths"):
        ix.compile(matmul, A, B, schedule=TILED.replace("[7, ", "[8, "))


def test_the_command_prints_a_schedule_and_takes_one(tiled, tmp_path, capsys):
    (model := tmp_path / "m.mlir").write_text(ix.trace(matmul, A, B, passes="cse")[0].text)
    assert main(["compile", str(model), "--print-schedule", "-o", str(tmp_path / "s.mlir")]) == 0
    assert "named_sequence @main_dispatch_0_matmul" in (tmp_path / "s.mlir").read_text()
    (tmp_path / "s.mlir").write_text(TILED)
    main(["compile", str(model), f"--schedule={tmp_path / 's.mlir'}", "--compile-to=executable-targets"])
    assert "vector<7x10xf32>" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (script(name="main_dispatch_1"), "there is no kernel named @main_dispatch_1"),
        (script(MATMUL.replace("generic", "matmul")), "every linalg op but a fill has become one"),
        (
            script(
                MATMUL, "%t:2 = structured.tile_using_forall %m tile_sizes [8] (mapping = [#gpu.block<x>])"
            ),
            "lies outside the loop over workgroups",
        ),
        (
            script(
                MATMUL, "%t:2 = structured.tile_using_forall %m tile_sizes [8] (mapping = [#gpu.thread<x>])"
            ),
            "a CPU's workgroup is one thread",
        ),
        (script('%f = apply_registered_pass "inline" to %root'), "not a pass that can run at any point"),
        ("func.func @f() { return }", "has no transform.named_sequence"),
        (7, "cannot be a value of type int"),
    ],
)
def test_a_schedule_that_does_not_apply(schedule, words):
    with pytest.raises(ix.Error, match=words):
        ix.compile(matmul, A, B, schedule=schedule, cache=False)


def test_a_schedule_can_come_too_late(tiled):
    with pytest.raises(ix.Error, match="too late for a schedule"):
        ix.compile(tiled[-1], schedule=TILED)


@pytest.mark.parametrize("target", [VULKAN])
def test_the_transform_that_overflows_shared_memory_is_named(target):
    schedule = script(
        MATMUL,
        "%t, %l = structured.fuse %m tile_sizes [32, 32] use_forall {mapping = [#gpu.thread<x>]}",
        "%p = structured.promote %t <operands_to_promote = [0]>",
        "%part = get_producer_of_operand %p[0]",
        "%copy = get_producer_of_operand %part[0]",
        "%c:2 = structured.tile_using_forall %copy tile_sizes [1] (mapping = [#gpu.thread<x>])",
    )
    large = np.ones((256, 256), "f4")
    with pytest.raises(
        ix.Error, match=r"promote failed on linalg.generic 32x32x256 .* bytes of shared memory"
    ):
        ix.compile(matmul, large, large, target=target, schedule=schedule)


@pytest.mark.parametrize("target", [VULKAN])
def test_threads_cannot_accumulate_into_what_they_filled_together(target):
    schedule = script(
        MATMUL,
        "%t, %l = structured.tile_using_forall %m tile_sizes [7] (mapping = [#gpu.thread<x>])",
        "%p, %fills, %copy = structured.pad %t pad_to_multiple_of [8]",
        "%f:2 = structured.tile_using_forall %fills tile_sizes [1] (mapping = [#gpu.thread<x>])",
    )
    with pytest.raises(ix.Error, match="each updates it as if it were its own"):
        ix.compile(matmul, A, B, target=target, schedule=schedule)


@pytest.mark.parametrize("target", [VULKAN])
def test_any_number_of_threads_can_share_a_reduction(target):
    schedule = script(
        MATMUL,
        "%r:4 = structured.tile_reduction_using_for %m by tile_sizes = [1] {across_threads = 0}",
        "iree.map_nested_forall_to_gpu_threads %root workgroup_dims = [33, 1, 1]",
    )
    numbers = np.arange(100, dtype="f4")
    assert ix.compile(lambda x: x.sum(), numbers, target=target, schedule=schedule)(numbers) == 4950


@pytest.mark.parametrize("target", TARGETS)
def test_random_scripts_keep_the_answer(target):
    # A software GPU takes much longer to compile a kernel than we do.
    seeds = range(len(PROGRAMS)) if target == "cpu" else [1, 2, 5]
    ran = [check_random_script(seed, target, attempts=6) for seed in seeds]
    assert sum(ran) > len(ran) / 2
