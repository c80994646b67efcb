"""Hoisted buffers must give the same results. Several of these kernels trip up IREE's own pass."""

import random
import re

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.analysis.bounds import upper_bound
from irexplorer.dialects import func, memref, scf
from irexplorer.interpreter import run
from irexplorer.passes.codegen.memory.hoist_allocations import hoist_allocations
from irexplorer.runtime.cpu import describe_cpu
from support.shaders import shader

X = np.arange(1, 25, dtype=np.float32).reshape(4, 6)
CPU = '#hal.executable.target<"llvm-cpu", "embedded-elf", {cpu = "host"}>'


def program(body, target="cpu"):
    """A kernel from one 4x6 array to another, as it is after code generation."""
    text = shader(body, "4x6xf32", "4x6xf32")
    if target == "vulkan":
        return text
    format_ = describe_cpu().executable_format
    text = re.sub(r"#hal.executable.target<.*", CPU.replace("embedded-elf", format_), text)
    return re.sub(r"%t = gpu.thread_id.*", "", text).replace('"vulkan"', '"local"')


def hoisted(text):
    module = ir.parse(text)
    hoist_allocations(module)
    ir.verify(module)
    return module


def check(body, expected, target="cpu"):
    """Gives the kernel after hoisting."""
    text = program(body, target)
    module = hoisted(text)
    for result in (run(ir.parse(text), X), run(module, X), ix.compile(text, target=target)(X)):
        np.testing.assert_array_equal(result, expected)
    return next(op for op in module.walk(func.Func) if op.sym_name == "kernel")


LATER_BLOCK = """
  cf.br ^fill
^fill:
  %buffer = memref.alloc() : IN
  memref.copy %in, %buffer : IN to IN
  cf.br ^use
^use:
  memref.copy %buffer, %out : IN to OUT
  %first = memref.load %in[%c0, %c0] : IN
  %is_nan = arith.cmpf uno, %first, %first : f32
  memref.dealloc %buffer : IN
  cf.cond_br %is_nan, ^early, ^late
^early:
  return
^late:"""


def test_a_buffer_is_freed_at_each_return_and_not_at_the_end_of_the_entry_block():
    kernel = check(LATER_BLOCK, X)
    assert isinstance(kernel.body.entry.first, memref.Alloc)
    assert [op.next for op in kernel.walk(memref.Dealloc)] == kernel.returns


def test_the_interpreter_shows_a_use_after_free():
    early = LATER_BLOCK.replace("cf.br ^use", "memref.dealloc %buffer : IN\ncf.br ^use")
    assert np.isnan(run(ir.parse(program(early)), X)).all()


def test_the_iterations_of_a_forall_share_no_buffer(target):
    body = """scf.forall (%row) in (4) {
      scf.for %column = %c0 to %c6 step %c1 {
        %cell = memref.alloc() : memref<f32>
        %x = memref.load %in[%row, %column] : IN
        memref.store %x, %cell[] : memref<f32>
        %y = memref.load %cell[] : memref<f32>
        memref.store %y, %out[%row, %column] : OUT
        memref.dealloc %cell : memref<f32>
      }
    }"""
    kernel = check(body, X, target)
    assert [type(op.parent) for op in kernel.walk(memref.Alloc | memref.Dealloc)] == [scf.Forall] * 2


@pytest.mark.parametrize("kind", ["alloc", "alloca"])
def test_a_buffer_that_the_next_trip_reads_is_not_reused(kind):
    """Each trip swaps the last trip's two numbers, which in one buffer would make them equal."""
    text = f"""func.func @main(%x: f32, %y: f32) -> (f32, f32) {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(4))}
      %first = memref.alloca() : PAIR
      memref.store %x, %first[%c0] : PAIR
      memref.store %y, %first[%c1] : PAIR
      %last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %first) -> PAIR {{
        %new = memref.{kind}() : PAIR
        %a = memref.load %old[%c0] : PAIR
        memref.store %a, %new[%c1] : PAIR
        %b = memref.load %old[%c1] : PAIR
        memref.store %b, %new[%c0] : PAIR
        %view = memref.cast %new : PAIR to PAIR
        scf.yield %view : PAIR
      }}
      %p = memref.load %last[%c0] : PAIR
      %q = memref.load %last[%c1] : PAIR
      return %p, %q : f32, f32
    }}""".replace("PAIR", "memref<2xf32>")
    assert run(hoisted(text), np.float32(1), np.float32(2)) == (2, 1)


def test_a_returned_buffer_is_not_freed():
    text = """func.func private @boxed(%x: f32) -> memref<f32> {
      cf.br ^make
    ^make:
      %box = memref.alloc() : memref<f32>
      memref.store %x, %box[] : memref<f32>
      return %box : memref<f32>
    }
    func.func @main(%x: f32) -> f32 {
      %box = func.call @boxed(%x) : (f32) -> memref<f32>
      %y = memref.load %box[] : memref<f32>
      return %y : f32
    }"""
    assert run(hoisted(text), np.float32(7)) == 7


RAGGED = """scf.for %j = %c0 to %c6 step %c4 {
  %n = affine.min affine_map<(j) -> (4, 6 - j)>(%j)
  %tile = memref.KIND(%n) : memref<4x?xf32>
  %from = memref.subview %in[0, %j] [4, %n] [1, 1] : IN to PART
  %to = memref.subview %out[0, %j] [4, %n] [1, 1] : OUT to PART
  memref.copy %from, %tile : PART to memref<4x?xf32>
  memref.copy %tile, %to : memref<4x?xf32> to PART
}""".replace("PART", "memref<4x?xf32, strided<[6, 1], offset: ?>>")


