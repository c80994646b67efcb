"""A pass from a cell, and the reasons for what was not done, in a real JupyterLab."""

import pytest
from playwright.sync_api import expect

from support.jupyter import settled

RULE = '''import numpy as np
import irexplorer as ix
from irexplorer.extend import Declined, constant_of, op_class, rule

Add, Multiply = op_class("stablehlo.add"), op_class("stablehlo.multiply")

@rule
def double_by_adding(op: Multiply, build):
    """Adding needs no <b>constant</b>."""
    if (constant_of(op.rhs) != 2).any():
        return Declined("the factor is not 2")
    return build(Add(lhs=op.lhs, rhs=op.lhs))

x = np.ones((8, 8), np.float32)
own = ix.explore(lambda x: np.tanh(x * 2) * 3, x, passes=double_by_adding, step=1); own'''
WHY = """
def f(x):
    shared = np.exp(x)
    return np.tanh(shared), np.sin(shared)

why = ix.explore(f, x); why"""


@pytest.fixture(scope="module")
def notebook(lab, browser):
    opened = lab.open(browser, [RULE, WHY])
    opened.run_all()
    yield opened
    opened.close()


def test_a_rule_from_a_cell_is_stepped_and_explained(notebook):
    explorer = notebook.explorer(0)
    explorer.get_by_role("radio", name="Rewrites").click()
    rewrite = settled(explorer).locator(".about-rewrite")
    expect(rewrite).to_contain_text("Adding needs no <b>constant</b>.")
    expect(rewrite).to_contain_text("In[1], line 7")
    expect(rewrite).to_contain_text("return build(Add(lhs=op.lhs, rhs=op.lhs))")
    expect(explorer.locator(".declined")).to_contain_text("the factor is not 2")
    explorer.locator(".declined button").click()
    expect(explorer.locator(".history")).to_contain_text("History of stablehlo.multiply")


def test_why_two_ops_were_not_fused_leads_to_the_op_in_the_way(notebook):
    explorer = notebook.explorer(1)
    explorer.locator(".node", has_text="exp(").last.click()
    settled(explorer).locator(".node", has_text="tanh(").last.click(modifiers=["Shift"])
    verdict = explorer.locator("[data-question=fused]")
    expect(verdict).to_contain_text("Not fused.")
    expect(verdict).to_contain_text("its producer has other users")
    expect(explorer.locator(".node.partner")).to_contain_text("tanh")
    verdict.locator(".obstacle button").first.click()
    expect(settled(explorer).locator(".node.selected").first).to_contain_text("sin")
    explorer.get_by_role("button", name="Why not?").click()
    expect(explorer.locator("[data-question=hoisted]")).to_contain_text("is not a constant expression")
    expect(explorer.locator("[data-question=vectorised]")).to_contain_text("Vectorised.")
    assert notebook.python("print(why.trace[why.step].name, why.partner)").endswith("op-fusion None")
    assert notebook.errors == []
