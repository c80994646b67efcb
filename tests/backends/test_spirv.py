"""SPIR-V is valid, moves memory in wide pieces, and does on a device what the interpreter does."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer import ir
from irexplorer.dialects import hal, scalars
from irexplorer.dialects.scalar_ops import Binary
from irexplorer.ir import FloatType, bf16, f16, f32, f64, i1, i8, i16, i32, i64
from irexplorer.ir.dialect import dialect_of
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime.vulkan import Gpu, describe_gpu
from support.files import Case
from support.shaders import NO_FEATURES, listing_of, shader, validate

EXECUTED = [case for case in Case.discover(Path(__file__).parents[1] / "files") if case.says("run")]
ROW = "{in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d1)>}"


def on_device(body, source, result, threads=1, **features):
    """The program for the device at hand, less the features given."""
    text = shader(body, source, result, threads, **vars(describe_gpu(0)) | features)
    listing_of(text)
    return ix.compile(text, target="vulkan", cache=False)


def both_results(body, x, element, result, threads=1, **features):
    source = "x".join(map(str, (*x.shape, element)))
    reference = ix.compile(shader(body, source, result, threads), target="interpreter")
    return np.asarray(on_device(body, source, result, threads, **features)(x)), np.asarray(reference(x))


def check(*arguments, **features):
    np.testing.assert_array_equal(*both_results(*arguments, **features))


@pytest.mark.parametrize("features", [{}, NO_FEATURES], ids=["desktop", "bare"])
def test_every_executed_file_gives_valid_shaders(features, monkeypatch):
    monkeypatch.setattr(Gpu, "from_config", lambda _: Gpu(**features))
    variants = []
    for case in (case for case in EXECUTED if not (features and "f64" in case.source.text)):
        module = case.module()
        run_pipeline(module, default_pipeline("vulkan").remaining(module, through="executable-targets"))
        variants += [
            each for each in module.walk(hal.ExecutableVariant) if each.target.backend == "vulkan-spirv"
        ]
    assert len([validate(variant) for variant in variants]) > len(EXECUTED)


def test_each_export_is_an_entry_point_in_the_order_of_ordinals():
    text = shader(transposing(i32, 0), "4x20xi32", "4x16xi32", 4)
    export = text[text.index("hal.executable.export") : text.index("builtin.module")]
    kernel = text[text.index("func.func @kernel") : text.index("}", text.index("return\n")) + 1]
    for part in export, kernel:
        text = text.replace(
            part, part.replace("@kernel", '@"zweiter Kern ü"').replace("ordinal(0)", "ordinal(1)") + part
        )
    names = re.findall(r'OpEntryPoint \S+ \S+ (".*")', listing_of(text))
    assert names == ['"kernel"', '"zweiter Kern \\C3\\BC"']


# Scalars.


def edge_values(element):
    if element is i1:
        return np.array([False, True])
    if isinstance(element, FloatType):
        finite = [0, -0.0, 0.5, -0.5, -1, 2.5, 3.5, -3.5, 256, -129, 2.0**31, -(2.0**31), 2.0**64]
        return np.array([*finite, np.inf, -np.inf, np.nan], element.dtype)
    limits = np.iinfo(element.dtype)
    return np.array(
        [0, 1, -1, 2, -7, 7, element.width - 1, element.width, limits.min, limits.max], element.dtype
    )


def check_lines(element, result, lines, **features):
    """Each line makes `%r` from `%x` and `%y`, which are vectors `T` of two lanes; `R` is that of results."""
    if not all(getattr(describe_gpu(0), _FEATURES[each]) for each in {element, result} & set(_FEATURES)):
        pytest.skip("the device lacks the type")
    x = np.array(list(itertools.product(edge_values(element), repeat=2)), element.dtype).T.copy()
    count, types = x.shape[1], [f"vector<2x{each}>" for each in (element, result)]
    body = f"""%i = arith.muli %t, %c2 : index
        %pad = arith.constant {"0.0" if isinstance(element, FloatType) else 0} : {element}
        %x = vector.transfer_read %in[%c0, %i], %pad {ROW} : IN, T
        %y = vector.transfer_read %in[%c1, %i], %pad {ROW} : IN, T"""
    for row, line in enumerate(lines):
        body += f"\n{line}\nvector.transfer_write %r, %out[%c{row}, %i] {ROW} : R, OUT".replace(
            "%r", f"%r{row}"
        )
    body = re.sub(r"\b[TR]\b", lambda match: types[match[0] == "R"], body)
    results = both_results(body, x, element, f"{len(lines)}x{count}x{result}", count // 2, **features)
    for line, ours, wanted in zip(lines, *results, strict=True):
        if isinstance(result, FloatType):
            ours, wanted = ours.astype(float), wanted.astype(float)
            # Which zero `maxnumf` gives is left open.
            zeros = (wanted == 0) & ("numf" not in line)
            np.testing.assert_array_equal(np.signbit(ours[zeros]), np.signbit(wanted[zeros]), err_msg=line)
            np.testing.assert_allclose(
                ours, wanted, rtol=4e-7 * bool(re.search("divf|sqrt", line)), err_msg=line
            )
        else:
            np.testing.assert_array_equal(ours, wanted, err_msg=line)


_FEATURES = {i8: "int8", i16: "int16", i64: "int64", f64: "float64"}
_MATH = ["absf", "absi", "sqrt", "floor", "ceil", "trunc", "roundeven", "copysign", "ctpop", "ctlz"]


@pytest.mark.vulkan
@pytest.mark.parametrize("element", [i1, i8, i32, i64, f32, f64], ids=str)
def test_arithmetic(element):
    names = [name for name in scalars.SCALARS if name.startswith("arith.") or name[5:] in _MATH]
    left_out = "remf|select" + {i1: "|div|rem|sh|math", f64: "|trunc|roundeven"}.get(element, "")
    kinds = [dialect_of(name).ops[name] for name in names if not re.search(left_out, name)]
    lines = [
        f"%r = {kind.name} %x{', %y' * issubclass(kind, Binary)} : T"
        for kind in kinds
        if isinstance(element, kind.accepts)
    ]
    check_lines(element, element, lines)


@pytest.mark.vulkan
@pytest.mark.parametrize(
    ("element", "names", "constants"),
    [
        (f32, ["maximumf", "minimumf"], ["0.0", "-0.0", "2.5", "0x7FC00000"]),
        (i32, ["divsi", "remui", "floordivsi", "ceildivsi", "shrsi", "shli"], [0, -1, -3, 5, 40]),
    ],
    ids=["f32", "i32"],
)
def test_arithmetic_with_a_constant(element, names, constants):
    pairs = itertools.product(names, constants)
    lines = [f"%r_y = arith.constant dense<{y}> : T\n%r = arith.{name} %x, %r_y : T" for name, y in pairs]
    check_lines(element, element, lines)


@pytest.mark.vulkan
@pytest.mark.parametrize(("element", "name"), [(i1, "cmpi"), (i32, "cmpi"), (f32, "cmpf")], ids=str)
def test_comparisons(element, name):
    predicates = scalars.COMPARISONS[f"arith.{name}"]
    check_lines(element, i1, [f"%r = arith.{name} {predicate}, %x, %y : T" for predicate in predicates])


@pytest.mark.vulkan
@pytest.mark.parametrize(
    ("element", "result", "names", "features"),
    [
        (f32, i32, "fptosi fptoui", {}),
        (f32, i8, "fptosi fptoui", {}),
        (f64, i64, "fptosi fptoui", {}),
        (i8, f32, "sitofp uitofp", {}),
        (i1, f32, "sitofp uitofp", {}),
        (i8, i64, "extsi extui", {}),
        (i8, i16, "extsi extui", NO_FEATURES),
        (i8, i16, "extsi extui", {"int16": False}),
        (i8, i16, "extsi extui", {"int8": False}),
        (i32, i8, "trunci", NO_FEATURES),
        (i16, i1, "trunci", NO_FEATURES),
        (i16, f16, "bitcast", {"int16": False}),
        (i16, f16, "bitcast", {"float16": False}),
        (i16, bf16, "bitcast", {}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else str(value),
)
def test_conversions(element, result, names, features):
    check_lines(element, result, [f"%r = arith.{name} %x : T to R" for name in names.split()], **features)


@pytest.mark.vulkan
@pytest.mark.parametrize(("narrow", "wide"), [(i8, i32), (i16, i32), (i8, i64), (i32, i64)], ids=str)
def test_a_widened_integer_against_constants(narrow, wide):
    """Drivers like to do such a comparison in the narrow type."""
    if wide is i64 and not describe_gpu(0).int64:
        pytest.skip("the device lacks the type")
    uses = [f"cmpi {predicate}," for predicate in scalars.COMPARISONS["arith.cmpi"]]
    uses += ["minsi", "maxsi", "minui", "maxui"]
    half, lines = 1 << narrow.width - 1, []
    for use, extend in itertools.product(uses, ["extsi", "extui"]):
        # The answers for all the constants are mixed into one number.
        line, total = f"%r_x = arith.{extend} %x : T to R", "%r_x"
        for n, constant in enumerate([0, 3, -1, -7, half, -half - 1]):
            line += f"\n%r_c{n} = arith.constant dense<{constant}> : R"
            line += f"\n%r_a{n} = arith.{use} %r_x, %r_c{n} : R"
            if "cmpi" in use:
                line += f"\n%r_w{n} = arith.extui %r_a{n} : vector<2xi1> to R"
            line += f"\n%r_d{n} = arith.addi {total}, {total} : R"
            line += f"\n%r_t{n} = arith.addi %r_d{n}, %r_{'w' if 'cmpi' in use else 'a'}{n} : R"
            total = f"%r_t{n}"
        lines.append(f"{line}\n%r = arith.subi {total}, %r_x : R")
    check_lines(narrow, wide, lines)


def random_index(chance, depth):
    if depth == 0:
        return chance.choice(["d0", "d1", "d2"])
    x, y, n = random_index(chance, depth - 1), random_index(chance, depth - 1), chance.choice([2, 3, 4, 6, 8])
    forms = [
        "{x} + {y}",
        "{x} - {y}",
        "{x} * {n} + {m}",
        "{x} floordiv {n}",
        "{x} ceildiv {n}",
        "{x} mod {n}",
    ]
    return f"({chance.choice(forms).format(x=x, y=y, n=n, m=chance.randint(-9, 9))})"


@pytest.mark.vulkan
@pytest.mark.parametrize("seed", range(2))
def test_what_is_known_of_indices_changes_no_result(seed):
    chance = random.Random(seed)
    body = """%word = memref.load %in[%t] : IN
        %any = arith.index_cast %word : i32 to index
        %first = arith.constant -6 : index
        scf.for %i = %first to %c10 step %c4 {
          %trip = affine.apply affine_map<(d0) -> ((d0 + 6) floordiv 4)>(%i)"""
    for row in range(32):
        results = ", ".join(random_index(chance, 3) for _ in range(2))
        kind = chance.choice(["min", "max"])
        body += f"""
          %v{row} = affine.{kind} affine_map<(d0, d1, d2) -> ({results})>(%t, %any, %i)
          %w{row} = arith.index_cast %v{row} : index to i32
          memref.store %w{row}, %out[%c{row}, %trip, %t] : OUT"""
    check(body + "}", np.arange(-16, 16, dtype=np.int32)[::-1].copy(), i32, "32x4x32xi32", 32)


# Memory.

TRANSPOSE = """
    %pad = arith.constant 0 : {element}
    %i = affine.apply affine_map<(d0) -> (d0 * 4 + {shift})>(%t)
    %j = affine.apply affine_map<(d0) -> (12 - d0 * 4)>(%t)
    %tile = memref.alloca() : memref<4x16x{element}, #gpu.address_space<workgroup>>
    %v = vector.transfer_read %in[%c0, %i], %pad {swapped} : IN, vector<4x4x{element}>
    vector.transfer_write %v, %tile[%c0, %j] {straight}
        : vector<4x4x{element}>, memref<4x16x{element}, #gpu.address_space<workgroup>>
    gpu.barrier
    %k = affine.apply affine_map<(d0) -> (d0 * 4)>(%t)
    %w = vector.transfer_read %tile[%c0, %k], %pad {straight}
        : memref<4x16x{element}, #gpu.address_space<workgroup>>, vector<4x4x{element}>
    vector.transfer_write %w, %out[%c0, %k] {swapped} : vector<4x4x{element}>, OUT
"""


def transposing(element, shift):
    maps = {"straight": "d0, d1", "swapped": "d1, d0"}
    transfers = {
        name: f"{{in_bounds = [true, true], permutation_map = affine_map<(d0, d1) -> ({results})>}}"
        for name, results in maps.items()
    }
    return TRANSPOSE.format(element=element, shift=shift, **transfers)


@pytest.mark.parametrize(("shift", "loads"), [(0, [16] * 4), (2, [8] * 8), (1, [4, 8, 4] * 4)])
def test_neighbours_along_any_axis_move_together_if_aligned(shift, loads):
    listing = listing_of(shader(transposing(i32, shift), "4x20xi32", "4x16xi32", 4))
    assert sorted(map(int, re.findall(r"OpLoad .* Aligned (\d+)", listing))) == sorted(loads)
    assert re.findall(r"OpStore .* Aligned (\d+)", listing) == ["16"] * 4
    assert re.findall(r"OpAccessChain (\S+) %tile", listing) == ["%i32x4_in_Workgroup"] * 8
    assert "NonWritable" in listing
    assert "OpSelectionMerge" not in listing
    assert "UniformMemory" not in listing


@pytest.mark.vulkan
@pytest.mark.parametrize(
    ("element", "features"), [(i32, {}), (i1, {}), (i8, NO_FEATURES), (i16, NO_FEATURES)], ids=str
)
def test_transfers_through_shared_memory(element, features):
    x = np.random.default_rng(0).integers(-3, 4, (4, 20)).astype(element.dtype)
    check(transposing(element, 1), x, element, f"4x16x{element}", 4, **features)


@pytest.mark.vulkan
def test_threads_share_a_word_and_meet_in_a_buffer():
    body = """%x = memref.load %in[%t] : IN
        memref.store %x, %out[%c0, %t] : OUT
        gpu.barrier
        %other = arith.subi %c30, %t : index
        %y = memref.load %out[%c0, %other] : OUT
        memref.store %y, %out[%c1, %t] : OUT"""
    check(body, np.arange(-15, 16, dtype=np.int8), i8, "2x31xi8", 31, **NO_FEATURES)
    listing = listing_of(shader(body, "31xi8", "2x31xi8", 31, **NO_FEATURES))
    assert "Coherent" in listing
    assert "UniformMemory" in listing
    assert re.findall(r"OpCapability (\w+)", listing) == ["Shader", "PhysicalStorageBufferAddresses"]


@pytest.mark.vulkan
def test_a_failed_access_is_harmless_and_leaves_no_thread_at_a_barrier():
    body = """%word = memref.load %in[%t] : IN
        %i = arith.index_cast %word : i32 to index
        %x = memref.load %in[%i] : IN
        gpu.barrier
        memref.store %x, %out[%i] : OUT"""
    program = on_device(body, "4xi32", "4xi32", 4)
    for wild in (-1, 4, 2**31 - 1):
        with pytest.raises(ix.Error, match="outside axis 0 of its buffer"):
            program(np.int32([0, 1, wild, 3]))
    assert np.asarray(program(np.int32([1, 2, 3, 0]))).tolist() == [1, 2, 3, 0]


# Control flow.


@pytest.mark.vulkan
def test_threads_take_their_own_ways():
    body = """%x = memref.load %in[%t] : IN
        %zero = arith.constant 0 : i32
        %one = arith.constant 1 : i32
        %top = arith.constant 2147483647 : i32
        %leap = arith.constant 1000000000 : i32
        %own = memref.alloca() : memref<8xi32>
        memref.copy %in, %own : IN to memref<8xi32>
        %halved:2 = scf.while (%a = %x, %n = %zero) : (i32, i32) -> (i32, i32) {
          %more = arith.cmpi sgt, %a, %one : i32
          %b = scf.if %more -> i32 {
            %half = arith.shrsi %a, %one : i32
            scf.yield %half : i32
          } else {
            scf.yield %a : i32
          }
          scf.condition(%more) %b, %n : i32, i32
        } do {
        ^next(%a: i32, %n: i32):
          %m = arith.addi %n, %one : i32
          scf.yield %a, %m : i32, i32
        }
        %case = arith.index_cast %x : i32 to index
        %picked = scf.index_switch %case -> i32
        case -1 {
          %last = memref.load %own[%c7] : memref<8xi32>
          scf.yield %last : i32
        }
        case 9 {
          %trips = scf.for %i = %x to %top step %leap iter_args(%n = %zero) -> i32 : i32 {
            %m = arith.addi %n, %one : i32
            scf.yield %m : i32
          }
          scf.yield %trips : i32
        }
        default {
          scf.yield %halved#0 : i32
        }
        scf.forall (%i) in (2) {
          memref.store %picked, %out[%i, %t] : OUT
        }
        memref.store %halved#1, %out[%c2, %t] : OUT"""
    check(body, np.int32([-1, 0, 1, 9, 64, -5, 1000, 77]), i32, "3x8xi32", 8)


LONG_LOOP = """%x = memref.load %in[%c0] : IN
    %n = arith.index_cast %x : i32 to index
    %three = arith.constant 3 : i32
    %r = scf.for %i = %c0 to {trips} step %c1 iter_args(%a = %x) -> i32 {{
      %b = arith.muli %a, %three : i32
      scf.yield %b : i32
    }}
    memref.store %r, %out[%c0] : OUT"""


@pytest.mark.vulkan
def test_a_long_loop_is_right_or_an_error():
    program = on_device(LONG_LOOP.format(trips="%n"), "1xi32", "1xi32")

    def is_right(trips):
        return np.asarray(program(np.int32([trips]))).view("u4") == trips * pow(3, trips, 2**32) % 2**32

    assert is_right(65_001)
    for trips in (65_533, 65_535, 65_537, 200_001):
        try:
            outcome = is_right(trips)
        except ix.Error as error:
            outcome = "loops" in str(error)
        assert outcome


def test_only_a_kernel_that_may_run_long_checks_its_loops():
    long, short = (listing_of(shader(LONG_LOOP.format(trips=n), "1xi32", "1xi32")) for n in ("%n", "%c16"))
    assert (long.count("OpLoopMerge"), "Unroll" in long) == (2, False)
    assert (short.count("OpLoopMerge"), "Unroll" in short) == (1, True)
    assert "Unroll" not in listing_of(
        shader(LONG_LOOP.format(trips="%c2"), "1xi32", "1xi32", most_unrolled_trips=0)
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%e = math.exp %x : f32", "math.exp on f32 cannot be compiled for a GPU"),
        ("%k = arith.constant dense<[1, 2]> : tensor<2xi32>", "cannot hold a value of type tensor<2xi32>"),
        ("%d = arith.extf %x : f32 to f64", "this GPU has no f64"),
        ("%b = arith.constant 1 : i8\n%s = arith.addi %b, %b : i8", "can move i8 values, but not compute"),
        ("%m = memref.alloc(%t) : memref<?xf32>", "a thread has no heap"),
        ("%m = memref.alloca() : memref<99999xf32, #gpu.address_space<workgroup>>", "bytes of shared memory"),
        ("%s = gpu.subgroup_reduce add %x uniform : (f32) -> f32", "cannot combine f32 values by 'add'"),
        ("%s = gpu.all_reduce add %x uniform {} : (f32) -> f32", "gpu.all_reduce cannot be compiled"),
        (
            "%m = scf.for %i = %c0 to %t step %c1 iter_args(%a = %in) -> IN { scf.yield %out : IN }",
            "cannot hand on a memref",
        ),
    ],
)
def test_what_a_gpu_cannot_do_is_an_error_at_the_op(body, words):
    text = shader(f"%x = memref.load %in[%c0] : IN\n{body}", "1xf32", "1xf32", **NO_FEATURES)
    with pytest.raises(ir.Diagnostic, match=words) as raised:
        listing_of(text)
    assert body.splitlines()[-1][:15] in str(raised.value)


def test_the_table_alone_never_decides_a_guard():
    """Or lavapipe would compile the kernel again for every dispatch."""
    trace = ix.trace(lambda x: x + x, np.ones(8, "f4"), target="vulkan", dynamic={"x": {0: "n"}})
    steps = (
        trace["iree-hal-conversion"],
        ix.trace(trace["iree-hal-conversion"].text)["irexplorer-guard-kernels"],
    )
    assert ["NumWorkgroups" in listing_of(step.text) for step in steps] == [False, True]
