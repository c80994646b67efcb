"""Runs the examples of a page of the manual, as a reader would: in order, in IPython, in an empty folder.

    python    runs. A comment after `print(...)` is what that line prints
    sh        the `irx` lines run, and must succeed. `irx lab` would start a server, so it does not
    mlir      parses and verifies, if it is a whole program: it begins as one does, and has no `...`
    text      directly below another block, is part of that block's output

A block whose first line is a comment such as `// f.mlir` or `# mine.py` is saved under that name. The folder
starts with the files that the getting-started page shows, and `x.npy`. A block that cannot run has the line
`<!-- not run: the reason -->` above it.
"""

import contextlib
import io
import re
import runpy
import shlex
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from irexplorer import cli
from irexplorer.ir import parse, verify
from support.targets import require_vulkan

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
FRAMEWORKS = "jax", "onnx", "torch"

_BLOCK = re.compile(r"^(<!-- not run: .+? -->\n+)?```(\w*)\n((?s:.*?))^```$", re.MULTILINE)
_FILE_NAME = re.compile(r"(?://|#) (\w+\.(?:mlir|py))\n")
_WHOLE_PROGRAM = re.compile(r"(//.*\n)*(func\.func|module|util\.global) ")
_STATED_OUTPUT = re.compile(r"^ *print\(.*\)  # (.*)$", re.MULTILINE)
_UNSTABLE = re.compile(r"(?<=[Ss]tep )\d+|\S+:\d+:\d+|(?<=line )\d+")


@dataclass(frozen=True)
class Example:
    place: str
    language: str
    code: str
    shown_output: str

    @property
    def file_name(self):
        return found[1] if (found := _FILE_NAME.match(self.code)) else None


def examples_in(page):
    text = page.read_text("utf-8")
    blocks = list(_BLOCK.finditer(text))
    outputs = {each.start(): each[3] for each in blocks if each[2] == "text"}
    return [
        Example(f"{page.name}:{_line_of(each)}", each[2], each[3], outputs.get(each.end() + 2, ""))
        for each in blocks
        if not each[1] and each[2] in _RUNNERS
    ]


def _line_of(found):
    return found.string.count("\n", 0, found.start()) + 1


def each_page(framework=None):
    """Parametrizes a test by the pages that have examples, and that import this framework, or else none."""
    pages = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
    chosen = [page for page in pages if examples_in(page) and _framework_of(page) == framework]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


def _framework_of(page):
    code = "".join(each.code for each in examples_in(page))
    return next(
        (name for name in FRAMEWORKS if re.search(rf"^(import|from) {name}\b", code, re.MULTILINE)), None
    )


def check_examples(page, folder):
    with contextlib.chdir(folder), _fresh_shell() as shell:
        np.save("x.npy", np.float32([1, 2, 3, 4]))
        for example in examples_in(DOCS / "getting-started.md"):
            _save(example)
        for example in examples_in(page):
            _check(example, shell)


@contextlib.contextmanager
def _fresh_shell():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    try:
        yield shell
    finally:
        shell.reset()
        shell.cleanup()
        InteractiveShell.clear_instance()


def _save(example):
    if example.file_name:
        Path(example.file_name).write_text(example.code, "utf-8")


def _check(example, shell):
    if re.search(r'"vulkan|=vulkan', example.code) and example.language != "mlir":
        require_vulkan()
    _save(example)
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        try:
            _RUNNERS[example.language](example, shell)
        except Exception as error:
            error.add_note(f"in the example at {example.place}, which printed:\n{_text_in(output)[-2000:]}")
            raise
    printed = _comparable(_text_in(output))
    for stated in ["\n".join(_STATED_OUTPUT.findall(example.code)), example.shown_output]:
        unread = iter(printed)
        missing = [line for line in _comparable(stated) if line not in unread]
        assert not missing, f"{example.place} does not print {missing[0]!r}, but:\n{_text_in(output)}"


def _text_in(stream):
    return stream.buffer.getvalue().decode()


def _comparable(text):
    """Its lines, without the numbers of steps and the places in files, which depend on much else."""
    return [_UNSTABLE.sub("", line).rstrip() for line in text.splitlines() if line.strip()]


def _run_python(example, shell):
    if not example.file_name:
        shell.run_cell(example.code, store_history=True).raise_error()


def _run_commands(example, shell):
    for line in example.code.splitlines():
        if line.startswith("irx ") and (not line.startswith("irx lab") or "--copy-only" in line):
            command, _, log = line.partition(" 2> ")
            with contextlib.ExitStack() as stack:
                if log:
                    stack.enter_context(
                        contextlib.redirect_stderr(stack.enter_context(Path(log).open("w", encoding="utf-8")))
                    )
                status = cli.main(shlex.split(command, comments=True)[1:])
            assert status == (1 if "exits with 1" in line else 0), line


def _read_program(example, shell):
    if _WHOLE_PROGRAM.match(example.code) and "..." not in example.code:
        verify(parse(example.code))


_RUNNERS = {"python": _run_python, "py": _run_python, "sh": _run_commands, "mlir": _read_program}


def examples_of(page):
    """The page's blocks of Python, as one script."""
    found = examples_in(DOCS / page)
    return "\n".join(each.code for each in found if each.language == "python" and not each.file_name)


def run_examples(page, folder):
    """Their variables. They run from a file, so that their source can be found."""
    script = folder / "examples.py"
    script.write_text(examples_of(page), "utf-8")
    return runpy.run_path(str(script))
