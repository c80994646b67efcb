import gzip
import random

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.cli import main
from irexplorer.trace.dumps.diff import diff_of_texts
from irexplorer.trace.dumps.nesting import program_of
from irexplorer.trace.dumps.values import result_types
from irexplorer.views.answers import Answers
from support.dumps import CHUNKS, LOWERED, MAIN_FOLDED, PARSED, TOY_DUMP, dump_of, header

NAMES = [name for name, _ in CHUNKS]


@pytest.fixture
def opened(tmp_path):
    def open_text(contents):
        path = tmp_path / "dump.txt"
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return ix.open_dump(path)

    return open_text


def names(ops):
    return sorted(op.name for op in ops)


def op_named(step, name):
    return next(op for op in step.diff.after.ops.values() if op.name == name)


def test_a_function_is_set_in_its_module(opened):
    dump = opened(TOY_DUMP)
    assert [step.name for step in dump] == NAMES
    assert [step.changed for step in dump] == [False, True, True, False, True, True]
    assert dump[0].text == PARSED
    assert dump[1].text.count("toy.copy") == 1
    assert "toy.copy" not in dump[2].text
    assert dump[4].text.startswith("#layout = #toy.layout<rows>\nmodule {\n  func.func @main")
    assert dump.skipped == []


def test_ops_are_matched_despite_new_numbers_and_aliases(opened):
    dump = opened(TOY_DUMP)
    folded, tuned, lowered = dump[1].diff, dump["tune"].diff, dump["lower"].diff
    assert (names(folded.removed.values()), folded.added) == (["toy.copy"], {})
    assert [line.text.split()[2] for line in folded.lines if line.mark == "removed"] == [
        "toy.copy",
        "toy.scale",
    ]
    ((change,),) = tuned.changed.values()
    assert (change.name, change.old.text, change.new.text) == ("factor", "2 : i64", "4 : i64")
    heirs = {lowered.removed[old].name: names(new) for old, new in lowered.successors.items() if new}
    assert heirs == {"toy.flip": ["stablehlo.transpose"], "toy.scale": ["stablehlo.multiply"]}


def test_locations_say_what_an_op_became():
    old = 'module {\n  t.a {k} loc("f":1:1)\n  t.b loc("f":2:1)\n}'
    new = 'module {\n  u.x loc(#loc)\n  u.y loc("f":1:1)\n  u.z loc("f":1:1)\n}\n#loc = loc("f":2:1)'
    diff = diff_of_texts(old, new)
    heirs = {diff.removed[old].name: names(new) for old, new in diff.successors.items()}
    assert heirs == {"t.a": ["u.y", "u.z"], "t.b": ["u.x"]}


def test_an_op_that_loses_a_result_is_drawn(opened):
    body = "  %0:2 = t.pair %x : i32, i32\n  %1 = t.other : i32\n  t.use %0#1\n  t.keep %0#0\n"
    old = f"t.func @f(%x: i32) {{\n{body}}}\n"
    new = old.replace("%0:2", "%0").replace(", i32", "").replace("%0#1", "%1").replace("#0", "")
    dump = opened(dump_of(("first", old), ("second", new)))
    assert names(dump[1].diff.after.ops[op] for op in dump[1].diff.changed) == ["t.pair", "t.use"]
    assert Answers(dump).answer("graph", {"step": 1, "folds": {}})["nodes"]


def test_diffs_do_not_depend_on_the_order_of_visits(opened):
    expected = [str(step.diff) for step in opened(TOY_DUMP)]
    for seed in range(5):
        dump = opened(TOY_DUMP)
        for at in random.Random(seed).sample(range(len(dump)), len(dump)):
            assert str(dump[at].diff) == expected[at]


def test_a_selection_is_followed_through_a_lowering(opened):
    dump = opened(TOY_DUMP)
    selection = op_named(dump[0], "toy.scale").id
    followed = Answers(dump).answer("provenance", {"step": 5, "selection": selection})
    assert followed["ops"] == [op_named(dump[5], "stablehlo.multiply").id]


SHAPES = """\
toy.unit @u attributes {a = {b = 1}} {
  toy.func @f(%x: tensor<4xf32>, %n: index) {
    %r:2 = toy.for %i = %n to %n iter_args(%acc = %x) -> (tensor<4xf32>, !toy.token) {
      toy.yield %acc, %i : tensor<4xf32>, index
    } else {
      toy.launch @g {
        ro %x[%n for %n] : tensor<4xf32>,
        wo %x : tensor<4xf32>
      }
    }
    %a, %b = toy.assume
        %r#1<min = 0>,
        %n<min = 0>
      : !toy.token, index
    %s = toy.switch %b -> memref<2xi8, #toy.space<"a -> b">>
    case 0 {
      toy.note "%x is no use here {"
    }
    toy.br ^bb2
  ^bb1(%late: i1):  // pred: ^bb2
    %c = llvm.icmp "eq" %early, %early : vector<8xi32>
    toy.return
  ^bb2:
    %early = "toy.generic"(%r#0) ({
    ^bb0(%e: f32):
      "toy.yield"(%e) : (f32) -> ()
    }) {k = 1 : i32} : (tensor<4xf32>) -> vector<8xi32>
    toy.br ^bb1
  }
}
"""


