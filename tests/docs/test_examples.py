"""The manual's examples run, and print what it says. Those that need a framework are with its own tests."""

import re

import pytest

import irexplorer as ix
from support.manual import DOCS, ROOT, check_examples, each_page


@each_page()
def test_the_examples_of(page, tmp_path):
    check_examples(page, tmp_path)


@pytest.mark.parametrize(
    ("text", "failure"),
    [
        ("```python\nprint(1 + 1)  # 3\n```", AssertionError),
        ("```python\nprint(2)\n```\n\n```text\n3\n```", AssertionError),
        ("```python\nf(x)\n```", NameError),
        ("```sh\nirx run absent.mlir\n```", AssertionError),
        ("```mlir\nfunc.func @f() -> i32 { return }\n```", ix.Error),
    ],
)
def test_a_wrong_example_fails_unless_it_is_marked(text, failure, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(text, "utf-8")
    with pytest.raises(failure):
        check_examples(page, tmp_path)
    page.write_text(f"<!-- not run: it is wrong -->\n{text}", "utf-8")
    check_examples(page, tmp_path)


def test_every_page_is_in_the_navigation():
    listed = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))


def test_the_links_of_the_readme_lead_somewhere():
    """Building the site checks those of the other pages."""
    links = re.findall(r"\]\((?!https:)([^)#]+)", (ROOT / "README.md").read_text("utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []
