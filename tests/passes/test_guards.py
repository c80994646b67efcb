"""Kernels that arrive as text fail with their line, and the process lives on."""

import functools
import re

import numpy as np
import pytest

import irexplorer as ix
from support.hand_written import text_after, with_cases

STRIDED = "memref<?xi32, strided<[?], offset: ?>>"
PART = f"%v = memref.subview %out[%a] [%b] [%c] : memref<8xi32> to {STRIDED}"
FILL = f"scf.for %i = %c0 to %b step %c1 {{\nmemref.store %a32, %v[%i] : {STRIDED}\n}}"
BINDING = "hal.interface.binding.subspan layout(#pipeline_layout) binding(1)"
FREE_IF = "scf.if %{} {{\nmemref.dealloc %m : memref<4xi32>\n}}"
ALONG = "{in_bounds = [true], permutation_map = affine_map<(d) -> (d)>}"
BIG = 2**31 - 1

# For each: the kernel, what runs, what does not, the message, and the op on whose line the fault is.
CASES = {
    "store": (
        "memref.store %a32, %out[%a] : memref<8xi32>",
        [(7,)], [(8,), (-1,), (BIG,)], "outside axis 0", "store",
    ),
    "transfer": (
        (f"%v = vector.transfer_read %in[%a], %a32 {ALONG} : memref<8xi32>, vector<4xi32>\n"
        f"vector.transfer_write %v, %out[%c1] {ALONG} : vector<4xi32>, memref<8xi32>"),
        [(4,)], [(5,), (-1,), (BIG,)], "outside axis 0", "transfer_read",
    ),
    "subview": (
        f"{PART}\n{FILL}",
        [(1, 4, 2), (7, 7, -1), (3, 50, 0), (99, 0, 1)],
        [(1, 5, 2), (7, 9, -1), (8, 1, 1), (-1, 2, 1), (1, 5, 2**30)],
        "runs outside axis 0", "subview",
    ),
    "cast": (
        (f"{PART}\n%w = memref.cast %v : {STRIDED} to memref<6xi32, strided<[?], offset: ?>>\n"
        "memref.store %a32, %w[%c3] : memref<6xi32, strided<[?], offset: ?>>"),
        [(1, 6, 1)], [(7, 1, 1)], "does not have the size", "cast",
    ),
    "copy": (
        f"{PART}\nmemref.copy %in, %v : memref<8xi32> to {STRIDED}",
        [(0, 8, 1)], [(7, 1, 1)], "differ in the size", "copy",
    ),
    "expand": (
        ("%m = memref.cast %out : memref<8xi32> to memref<?xi32>\n"
        "%v = memref.expand_shape %m [[0, 1]] output_shape [%a, %b] : memref<?xi32> into memref<?x?xi32>\n"
        "memref.store %a32, %v[%c1, %c1] : memref<?x?xi32>"),
        [(2, 4)], [(4, 4), (4, 2**30 + 2)], "do not multiply", "expand_shape",
    ),
    "collapse": (
        ("%m = memref.expand_shape %out [[0, 1]] output_shape [2, 4] : memref<8xi32> into memref<2x4xi32>\n"
        "%s = memref.subview %m[0, 0] [2, %a] [1, %b] : memref<2x4xi32> to memref<2x?xi32, strided<[4, ?]>>\n"
        "%v = memref.collapse_shape %s [[0, 1]] : memref<2x?xi32, strided<[4, ?]>> "
        "into memref<?xi32, strided<[?]>>\n"
        "memref.store %a32, %v[%c3] : memref<?xi32, strided<[?]>>"),
        [(4, 1), (2, 2)], [(2, 3)], "back to back", "collapse_shape",
    ),
    "binding": (
        (f"%v = {BINDING} offset(%c) : memref<?x?xi32>{{%a, %b}}\n"
        "memref.store %a32, %v[%c0, %c1] : memref<?x?xi32>"),
        [(2, 4, 0), (1, 4, 16)], [(3, 3, 0), (2, 4, 16), (1, 2, -16), (2**16, 2**16, 0)],
        "binding 1 is too small", "subspan",
    ),
    "step": (
        "scf.for %i = %c1 to %c3 step %a {\nmemref.store %a32, %out[%i] : memref<8xi32>\n}",
        [(1,)], [(0,), (-1000,)], "step of this loop", "scf.for",
    ),
    "use after free": (
        ("%m = memref.alloc() : memref<4xi32>\n%frees = arith.cmpi ne, %a, %c0 : index\n"
        f"{FREE_IF.format('frees')}\nmemref.store %a32, %m[%c0] : memref<4xi32>"),
        [(0,)], [(1,)], "was freed", "store",
    ),
    "double free": (
        ("%m = memref.alloc() : memref<4xi32>\n%frees = arith.cmpi ne, %a, %c0 : index\n"
        f"{FREE_IF.format('frees')}\nmemref.dealloc %m : memref<4xi32>"),
        [(0,)], [(1,)], "freed twice", "dealloc",
    ),
}  # fmt: skip