def test_unknown_syntax_is_read_by_its_shape():
    program = program_of(SHAPES)
    read = {
        item.name: (item.operand_names, list(result_types(item)), len(item.regions)) for item in program.items
    }
    assert read["toy.for"] == (["%n", "%n", "%x"], ["tensor<4xf32>", "!toy.token"], 2)
    assert read["toy.launch"] == (["%x", "%n", "%n", "%x"], [], 0)
    assert read["toy.assume"] == (["%r#1", "%n"], ["!toy.token", "index"], 0)
    assert read["toy.switch"] == (["%b"], ['memref<2xi8, #toy.space<"a -> b">>'], 1)
    assert read["toy.note"] == ([], [], 0)
    assert read["llvm.icmp"] == (["%early", "%early"], ["vector<8xi1>"], 0)
    assert read["toy.generic"] == (["%r#0"], ["vector<8xi32>"], 1)
    assert program.items[3].blocks[0].arguments == [("%i", "index"), ("%acc", "tensor<4xf32>")]
    assert [line for line, _ in program.items[1].lines()] == SHAPES.splitlines()


def executable(name, op):
    inner = f"builtin.module {{\n      func.func @{name}_kernel() {{\n        {op}\n      }}\n    }}"
    return f"  x.executable @{name} {{\n   x.variant @cpu {{\n    {inner}\n   }}\n  }}\n"


def test_a_module_with_no_name_finds_its_executable(opened):
    whole = f"module {{\n{executable('a', 'x.old')}{executable('b', 'x.old')}}}\n"
    inner = "module {\n  llvm.func @b_kernel() {\n    x.new\n  }\n}\n"
    step = opened(dump_of(("outline", whole), ("to-llvm", inner)))[1]
    holders = [op.attributes.get("sym_name") for op in op_named(step, "x.new").ancestors()]
    assert holders == [None, "b_kernel", None, "cpu", "b", None]
    assert step.text.count("x.old") == 1


def test_text_printed_before_a_pass_is_the_work_of_the_pass_before(opened):
    dump = opened(dump_of(("inline", PARSED), ("fold", MAIN_FOLDED), ("lower", LOWERED), when="Before"))
    assert [step.name for step in dump] == ["input", "inline", "fold"]


@pytest.mark.parametrize(
    "title",
    [
        "// -----// IR Dump After CSE (cse) //----- //",
        "// *** IR Dump After cse ***",
        "// -----// IR Dump After CSE (cse) ('func.func' operation: @main) //----- //",
    ],
)
def test_each_style_of_header_is_read(opened, title):
    assert opened(f"{title}\n{PARSED}")[0].name == "cse"


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode("utf-16")),
    ],
)
def test_encodings_make_no_difference(opened, saved):
    expected = [(step.name, step.changed, step.text) for step in opened(TOY_DUMP)]
    dump = opened(saved(TOY_DUMP))
    assert ([(step.name, step.changed, step.text) for step in dump], dump.skipped) == (expected, [])


def test_a_tree_is_read_in_the_order_of_its_counters(tmp_path):
    places = [
        "9",
        "func_func_main/9_0",
        "func_func_spare/9_0",
        "func_func_main/9_1",
        "func_func_main/9_2",
        "10",
    ]
    for place, chunk in zip(places, CHUNKS, strict=True):
        path = tmp_path / f"builtin_module_no-symbol-name/{place}_{chunk[0]}.mlir"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dump_of(chunk))
    assert [step.name for step in ix.explore(tmp_path).trace] == NAMES


def test_log_lines_are_skipped_and_reported(opened):
    expected = [step.text for step in opened(TOY_DUMP)]
    warning = "a.mlir:1:1: warning: odd\n    %9 = toy.copy %8 : f32\n         ^\n"
    noisy = "[1/2] building\n" + TOY_DUMP.replace("    %1 = toy.copy", f"{warning}    %1 = toy.copy")
    dump = opened(noisy.replace(header("tune"), f"note: see:\nfunc.func @other() {{\n}}\n{header('tune')}"))
    assert [step.text for step in dump] == expected
    assert dump.skipped == ["Skipped 5 lines of other output, from: [1/2] building"]


def test_a_dump_that_is_cut_anywhere_opens_as_far_as_it_goes(opened):
    whole = [step.text for step in opened(TOY_DUMP)]
    for size in range(len(header("parse")) + 50, len(TOY_DUMP), 23):
        dump = opened(TOY_DUMP[:size])
        assert Answers(dump).answer("graph", {"step": len(dump) - 1, "folds": {}})
        assert dump[-1].text == whole[len(dump) - 1] or "as far as it goes" in dump.skipped[0]
    assert "is cut off, and was skipped" in opened(TOY_DUMP[:-30]).skipped[0]
    assert "is cut off or damaged" in opened(gzip.compress(TOY_DUMP.encode())[:-12]).skipped[0]


