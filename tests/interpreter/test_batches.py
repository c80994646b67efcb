"""Iterations that run as lanes give what they would give one by one, however they are split."""

import numpy as np
import pytest

import irexplorer.dialects  # noqa: F401
from irexplorer import interpreter, ir
from irexplorer.interpreter import WORKGROUP_COUNT, WORKGROUP_ID, Frame, MemRef, frame, meaning

PRELUDE = "\n".join(f"%c{n} = arith.constant {n} : index" for n in range(4))
sample = ir.Dialect("batch_sample")


@sample.op("place")
class Place(ir.Op):
    axis: ir.Attr[int]
    position: ir.Result
    count: ir.Result


@meaning
def place(op: Place, frame: Frame):
    return [frame[WORKGROUP_ID[op.axis]], frame[WORKGROUP_COUNT[op.axis]]]


@sample.op("digits")
class Digits(ir.Op):
    number: ir.Operand
    result: ir.Result


@meaning
def digits(op: Digits, frame: Frame):
    return np.int64(len(str(int(frame[op.number]))))


@pytest.fixture(params=[(1 << 14, 1 << 22), (5, 1 << 22), (1 << 14, 20), (1, 1)], ids=str, autouse=True)
def _limits(request, monkeypatch):
    monkeypatch.setattr(frame, "_MOST_LANES", request.param[0])
    monkeypatch.setattr(frame, "ELEMENT_BUDGET", request.param[1])


def module_of(text):
    module = ir.parse(text.replace("PRELUDE", PRELUDE))
    ir.verify(module)
    return module


def for_each(body, functions=""):
    """`%r`, an index, for each `%i` below 12."""
    text = f"""{functions}
        func.func @main() -> tensor<12xindex> {{
          PRELUDE
          %empty = tensor.empty() : tensor<12xindex>
          %all = scf.forall (%i) in (12) shared_outs(%out = %empty) -> (tensor<12xindex>) {{
            {body}
            %one = tensor.from_elements %r : tensor<index>
            scf.forall.in_parallel {{
              tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<index> into tensor<12xindex>
            }}
          }}
          return %all : tensor<12xindex>
        }}"""
    return interpreter.run(module_of(text)).tolist()


def test_trip_counts_may_differ():
    body = """
        %end = affine.apply affine_map<(d0) -> (d0 * 2 - 3)>(%i)
        %r = scf.for %k = %i to %end step %c2 iter_args(%sum = %c0) -> (index) {
          %next = arith.addi %sum, %k : index
          scf.yield %next : index
        }"""
    assert for_each(body) == [sum(range(i, 2 * i - 3, 2)) for i in range(12)]


def test_lanes_leave_a_while_loop_at_different_times():
    body = """
        %last, %r = scf.while (%n = %i, %count = %c0) : (index, index) -> (index, index) {
          %more = arith.cmpi sgt, %n, %c0 : index
          scf.condition(%more) %n, %count : index, index
        } do {
        ^trip(%m: index, %so_far: index):
          %half = arith.shrui %m, %c1 : index
          %next = arith.addi %so_far, %c1 : index
          scf.yield %half, %next : index, index
        }"""
    assert for_each(body) == [i.bit_length() for i in range(12)]


def test_a_switch_sends_lanes_different_ways():
    body = """
        %r = scf.index_switch %i -> index
        case 2 { scf.yield %c0 : index }
        case 7 { scf.yield %c3 : index }
        default { scf.yield %i : index }"""
    assert for_each(body) == [0, 1, 0, 3, 4, 5, 6, 3, 8, 9, 10, 11]


def test_lanes_recurse_and_branch_to_different_depths():
    triangle = """
        func.func private @triangle(%n: index) -> index {
          PRELUDE
          %done = arith.cmpi eq, %n, %c0 : index
          cf.cond_br %done, ^end(%c0 : index), ^again
        ^again:
          %less = arith.subi %n, %c1 : index
          %rest = func.call @triangle(%less) : (index) -> index
          %sum = arith.addi %rest, %n : index
          cf.br ^end(%sum : index)
        ^end(%result: index):
          return %result : index
        }"""
    assert (
        for_each("%r = func.call @triangle(%i) : (index) -> index", triangle) == np.cumsum(range(12)).tolist()
    )


