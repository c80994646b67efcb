"""A traced function gives NumPy's results, with NumPy's dtypes, and refuses what NumPy refuses."""

import re
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

from irexplorer.frontends.numpy.table import TRANSLATIONS
from support.numpy_programs import FAMILIES, UFUNCS, Programs, check

PAGE = (Path(__file__).parents[2] / "docs" / "numpy.md").read_text("utf-8")


def check_all(programs, target):
    computed = 0
    for expression, arguments in programs:
        try:
            computed += check(expression, arguments, target)
        except BaseException as failure:
            failure.add_note(f"{expression} with {arguments}")
            raise
    assert computed


@pytest.mark.parametrize("name", UFUNCS)
def test_each_ufunc(name):
    programs = Programs(name)
    check_all([programs.ufunc(name) for _ in range(16)], "interpreter")


@pytest.mark.parametrize(
    ("target", "count"),
    [("interpreter", 200), ("cpu", 8), pytest.param("vulkan", 5, marks=pytest.mark.vulkan)],
)
@pytest.mark.parametrize("family", FAMILIES)
def test_random_programs(family, target, count):
    if family == "choice_of_elements" and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("np.clip refuses a bound beyond the dtype's range, where we follow later releases")
    generate = getattr(Programs(f"{family} {target}"), family)
    check_all([generate() for _ in range(count)], target)


@pytest.mark.skipif(not hasattr(np, "matvec"), reason="the page has functions that came with NumPy 2.2")
def test_the_page_lists_what_can_be_traced():
    rows = PAGE.partition("## What can be traced")[2].partition("\n\nUfuncs")[0]
    listed = {attrgetter(name)(np) for name in re.findall(r"`([\w.]+)`", rows)}
    assert listed == TRANSLATIONS.keys() - {np.ufunc}