def test_damaged_text_is_still_drawn(opened):
    chooser = random.Random(0)
    for _ in range(40):
        letters = list(SHAPES.removesuffix("}\n"))
        for _ in range(4):
            letters[chooser.randrange(50, len(letters))] = chooser.choice(["", *'{}()<>"%^:\n '])
        dump = opened(dump_of(("first", SHAPES), ("second", "".join(letters) + "}\n")))
        answers = Answers(dump)
        assert answers.answer("graph", {"step": len(dump) - 1, "folds": {}})["nodes"]
        assert answers.answer("diff", {"step": len(dump) - 1})


def test_a_failed_pass_is_the_error_of_the_dump(opened):
    failure = (
        f"a.mlir:1:1: error: no luck\n// -----// IR Dump After Lower Failed (lower) //----- //\n{PARSED}"
    )
    error = opened(TOY_DUMP + failure).error
    assert (error.message, error.cause) == ("the pass lower failed", "a.mlir:1:1: error: no luck")


def test_what_is_no_dump_is_refused(opened, tmp_path):
    with pytest.raises(ix.Error, match="holds no dump of IR"):
        opened(PARSED)
    with pytest.raises(ix.Error, match="cannot read"):
        ix.open_dump(tmp_path / "missing")
    dump = opened(TOY_DUMP)
    opened(TOY_DUMP.replace("flip", "flop"))
    with pytest.raises(ix.Error, match="has changed since it was opened"):
        assert dump[0].text


def test_a_step_runs_or_names_the_op_that_stops_it(opened):
    dump, x = opened(TOY_DUMP), np.arange(6, dtype=np.float32).reshape(2, 3)
    np.testing.assert_array_equal(dump["lower"].run(x), 4 * x.T)
    for attempt in lambda: dump[1].run(x), lambda: ix.compile(dump[1]), dump[1].values:
        with pytest.raises(ix.Error, match=r"step 1 \(fold-copies\) cannot run: `toy.flip` stops it"):
            attempt()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("toy.copy", [0, 2]),
        ("factor = 2", [0, 4]),
        ("#toy.layout", [0, 5]),
        ("stablehlo.", [5, None]),
        ("toy.cop", [None, None]),
    ],
)
def test_search_finds_where_words_come_and_go(opened, text, expected):
    assert [step and step.index for step in opened(TOY_DUMP).search(text)] == expected


def test_our_own_dump_agrees_with_our_own_trace(tmp_path, capsys, opened):
    source = tmp_path / "model.mlir"
    source.write_text(LOWERED)
    assert main(["compile", str(source), "--compile-to=dispatch-creation", "--mlir-print-ir-after-all"]) == 0
    dump, trace = opened(capsys.readouterr().err), ix.trace(source)
    for text in "linalg.generic", "flow.dispatch.region", "iterator_types":
        assert dump.search(text).appears.name == trace.search(text).appears.name
    assert dump.search("stablehlo.multiply").vanishes.name == trace.search("stablehlo.multiply").vanishes.name
    np.testing.assert_array_equal(dump[-1].run(np.ones((2, 3), np.float32)), np.full((3, 2), 4))


def test_irx_explore_writes_a_page(tmp_path, capsys):
    source, page = tmp_path / "dump.mlir", tmp_path / "dump.html"
    source.write_text(f"{TOY_DUMP}done\n")
    assert main(["explore", str(source), "-o", str(page)]) == 0
    assert '"moment 5"' in page.read_text()
    assert "note: Skipped 1 line of other output, from: done" in capsys.readouterr().err


def test_two_dumps_part_where_their_texts_do(opened, tmp_path):
    other = tmp_path / "other.mlir"
    other.write_text(TOY_DUMP.replace("factor = 4", "factor = 8"))
    comparison = ix.compare(opened(TOY_DUMP), other)
    assert [step.name for step in comparison.parting] == ["tune", "tune"]
    ((change,),) = comparison.diff().changed.values()
    assert (change.old.text, change.new.text) == ("4 : i64", "8 : i64")
    assert ix.compare(other, other).parting is None


def test_bisection_skips_the_steps_that_cannot_run(opened):
    broken = LOWERED.replace("stablehlo.multiply", "stablehlo.add")
    dump = opened(TOY_DUMP + dump_of(("tidy", LOWERED.replace("%cst", "%four")), ("break", broken)))
    finding = dump.bisect(np.ones((2, 3), np.float32))
    assert (finding.name, finding.kind) == ("break", "differs")
    assert "`toy.flip` stops it" in finding.skipped[0][1]


def test_a_dump_says_that_it_has_no_reasons(opened):
    with pytest.raises(ix.Error, match="does not hold the reasons"):
        opened(TOY_DUMP).why("toy.add")
