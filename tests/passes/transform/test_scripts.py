"""Scripts on a module's own functions, as `irx opt` and `%%opt` run them."""

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import interpreter, ir
from irexplorer.api.inputs.sources import load
from irexplorer.passes.transform import drop_schedule, interpret_schedule
from support.scripts import script

PAYLOAD = """
func.func @main(%a: tensor<10x7xf32>, %b: tensor<7x12xf32>) -> tensor<10x12xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<10x12xf32>
  %c = linalg.fill ins(%zero : f32) outs(%empty : tensor<10x12xf32>) -> tensor<10x12xf32>
  %d = linalg.matmul ins(%a, %b : tensor<10x7xf32>, tensor<7x12xf32>)
    outs(%c : tensor<10x12xf32>) -> tensor<10x12xf32>
  return %d : tensor<10x12xf32>
}
"""
LAST_WINS = """
func.func @main(%a: tensor<4x6xf32>, %c: tensor<f32>) -> tensor<f32> {
  %d = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> ()>],
    iterator_types = ["reduction", "reduction"]} ins(%a : tensor<4x6xf32>) outs(%c : tensor<f32>) {
  ^bb0(%x: f32, %y: f32):
    %z = arith.subf %x, %y : f32
    linalg.yield %z : f32
  } -> tensor<f32>
  return %d : tensor<f32>
}
"""
MATMUL = '%m = structured.match ops{["linalg.matmul"]} in %root'
FILL = '%f = structured.match ops{["linalg.fill"]} in %root'
GENERIC = '%m = structured.match ops{["linalg.generic"]} in %root'
ROWS = "%t, %i = structured.tile_using_for %m tile_sizes [4]"
ONES = "1.0 : f32, 1.0 : f32, 1.0 : f32"
A, B = (np.random.default_rng(0).normal(size=shape).astype("f4") for shape in [(10, 7), (7, 12)])


def scheduled(*lines, payload=PAYLOAD):
    alias, sequence = script(*lines).split("\n", 1)
    return load(f"{alias}{payload}module attributes {{transform.with_named_sequence}} {{\n{sequence}}}")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (
            ["%t, %l:3 = structured.tile_using_for %m tile_sizes [5, 4, 1] interchange = [2, 0, 1]"],
            "<5x1xf32>",
        ),
        (["%t, %l = structured.tile_using_forall %m num_threads [2, 3]"], "to (10, 12) step (5, 4)"),
        (
            [FILL, ROWS, "%g, %j = structured.fuse_into_containing_op %f into %i"],
            ": tensor<?x12xf32>) -> tensor<?x12xf32>\n      %",
        ),
        (["%t, %l = structured.fuse %m tile_sizes [5, 4] use_forall"], ") -> tensor<5x4xf32>\n      %"),
        (["%r:4 = structured.tile_reduction_using_for %m by tile_sizes = [0, 0, 3]"], "<10x12x3xf32>"),
        (["%g = structured.generalize %m"], "arith.mulf"),
        (["%g = structured.interchange %m iterator_interchange = [0, 2, 1]"], '"reduction", "parallel"]'),
        (["%p:3 = structured.pad %m pad_to_multiple_of [4, 4] <padding_dimensions = [0, 2]>"], "<12x8xf32>"),
        ([ROWS, "%p:3 = structured.pad %t {padding_dimensions = [0]}"], "<4x7xf32>"),
        (["%p = structured.pack %m packed_sizes = [4, 8]"], "tensor<3x7x4xf32>, tensor<2x7x8xf32>"),
        (["%p = structured.promote %m {operands_to_promote = [1]}"], "tensor.empty() : tensor<7x12xf32>"),
        ([ROWS, "%p, %q = loop.peel %i"], "tensor<2x7xf32>"),
        ([ROWS, "%p, %q = loop.peel %i", "%r, %s = loop.peel %q"], "tensor<2x7xf32>"),
        ([ROWS, "loop.unroll %i {factor = 2}"], "step %c8"),
        (["structured.vectorize %m vector_sizes [10, 12, 7]"], "vector<10x12x7xf32>"),
        (
            [
                "%t, %k = structured.tile_using_for %m tile_sizes [0, 0, 1]",
                "structured.vectorize %t",
                "loop.hoist_loop_invariant_subsets %k",
            ],
            "-> (vector<10x12xf32>)",
        ),
        (
            [
                ROWS,
                '%p = get_parent_op %t <op_name = "scf.for">',
                "%all = merge_handles deduplicate %p, %i : !op",
                'foreach %all : !op { ^bb0(%x: !op): transform.annotate %x "rows" : !op transform.yield }',
            ],
            "} {rows}",
        ),
    ],
)
def test_a_transform_does_its_work_and_keeps_the_answer(lines, words):
    module = scheduled(MATMUL, *lines)
    assert ir.format_ir(load(ir.format_ir(module))) == ir.format_ir(module)
    assert ir.format_ir(load(ir.format_ir(module, generic=True))) == ir.format_ir(module)
    interpret_schedule(module)
    drop_schedule(module)
    assert words in ir.format_ir(module)
    np.testing.assert_allclose(interpreter.run(module, A, B), A @ B, atol=1e-5)