def test_tensors_of_different_sizes_leave_a_region():
    body = """
        %yes = arith.constant true
        %t = scf.if %yes -> tensor<?xindex> {
          %made = tensor.splat %i[%i] : tensor<?xindex>
          scf.yield %made : tensor<?xindex>
        } else {
          %none = tensor.empty(%c0) : tensor<?xindex>
          scf.yield %none : tensor<?xindex>
        }
        %r = tensor.dim %t, %c0 : tensor<?xindex>"""
    assert for_each(body) == list(range(12))


def test_each_lane_has_its_own_memory_and_effects_happen_once():
    body = """
        %cell = memref.alloca() : memref<index>
        memref.store %i, %cell[] : memref<index>
        scf.for %k = %c0 to %c2 step %c1 {
          %old = memref.load %cell[] : memref<index>
          %doubled = arith.addi %old, %old : index
          memref.store %doubled, %cell[] : memref<index>
          %small = arith.cmpi slt, %old, %c3 : index
          scf.if %small {
            %more = arith.addi %doubled, %c1 : index
            memref.store %more, %cell[] : memref<index>
          }
        }
        %r = memref.load %cell[] : memref<index>"""
    assert for_each(body) == [3, 6, 10, *range(12, 48, 4)]


def test_lanes_select_different_memory():
    body = """
        %low = memref.alloca() : memref<index>
        %high = memref.alloca() : memref<index>
        memref.store %c0, %low[] : memref<index>
        %small = arith.cmpi slt, %i, %c3 : index
        %chosen = arith.select %small, %low, %high : memref<index>
        memref.store %i, %chosen[] : memref<index>
        %r = memref.load %low[] : memref<index>"""
    assert for_each(body) == [0, 1, 2] + [0] * 9


def test_a_meaning_that_knows_nothing_of_lanes_runs_in_each():
    assert for_each('%r = "batch_sample.digits"(%i) : (index) -> index') == [1] * 10 + [2] * 2


def test_generate_pad_and_concat_in_lanes():
    body = """
        %counted = tensor.generate {
        ^at(%k: index):
          %v = arith.muli %k, %i : index
          tensor.yield %v : index
        } : tensor<3xindex>
        %padded = tensor.pad %counted low[1] high[0] {
        ^at(%k: index):
          tensor.yield %i : index
        } : tensor<3xindex> to tensor<4xindex>
        %tail = arith.constant dense<[70, 80]> : tensor<2xindex>
        %joined = tensor.concat dim(0) %padded, %tail : (tensor<4xindex>, tensor<2xindex>) -> tensor<6xindex>
        %at = affine.apply affine_map<(d0) -> (d0 mod 6)>(%i)
        %r = tensor.extract %joined[%at] : tensor<6xindex>"""
    assert for_each(body) == [[i, 0, i, 2 * i, 70, 80][i % 6] for i in range(12)]


def test_one_lane_out_of_bounds_is_an_error():
    with pytest.raises(ir.Diagnostic, match="index 11 of axis 0, which is out of bounds"):
        for_each("%t = tensor.splat %c1 : tensor<11xindex>  %r = tensor.extract %t[%i] : tensor<11xindex>")


TILED_MATMUL = """
func.func @main(%a: tensor<7x5xf32>, %b: tensor<5x8xf32>, %c: tensor<7x8xf32>) -> tensor<7x8xf32> {
  PRELUDE
  %c5 = arith.constant 5 : index
  %y = scf.forall (%i) = (0) to (7) step (3) shared_outs(%out = %c) -> (tensor<7x8xf32>) {
    %m = affine.min affine_map<(d0) -> (7 - d0, 3)>(%i)
    %rows = tensor.extract_slice %a[%i, 0] [%m, 5] [1, 1] : tensor<7x5xf32> to tensor<?x5xf32>
    %band = tensor.extract_slice %out[%i, 0] [%m, 8] [1, 1] : tensor<7x8xf32> to tensor<?x8xf32>
    %done = scf.forall (%j) in (2) shared_outs(%inner = %band) -> (tensor<?x8xf32>) {
      %tile = tensor.extract_slice %inner[0, %j] [%m, 4] [1, 2] : tensor<?x8xf32> to tensor<?x4xf32>
      %sum = scf.for %k = %c0 to %c5 step %c1 iter_args(%so_far = %tile) -> (tensor<?x4xf32>) {
        %lhs = tensor.extract_slice %rows[0, %k] [%m, 1] [1, 1] : tensor<?x5xf32> to tensor<?x1xf32>
        %row = tensor.extract_slice %b[%k, %j] [1, 4] [1, 2] : tensor<5x8xf32> to tensor<4xf32>
        %rhs = tensor.expand_shape %row [[0, 1]] output_shape [1, 4] : tensor<4xf32> into tensor<1x4xf32>
        %next = linalg.matmul ins(%lhs, %rhs : tensor<?x1xf32>, tensor<1x4xf32>)
            outs(%so_far : tensor<?x4xf32>) -> tensor<?x4xf32>
        scf.yield %next : tensor<?x4xf32>
      }
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %sum into %inner[0, %j] [%m, 4] [1, 2]
            : tensor<?x4xf32> into tensor<?x8xf32>
      }
    }
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %done into %out[%i, 0] [%m, 8] [1, 1]
          : tensor<?x8xf32> into tensor<7x8xf32>
    }
  }
  return %y : tensor<7x8xf32>
}"""

