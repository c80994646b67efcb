"""Runs the examples of a page of the manual."""

import re
import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def examples_of(page):
    """The page's blocks of Python, as one script."""
    return "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL))


def run_examples(page, folder):
    """Their variables. They run from a file, so that their source can be found."""
    script = folder / "examples.py"
    script.write_text(examples_of(page))
    return runpy.run_path(str(script))