@pytest.mark.parametrize("kind", ["alloc", "alloca"])
def test_short_rows_keep_the_stride_of_the_whole_buffer(kind, target):
    kernel = check(RAGGED.replace("KIND", kind), X, target)
    assert [str(op.result.type) for op in kernel.walk(memref.Allocation | memref.Cast)] == [
        "memref<4x4xf32>",
        "memref<4x?xf32, strided<[?, 1]>>",
    ]


def test_the_interpreter_refuses_to_call_short_rows_dense():
    text = ir.format_ir(hoisted(program(RAGGED.replace("KIND", "alloca"))))
    with pytest.raises(ix.Error, match=r"the shape \(4, 2\) and the strides \(4, 1\)"):
        run(ir.parse(text.replace(", strided<[?, 1]>", "")), X)


SHARED = "#gpu.address_space<workgroup>"
UNKNOWN = """%x = memref.load %in[%c0, %c0] : IN
    %i = arith.fptosi %x : f32 to i32
    %n = arith.index_cast %i : i32 to index"""


def using(type_, allocation="alloca()"):
    return f"""{UNKNOWN}
    %big = memref.{allocation} : memref<{type_}>
    memref.store %x, %big[%n] : memref<{type_}>
    %y = memref.load %big[%c1] : memref<{type_}>
    memref.store %y, %out[%c0, %c0] : OUT"""


@pytest.mark.parametrize(
    ("target", "body", "words"),
    [
        ("cpu", using("3000000xf32"), "needs 12,000,000 bytes of stack, but a thread can have 8,388,608"),
        ("cpu", using("?xf32", "alloca(%n)"), "has no known limit"),
        ("vulkan", using("70000xf32"), "needs 280,000 bytes of private memory"),
        (
            "vulkan",
            using(f"9000xf32, {SHARED}"),
            "needs 36,000 bytes of shared memory, but a workgroup can have 32,768",
        ),
        ("vulkan", using("?xf32", "alloc(%n)"), "a thread has no heap"),
    ],
    ids=["stack", "unbounded stack", "private", "shared", "heap"],
)
def test_what_does_not_fit_is_an_error_at_the_allocation(target, body, words):
    with pytest.raises(ir.Diagnostic, match=words) as raised:
        ix.compile(program(body, target), target=target)
    assert "%big = memref.alloc" in str(raised.value)


def test_a_buffer_may_fill_the_whole_stack():
    assert np.asarray(ix.compile(program(using(f"{2 << 20}xf32")))(X))[0, 0] == 1


@pytest.mark.parametrize("target", ["cpu", "vulkan"])
def test_a_back_end_refuses_what_could_not_be_hoisted(target):
    body = """%last = scf.for %i = %c0 to %c3 step %c1 iter_args(%old = %in) -> IN {
      %new = memref.alloca() : IN
      scf.yield %new : IN
    }"""
    with pytest.raises(ir.Diagnostic, match=r"escapes through scf\.yield|cannot hand on a memref"):
        ix.compile(program(body, target), target=target)


def random_indices(chance):
    """Lines that define %v0, %v1 and so on from %i and %n, and the same as Python."""
    names, lines, formulas = ["i", "n"], [], []
    for number in range(5):
        (a, b), k = chance.choices(names, k=2), chance.randint(1, 9)
        op, results = chance.choice(
            [
                ("min", f"a + {k}, b"),
                ("min", f"{k}, a - b"),
                ("max", f"a - {k}, b"),
                ("apply", "a - b"),
                ("apply", f"{k} - a * 2"),
                ("apply", f"a floordiv {k} - b mod {k}"),
            ]
        )
        lines.append(f"%v{number} = affine.{op} affine_map<(a)[b] -> ({results})>(%{a})[%{b}]")
        python = results.replace("floordiv", "//").replace("mod", "%")
        formulas.append(f"v{number} = (lambda a, b: {op.replace('apply', 'min')}([{python}]))({a}, {b})")
        names.append(f"v{number}")
    return "\n".join(lines), compile("\n".join(formulas), "<formulas>", "exec")


def test_no_index_exceeds_its_upper_bound():
    chance, bounded = random.Random(0), 0
    for _ in range(100):
        lines, formulas = random_indices(chance)
        upper = chance.choice(["%n", "%c11"])
        text = f"""func.func @f(%n: index) {{
          {" ".join(f"%c{n} = arith.constant {n} : index" for n in (2, 4, 11))}
          scf.for %i = %c2 to {upper} step %c4 {{ {lines} }}
          return
        }}"""
        (loop,) = ir.parse(text).walk(scf.For)
        limits = {op.result.name: upper_bound(op.result) for op in loop.children()[:-1]}
        limits = {name: limit for name, limit in limits.items() if limit is not None}
        bounded += len(limits)
        for n in (-40, 0, 3, 7, 40):
            for i in range(2, n if upper == "%n" else 11, 4):
                exec(formulas, values := {"i": i, "n": n})
                assert all(values[name] <= limit for name, limit in limits.items()), text
    assert bounded > 150