VECTOR_KERNEL = """
#whole = affine_map<(d0, d1) -> (d0, d1)>
func.func private @kernel(%a: memref<6x3xf32>, %b: memref<3x8xf32>, %c: memref<6x8xf32>) {
  PRELUDE
  %x, %columns = "batch_sample.place"() {axis = 0} : () -> (index, index)
  %y, %rows = "batch_sample.place"() {axis = 1} : () -> (index, index)
  %i = arith.muli %y, %c2 : index
  %j = affine.apply affine_map<(d0)[s0] -> (d0 * (8 floordiv s0))>(%x)[%columns]
  %zero = arith.constant 0.0 : f32
  %panel = memref.subview %b[0, %j] [3, 4] [1, 1]
      : memref<3x8xf32> to memref<3x4xf32, strided<[8, 1], offset: ?>>
  %packed = memref.alloc() : memref<3x4xf32>
  memref.copy %panel, %packed : memref<3x4xf32, strided<[8, 1], offset: ?>> to memref<3x4xf32>
  %start = vector.broadcast %zero : f32 to vector<2x4xf32>
  %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%so_far = %start) -> (vector<2x4xf32>) {
    %lhs = vector.transfer_read %a[%i, %k], %zero
        {in_bounds = [true, true], permutation_map = affine_map<(d0, d1) -> (d0, 0)>}
        : memref<6x3xf32>, vector<2x4xf32>
    %rhs = vector.transfer_read %packed[%k, %c0], %zero
        {in_bounds = [true, true], permutation_map = affine_map<(d0, d1) -> (0, d1)>}
        : memref<3x4xf32>, vector<2x4xf32>
    %next = math.fma %lhs, %rhs, %so_far : vector<2x4xf32>
    scf.yield %next : vector<2x4xf32>
  }
  vector.transfer_write %sum, %c[%i, %j] {in_bounds = [true, true], permutation_map = #whole}
      : vector<2x4xf32>, memref<6x8xf32>
  memref.dealloc %packed : memref<3x4xf32>
  return
}"""


def matrices(*shapes):
    random = np.random.default_rng(0)
    return [random.integers(-9, 9, shape).astype(np.float32) for shape in shapes]


def test_nested_tiles_with_a_short_last_one():
    a, b, c = matrices((7, 5), (5, 8), (7, 8))
    np.testing.assert_array_equal(interpreter.run(module_of(TILED_MATMUL), a, b, c), a @ b + c)


def test_workgroups_of_a_vector_kernel():
    module, (a, b, c) = module_of(VECTOR_KERNEL), matrices((6, 3), (3, 8), (6, 8))
    interpreter.Interpreter(module).run_workgroups(module.children()[0], (2, 3), [*map(MemRef.of, (a, b, c))])
    np.testing.assert_array_equal(c, a @ b)


def test_a_workgroup_too_many_is_out_of_bounds():
    module, buffers = module_of(VECTOR_KERNEL), map(MemRef.of, matrices((6, 3), (3, 8), (6, 8)))
    with pytest.raises(ir.Diagnostic, match=r"vector\.transfer_read reaches index 7 of axis 0"):
        interpreter.Interpreter(module).run_workgroups(module.children()[0], (2, 4), [*buffers])