@functools.cache
def all_cases(target):
    text = with_cases([case[0] for case in CASES.values()], target)
    return text.splitlines(), ix.compile(text, target=target)


def call(program, case, *numbers):
    return np.asarray(program(np.array([case, *numbers, *[0] * (7 - len(numbers))], np.int32)))


@pytest.mark.parametrize("name", CASES)
def test_a_fault_names_its_line(name, target):
    (lines, program), case = all_cases(target), list(CASES).index(name)
    _, good, bad, message, op = CASES[name]
    for numbers in bad:
        with pytest.raises(ix.Error, match=message) as caught:
            call(program, case, *numbers)
        assert op in lines[int(re.search(r"<input>:(\d+)", str(caught.value))[1]) - 1]
    for numbers in good:
        call(program, case, *numbers)


def test_a_guarded_kernel_gives_its_answer(target):
    assert call(all_cases(target)[1], list(CASES).index("subview"), 7, 4, -2)[1::2].tolist() == [7] * 4


def test_the_checks_are_ops_and_what_is_proved_has_none():
    proved = "scf.for %i = %c0 to %c3 step %c1 {\nmemref.store %a32, %out[%i] : memref<8xi32>\n}"
    step = ix.trace(with_cases([proved, CASES["store"][0]]))["irexplorer-guard-kernels"]
    assert step.text.count("lies outside") == 1
    assert step.run(np.int32([1, 5, 0, 0, 0, 0, 0, 0]))[5] == 5


def test_only_an_allocation_can_be_freed():
    with pytest.raises(ix.Error, match="cannot be freed"):
        ix.compile(with_cases(["memref.dealloc %out : memref<8xi32>"]))


def test_an_allocation_that_overflows_is_refused():
    program = ix.compile(
        with_cases(
            [
                (
                    "%m = memref.alloc(%a, %a, %a) : memref<?x?x?xi32>\nmemref.store %a32, %m[%b, %b, %b] : "
                    "memref<?x?x?xi32>\n%r = memref.load %m[%c, %c, %c] : memref<?x?x?xi32>\n"
                    "memref.store %r, %out[%c1] : memref<8xi32>"
                )
            ]
        )
    )
    for size in 2**22, 2**14:
        with pytest.raises(ix.Error, match="out of memory"):
            call(program, 0, size, 1000, 1000)
    assert call(program, 0, 4, 3, 3)[1] == 4


def test_a_write_to_an_argument_is_refused():
    program = ix.compile(with_cases(["memref.store %a32, %in[%c0] : memref<8xi32>"]))
    with pytest.raises(ix.Error, match="writes to an argument"):
        call(program, 0)


DOUBLE = """func.func @main(%x: tensor<1000xf32>) -> tensor<1000xf32> {
  %y = stablehlo.add %x, %x : tensor<1000xf32>
  return %y : tensor<1000xf32>
}"""


def test_the_compilers_own_kernels_get_no_checks():
    assert "irexplorer-guard-kernels" not in [step.name for step in ix.trace(DOUBLE)]


@pytest.mark.parametrize("phase", ["stream", "hal", "vm"])
def test_a_binding_that_was_made_too_short_is_refused(phase, target):
    text = text_after(DOUBLE, phase, target=target).replace("constant 4000 :", "constant 64 :")
    with pytest.raises(ix.Error, match=r"is too small|4,000 bytes in binding"):
        ix.compile(text, target=target)(np.ones(1000, np.float32))


def test_a_grid_that_was_made_too_large_is_refused(target):
    text, count = re.subn(
        r"workgroups\(\[%\w+", "workgroups([%c4000", text_after(DOUBLE, "hal", target=target)
    )
    assert count
    with pytest.raises(ix.Error, match=r"at most \d+ x 1 x 1 workgroups"):
        ix.compile(text, target=target)(np.ones(1000, np.float32))


def test_a_size_that_was_made_too_large_is_refused(target):
    text = text_after(DOUBLE.replace("1000", "?"), "hal", target=target)
    program = ix.compile(re.sub(r"arith.muli (%\w+), %c4 :", r"arith.addi \1, %c4 :", text), target=target)
    with pytest.raises(ix.Error, match=r"4 x constant 0 bytes"):
        program(np.ones(1000, np.float32))


def test_a_vector_too_large_to_write_out_is_refused():
    with pytest.raises(ix.Error, match="too large for a kernel"):
        ix.compile(with_cases(["%v = vector.broadcast %a32 : i32 to vector<1000x1000xi32>"]))
