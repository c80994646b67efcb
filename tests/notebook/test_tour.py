"""The examples in the README do what they say."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_readme_example_runs(capsys):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*# (.*)", example)
