"""The magics, in a real IPython shell."""

import IPython
import pytest
from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import irexplorer as ix
from irexplorer.rewrite import Pass, registered_passes

SOURCE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %unused = stablehlo.negate %x : tensor<2xf32>
  %y = stablehlo.add %x, %x : tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @same(%n: i32) -> i32 attributes {note = "<script>"} { return %n : i32 }
"""


@pytest.fixture(scope="module")
def shell():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    for cell in ("%load_ext irexplorer", "import irexplorer as ix; x = [1, 2]", f"%%mlir m\n{SOURCE}"):
        shell.run_cell(cell).raise_error()
    yield shell
    InteractiveShell.clear_instance()


def value_of(shell, cell):
    outcome = shell.run_cell(cell)
    outcome.raise_error()
    return outcome.result


@pytest.mark.parametrize(
    "cell",
    ["ix.compile(m)(x)", "%irun m x", "%irun m.main x[:2]", "%irun str(m) x", "%irun ix.trace(m)[9] x"],
)
def test_running(shell, cell):
    assert value_of(shell, cell).tolist() == [2, 4]


def test_a_comment_may_follow_a_magic(shell):
    value_of(shell, f"%%mlir other  # doubles\n{SOURCE}")
    assert value_of(shell, "%irun other x  # twice x").tolist() == [2, 4]


def test_irun_picks_a_function_of_a_program(shell):
    assert value_of(shell, "program = ix.compile(m)\nresult = %irun program.same 5\nresult") == 5


def test_irun_takes_a_numpy_function(shell):
    assert value_of(shell, "double = lambda v: v * 2\n%irun double x").tolist() == [2, 4]


def test_irun_takes_a_target(shell):
    assert type(value_of(shell, "neg = lambda v: -v\n%irun --target=interpreter neg x")).__name__ == "ndarray"


def test_ibench_reports_a_median(shell):
    timing = value_of(shell, "%ibench m x")
    assert min(timing.seconds) <= timing.median <= max(timing.seconds)
    assert "s a call (median of " in repr(timing)
    assert "main_dispatch_0" in repr(timing)
    assert timing.share_of_peak > 0


def test_ibench_takes_flags_and_a_trace(shell):
    result = value_of(shell, "t = ix.trace(m)\n%ibench --brief --seconds 0 t.main x")
    assert len(result.seconds) == 3
    assert "of the peak" in repr(result)
    assert "main_dispatch_0" not in repr(result)


@pytest.mark.parametrize("cell", ["%opt inline, cse m", "%%opt cse\nm", f"%%opt --canonicalize\n{SOURCE}"])
def test_opt_shows_a_diff_and_leaves_the_name_alone(shell, cell):
    (removed,) = (line for line in str(value_of(shell, cell)).splitlines()[2:] if line.startswith("-"))
    assert "stablehlo.negate" in removed
    assert "stablehlo.negate" in shell.user_ns["m"].text


def test_braces_in_pass_options_are_not_expanded(shell, monkeypatch):
    seen = []

    def record(module, *, x: bool = False):
        seen.append(x)

    monkeypatch.setitem(registered_passes, "record", Pass("record", record))
    value_of(shell, "%opt record{x} m")
    assert seen == [True]


def test_explore_gives_the_widget(shell):
    assert value_of(shell, "%explore m").trace[0].text == shell.user_ns["m"].text


@pytest.mark.parametrize(
    "expression", ["m", "ix.trace(m, passes='cse')[1]", "ix.trace(m, passes='inline').diff()"]
)
def test_ir_is_shown_as_html_in_which_text_stays_text(shell, expression):
    html = shell.display_formatter.formatters["text/html"]
    html.enabled = True
    shown = html(value_of(shell, expression))
    assert "&lt;script&gt;" in shown
    assert "<script>" not in shown


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("%%mlir m\nfunc.func @f() {\n  return %z : i32\n}", "<cell m>:3:10: error"),
        ("\n\n%%mlir m\n\nfunc.func @f() {\n  return %z : i32\n}", "<cell m>:6:10: error"),
        ("%%opt cse\nfunc.fun @f() {}", "<cell>:2:1: error"),
        (f"%%mlir two words\n{SOURCE}", "not a Python name"),
        ("%opt canonicalise m", "did you mean 'canonicalize'?"),
        ("%opt cse", "needs passes, and IR"),
        ("%explore", "needs a program"),
        ("%explore x", "type list"),
        ("%irun", "needs a program"),
        ("%irun m nowhere", "no variable named 'nowhere'"),
        ("%irun m.mian x", "did you mean 'main'?"),
        ("%irun m [1, 2]", "an expression without spaces"),
        ("%irun m x[9]", "IndexError"),
        ("%ibench m x x", "takes 1 argument"),
        ("%ibench --schedule=x m x", "a schedule cannot be a value of type list"),
        ("%ibench --breif m x", "does not take --breif"),
        ("%ibench --seconds=-1 m x", "cannot read --seconds"),
    ],
)
def test_mistakes_show_without_a_traceback_and_lose_nothing(shell, capsys, cell, message):
    before = shell.user_ns["m"]
    assert isinstance(shell.run_cell(cell).error_in_exec, ix.Error)
    shown = capsys.readouterr().out
    assert message in shown
    assert "Traceback" not in shown
    assert shell.user_ns["m"] is before


@pytest.mark.parametrize("typed", ["%%opt canon", "%opt inline,canon", "%%opt func.func(canon"])
def test_pass_names_complete(shell, typed):
    with provisionalcompleter():
        assert "canonicalize" in [each.text for each in shell.Completer.completions(typed, len(typed))]


def test_a_name_with_dashes_completes_whole(shell):
    with provisionalcompleter():
        offered = [(each.start, each.text) for each in shell.Completer.completions("%%opt --symbol-d", 16)]
    assert (6, "--symbol-dce") in offered
    assert len(offered) == 1 or IPython.version_info < (8, 6)  # Those cannot hold back Python's own names.


@pytest.mark.parametrize("magic", ["%%mlir", "%%opt", "%explore", "%irun", "%ibench"])
def test_each_has_help_with_an_example(shell, magic):
    assert f"{magic} " in shell.object_inspect_text(magic)
