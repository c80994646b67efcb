"""Bisecting, in a real JupyterLab."""

from playwright.sync_api import expect

SET_UP = '''
import numpy as np
import irexplorer as ix
from irexplorer.dialects import arith
from irexplorer.extend import rule

@rule
def drop_subtrahend(op: arith.SubF, build):
    """Replace `x - y` with `x`."""
    return op.lhs

TEXT = """func.func @main(%x: f32, %y: f32) -> f32 {
  %a = arith.mulf %x, %x : f32
  %b = arith.mulf %x, %x : f32
  %c = arith.addf %a, %b : f32
  %d = arith.subf %c, %y : f32
  return %d : f32
}"""
trace = ix.trace(TEXT, passes=["cse", drop_subtrahend, "canonicalize"])
explorer = ix.explore(trace); explorer
'''


def test_the_bisect_button_goes_to_the_rewrite_and_says_what_is_wrong(lab, browser):
    notebook = lab.open(browser, [SET_UP, "trace.bisect(np.float32(2), np.float32(3))"])
    notebook.run_all()
    explorer = notebook.explorer()
    banner = explorer.get_by_role("region", name="Bisection")
    explorer.get_by_role("button", name="Bisect", exact=True).click()
    expect(banner).to_contain_text("Step 2, drop_subtrahend, changes the results.")
    expect(banner).to_contain_text("%d = arith.subf %c, %y")
    expect(explorer.locator(".about-rewrite")).to_contain_text("Replace x - y with x.")
    place = "print(explorer.step, explorer.rewrite, explorer.selection == explorer.finding.op)"
    assert notebook.python(place) == "2 0 True"
    expect(notebook.page.locator(".irx-finding")).to_contain_text("result 0 is 8.0, and should be 5.0")
    explorer.get_by_role("button", name="Previous rewrite (←)").click()
    banner.get_by_role("button", name="Show where").click()
    expect(banner.get_by_role("button", name="Show where")).to_have_count(0)
    banner.get_by_role("button", name="Close").click()
    expect(banner).to_have_count(0)
    assert notebook.errors == []
    notebook.close()
