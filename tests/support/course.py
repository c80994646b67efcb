"""Run a lesson in a real kernel: as it is handed out, and then with each answer in `solutions/`.

A file of solutions has a `## name` heading for each exercise, and a block of code that is run as a cell.
Under it, `### Wrong: ...` gives a plausible mistake, and a `>` line quotes from the verdict that it gets.
Any other `###` heading gives another right answer.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
LESSONS = sorted((ROOT / "notebooks").glob("[0-9][0-9]_*.ipynb"))
NO_VULKAN = dict.fromkeys(["VK_DRIVER_FILES", "VK_ICD_FILENAMES"], str(ROOT / "no-such-driver.json"))
_SECTION = re.compile(r"^(###?) (.*?)\n(.*?)(?=^###? |\Z)", re.MULTILINE | re.DOTALL)


class Answer(NamedTuple):
    exercise: str
    is_right: bool
    cells: list[str]
    quotation: str


def read(lesson):
    return nbformat.read(lesson, as_version=4)


def downloads(lesson):
    return read(lesson).metadata.get("irexplorer", {}).get("downloads", False)


def code_of(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")


def answers_to(lesson):
    text = (ROOT / "solutions" / f"{lesson.stem}.md").read_text("utf-8")
    answers = []
    for level, heading, body in _SECTION.findall(text):
        exercise = heading if level == "##" else answers[-1].exercise
        cells = re.findall(r"^```i?python\n(.*?)^```", body, re.MULTILINE | re.DOTALL)
        quotation = " ".join(re.findall(r"^> (.*)", body, re.MULTILINE))
        answers.append(Answer(exercise, not heading.startswith("Wrong"), cells, quotation))
    return answers


def runs_of(lessons):
    """Each lesson without Vulkan, and also with it if the lesson asks for it."""
    for lesson in lessons:
        notebook = read(lesson)
        marks = [pytest.mark.downloads] if downloads(lesson) else []
        yield pytest.param(lesson, False, id=lesson.stem, marks=marks)
        if "has_vulkan(" in code_of(notebook):
            yield pytest.param(lesson, True, id=f"{lesson.stem}-vulkan", marks=[*marks, pytest.mark.vulkan])


def check_lesson(lesson, with_vulkan, folder):
    notebook = read(lesson)
    answers = [] if with_vulkan else answers_to(lesson)
    handed_out = run_with_answers(notebook, answers, {} if with_vulkan else NO_VULKAN, folder)
    outputs = [output for cell in handed_out for output in cell.get("outputs", ())]
    assert any("application/vnd.jupyter.widget-view+json" in output.get("data", ()) for output in outputs)
    shown = "\n".join(map(text_of, handed_out))
    assert ("Skipped: " in shown) == ("has_vulkan(" in code_of(notebook) and not with_vulkan)
    for cell in handed_out:
        for words in cell.metadata.get("irexplorer", {}).get("shows", ()):
            assert words in text_of(cell)


def run_with_answers(notebook, answers, variables, folder):
    """Require the right verdict for each blank and each answer, and give the lesson's own cells."""
    handed_out = list(notebook.cells)
    checks = [_add_answer(notebook, answer) for answer in answers]
    environment = {**os.environ, "PYTHONPATH": str(ROOT), **variables}
    NotebookClient(notebook, timeout=900).execute(env=environment, cwd=str(folder))

    outputs = [output for cell in handed_out for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    # An error in displaying something does not stop the run.
    assert not [output.evalue for output in outputs if output.output_type == "error"]
    shown = "\n".join(map(text_of, handed_out))
    for exercise in {answer.exercise for answer in answers}:
        assert re.search(rf"^Not (answered|yet) \({exercise}\)", shown, re.MULTILINE)
    assert "Correct (" not in shown
    for answer, cell in zip(answers, checks, strict=True):
        verdict = text_of(cell)
        assert f"{'Correct' if answer.is_right else 'Not yet'} ({answer.exercise})" in verdict, verdict
        assert answer.quotation in verdict, verdict
    return handed_out


def _add_answer(notebook, answer):
    """Gives the cell that checks it."""
    sources = [f"del {answer.exercise}", *answer.cells, f'check("{answer.exercise}", {answer.exercise})']
    notebook.cells += map(nbformat.v4.new_code_cell, sources)
    return notebook.cells[-1]


def text_of(cell):
    outputs = cell.get("outputs", ())
    # A printed line may arrive in pieces.
    return "".join(each.get("text") or each.get("data", {}).get("text/plain", "") + "\n" for each in outputs)
