"""Single ops, the errors that only run time can find, and calls from Python."""

import numpy as np
import pytest

import irexplorer.dialects  # noqa: F401
from irexplorer import interpreter, ir
from irexplorer.errors import Error

X = np.arange(6, dtype=np.int32).reshape(2, 3)
WHOLE = "{in_bounds = [true, true], permutation_map = affine_map<(d0, d1) -> (d0, d1)>}"
SWAPPED = "{in_bounds = [true, true], permutation_map = affine_map<(d0, d1) -> (d1, d0)>}"


def load(text):
    module = ir.parse(text, allow_unregistered=True)
    ir.verify(module)
    return interpreter.InterpretedModule(module).functions


def run(body, result_type, n=0):
    """What `body` leaves in `%r`, given `X` as `%x` and a number as `%n`."""
    return load(f"""
        !any = tensor<?x?xi32>
        func.func @main(%x: !any, %n: index) -> {result_type} {{
          %c0 = arith.constant 0 : index
          %seven = arith.constant 7 : i32
          {body}
          return %r : {result_type}
        }}""")["main"](X, n)


def test_a_slice_may_run_backwards_and_be_collapsed():
    body = """
        %s = tensor.extract_slice %x[0, 2] [2, 2] [1, %n] : !any to tensor<2x2xi32>
        %r = tensor.collapse_shape %s [[0, 1]] : tensor<2x2xi32> into tensor<4xi32>"""
    assert run(body, "tensor<4xi32>", -2).tolist() == [2, 0, 5, 3]


def test_an_update_leaves_the_original_alone():
    body = """
        %changed = tensor.insert %seven into %x[%c0, %n] : !any
        %r = arith.subi %changed, %x : !any"""
    assert run(body, "!any", 2).tolist() == [[0, 0, 5], [0, 0, 0]]


def test_one_condition_selects_a_whole_tensor():
    body = """
        %yes = arith.cmpi eq, %n, %c0 : index
        %twice = arith.addi %x, %x : !any
        %r = arith.select %yes, %twice, %x : !any"""
    assert run(body, "!any").tolist() == (2 * X).tolist()


def test_vectors_transpose_and_reduce():
    body = f"""
        %v = vector.transfer_read %x[%c0, %c0], %seven {SWAPPED} : !any, vector<3x2xi32>
        %start = vector.broadcast %seven : i32 to vector<3xi32>
        %sums = vector.multi_reduction <add>, %v, %start [1] : vector<3x2xi32> to vector<3xi32>
        %r = vector.transfer_write %sums, %x[%n, %c0]
            {{in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d1)>}} : vector<3xi32>, !any"""
    assert run(body, "!any", 1).tolist() == [[0, 1, 2], [10, 12, 14]]


def test_views_share_memory_and_loaded_values_do_not():
    body = f"""
        %v = vector.transfer_read %x[%c0, %c0], %seven {WHOLE} : !any, vector<2x3xi32>
        %flat = memref.alloc() : memref<6xi32>
        %grid = memref.expand_shape %flat [[0, 1]] output_shape [2, 3] : memref<6xi32> into memref<2x3xi32>
        vector.transfer_write %v, %grid[%c0, %c0] {WHOLE} : vector<2x3xi32>, memref<2x3xi32>
        %again = memref.collapse_shape %grid [[0, 1]] : memref<2x3xi32> into memref<6xi32>
        %before = memref.load %again[%n] : memref<6xi32>
        linalg.fill ins(%seven : i32) outs(%grid : memref<2x3xi32>)
        %after = memref.load %flat[%n] : memref<6xi32>
        %r = arith.muli %before, %after : i32"""
    assert run(body, "i32", 4) == 28


def test_what_was_never_written_is_conspicuous():
    assert np.isnan(run("%r = tensor.empty() : tensor<2xf32>", "tensor<2xf32>")).all()


@pytest.mark.parametrize(
    ("body", "n", "message"),
    [
        ("%y = tensor.extract %x[%n, %c0] : !any", 2, "index 2 of axis 0, which is out of bounds"),
        ("%y = tensor.insert %seven into %x[%c0, %n] : !any", -1, "index -1 of axis 1"),
        (
            "%y = tensor.extract_slice %x[0, %n] [2, 2] [1, 1] : !any to tensor<2x2xi32>",
            2,
            "index 3 of axis 1",
        ),
        ("%y = tensor.insert_slice %x into %x[0, 0] [%n, %n] [1, 1] : !any into !any", 2, r"shape \(2, 2\)"),
        ("%y = tensor.empty(%n) : tensor<?xf32>", -3, "negative size"),
        (
            "%y = tensor.cast %x : !any to tensor<?x4xi32>",
            0,
            r"shape \(\?, 4\), but at run time it is \(2, 3\)",
        ),
        ("%y = tensor.dim %x, %n : !any", 2, "has no axis 2"),
        ("%e = tensor.empty(%n, %n) : !any  %y = arith.addi %x, %e : !any", 1, r"\(1, 1\) and \(2, 3\)"),
        ("%m = memref.alloca(%n) : memref<?xi32>  memref.store %seven, %m[%n] : memref<?xi32>", 3, "index 3"),
        ("%m = memref.alloc(%n) : memref<?xi32>", 2**59, "not enough memory"),
        ("scf.for %k = %c0 to %n step %n { }", 0, "step must be positive"),
        ("%y = affine.apply affine_map<()[s0] -> (4 mod s0)>()[%n]", 0, "divides by zero"),
        ('%no = arith.cmpi ne, %n, %n : index  cf.assert %no, "sizes differ"', 0, "failed: sizes differ"),
        ("%y = func.call @main(%x, %n) : (!any, index) -> index", 0, "nested too deeply"),
        ('"some.mystery"() : () -> ()', 0, r"cannot run some\.mystery"),
    ],
)
def test_faults_at_run_time_are_diagnostics(body, n, message):
    with pytest.raises(ir.Diagnostic, match=message):
        run(f"{body}\n%r = arith.constant 0 : index", "index", n)


def test_results_share_no_memory_with_arguments():
    result = run("%r = tensor.cast %x : !any to tensor<2x3xi32>", "tensor<2x3xi32>")
    result += 1
    assert X[0, 0] == 0


def test_arguments_are_checked():
    function = load("func.func @f(%x: tensor<2xf32>) { return }")["f"]
    assert function([1, 2]) is None
    with pytest.raises(Error, match=r"argument 0 of @f has the shape \(3,\)"):
        function([1, 2, 3])


def test_only_tensors_and_scalars_cross_to_python():
    with pytest.raises(ir.Diagnostic, match="takes or returns memref<2xf32>"):
        load("func.func @f(%x: memref<2xf32>) { return }")


def test_a_declaration_cannot_run():
    functions = load("func.func private @g()  func.func @f() { func.call @g() : () -> ()  return }")
    with pytest.raises(ir.Diagnostic, match="@g cannot run, because it has no body"):
        functions["f"]()