def test_bufferising_a_function_changes_its_signature():
    module = scheduled(
        MATMUL,
        ROWS,
        '%f = structured.match ops{["func.func"]} in %root',
        "%g = bufferization.one_shot_bufferize layout{IdentityLayoutMap} %f",
    )
    interpret_schedule(module)
    drop_schedule(module)
    assert "tensor" not in ir.format_ir(module)
    assert "%arg1: memref<7x12xf32>) -> memref<10x12xf32>" in ir.format_ir(module)


def test_a_consumed_handle_is_an_error_at_both_places():
    with pytest.raises(ix.Error) as raised:
        interpret_schedule(scheduled(MATMUL, ROWS, "loop.unroll %i factor = 2", "structured.vectorize %t"))
    assert str(raised.value).splitlines() == [
        "<input>:15:3: error: %t can no longer be used",
        "  transform.structured.vectorize %t : !op",
        "  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^",
        "  cause:  transform.loop.unroll consumed %i, a handle to the enclosing scf.for",
        "<input>:14:3: note: that happened here",
        "  transform.loop.unroll %i factor = 2 : !op",
        "  ^^^^^^^^^^^^^^^^^^^^^",
        "  remedy: use a result of that transform, or match the ops again after it",
    ]


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ([ROWS, "structured.vectorize %m"], "tile_using_for consumed it"),
        (
            [FILL, "%t:2 = structured.fuse %m tile_sizes [2]", "print %f"],
            "replaced or erased its linalg.fill",
        ),
        ([ROWS, '%x = structured.match ops{["linalg.matmull"]} in %root'], "did you mean 'linalg.matmul'"),
        (
            [ROWS, "structured.vectorize %t"],
            "vectorize failed on linalg.matmul ?x12x7 (<input>:6): its loops",
        ),
        (["%t:2 = structured.tile_using_forall %m tile_sizes [0, 0, 2]"], "its loop d2 is a reduction"),
        (["%t:2 = structured.tile_using_for %m tile_sizes [0, 0, 0, 2]"], "it has 3 loops, but 4 sizes"),
        (
            ["%t = structured.interchange %m iterator_interchange = [0, 0, 1]"],
            "not an ordering of its 3 loops",
        ),
        (["%t:3 = split_handle %m"], "%m holds 1 op, not 3"),
        (['%t = cast %m : !op to !transform.op<"scf.for">'], "cannot stand for linalg.matmul 10x12x7"),
        (["%t = merge_handles %m, %m : !op", "structured.vectorize %t"], "would replace the same op twice"),
        (["loop.unroll %m factor = 2"], "it is not an scf.for"),
        (['annotate %m "mapping"'], "is part of what the op means"),
        (["include @__transform_main failures(propagate) (%root) : (!op) -> ()"], "includes itself"),
        (
            [
                FILL,
                "%t, %k = structured.tile_using_for %m tile_sizes [0, 0, 1]",
                "%g:2 = structured.fuse_into_containing_op %f into %k",
            ],
            "does not update each element of its result in exactly one iteration",
        ),
        (
            ["%p = structured.pack %m packed_sizes = [0, 4]", "%t:2 = structured.fuse %p tile_sizes [0, 3]"],
            "would straddle the panels",
        ),
        (
            [f"%p:3 = structured.pad %m pad_to_multiple_of [1, 1, 4] <padding_values = [{ONES}]>"],
            "padding operand 0 with 1.000000e+00 : f32 would change the result",
        ),
    ],
)
def test_a_script_that_does_not_apply_leaves_the_payload_alone(lines, words):
    module = scheduled(MATMUL, *lines)
    before = ir.format_ir(module)
    with pytest.raises(ix.Error) as raised:
        interpret_schedule(module)
    assert words in str(raised.value)
    assert ir.format_ir(module) == before


@pytest.mark.parametrize(
    "line",
    [
        "%t = structured.interchange %m iterator_interchange = [1, 0]",
        "%t:2 = structured.tile_using_for %m tile_sizes [0, 2]",
        "%t:3 = structured.tile_using_for %m tile_sizes [2, 2]",
    ],
)
def test_a_reduction_that_depends_on_its_order_keeps_it(line):
    with pytest.raises(ix.Error, match="would change the order in which it reduces"):
        interpret_schedule(scheduled(GENERIC, line, payload=LAST_WINS))


def test_print_prints_once(capsys):
    interpret_schedule(scheduled(MATMUL, 'print %m name = "found"'))
    title, op = capsys.readouterr().out.splitlines()
    assert title == "[[[ IR printer: found ]]]"
    assert "linalg.matmul" in op
