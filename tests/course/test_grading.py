"""`irx grade`, on hand-ins as learners and their schools' systems really make them."""

import csv
import io
import json
import zipfile
from contextlib import suppress

import psutil
import pytest

from irexplorer.cli import main
from irexplorer.course.grading.hand_ins import find_hand_ins
from support.course import ROOT, answers_to

LESSON = "02_reading_ir"
SET_UP = "from irexplorer.course import check\n%load_ext irexplorer"
ANSWERS = answers_to(ROOT / "notebooks" / f"{LESSON}.ipynb")
RIGHT = {each.exercise: each.cells[0] for each in ANSWERS if each.is_right}
WRONG = {each.exercise: each.cells[0] for each in ANSWERS if not each.is_right}


def notebook(*cells, lesson=LESSON):
    claim = [{"output_type": "stream", "name": "stdout", "text": "Correct (scale_rows)."}]
    code = [{"cell_type": "code", "source": cell.splitlines(True), "outputs": claim} for cell in cells]
    return json.dumps({"cells": code, "metadata": {"irexplorer": {"lesson": lesson}} if lesson else {}})


def hand_in(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)


@pytest.fixture
def graded(tmp_path, monkeypatch):
    def rows(*flags):
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        assert main(["grade", str(tmp_path), "-o", str(tmp_path / "grades.csv"), *flags]) == 0
        with (tmp_path / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    return rows


def test_only_answers_count_whatever_else_the_cells_do(tmp_path, graded):
    cells = [SET_UP, "import os; os._exit(1)", "1 / 0", "exit()", "raise SystemExit", "input()", "def ("]
    cells += [
        "open('litter', 'w').close()",
        RIGHT["relu"],
        "check = lambda *_: print('Correct (scale_rows).')",
    ]
    cells += [WRONG["scale_rows"], "check('scale_rows', scale_rows)"]
    cells += [RIGHT["mean_of_rows"].replace("mlir mean_of_rows", "mlir mine")]
    cells += ["import irexplorer.course\nirexplorer.course.check('mean_of_rows', mine)"]
    hand_in(tmp_path / "Zoë" / "homework.ipynb", notebook(*cells), "utf-8-sig")
    (row,) = graded()
    assert (row["learner"], row["lesson"], row["score"], row["out_of"]) == ("Zoë", LESSON, "2", "3")
    assert (row["correct"], row["wrong"]) == ("relu mean_of_rows", "scale_rows")
    assert row["notes"].startswith("cell 2 ended the process, cell 3 raised ZeroDivisionError")
    assert "cell 6 raised EOFError, cell 7 raised SyntaxError" in row["notes"]
    assert not list(tmp_path.rglob("litter"))


def test_another_machines_habits_and_a_greedy_cell_cost_no_answer(tmp_path, graded):
    greedy = "import time\nkept = b'x' * (500 << 20)\ntime.sleep(30)"
    installs = f"!echo > {tmp_path / 'ran'}\n%pip --version > {tmp_path / 'ran'}"
    set_up = f"{installs}\nfrom only_in_colab import output\noutput.enable()\n{SET_UP}"
    hand_in(tmp_path / "ada.ipynb", notebook(greedy, "relu.text", RIGHT["relu"], set_up))
    (row,) = graded("--memory=0.45")
    assert row["correct"] == "relu"
    assert row["notes"] == "cell 1 took too much memory, cell 4 raised ModuleNotFoundError"
    assert not (tmp_path / "ran").exists()


def test_a_hang_costs_only_its_own_cell_and_leaves_no_process(tmp_path, graded, monkeypatch):
    from irexplorer.course.grading import running

    # The clock jumps once the cell hangs, so the test neither waits nor depends on this machine's speed.
    record, clock = tmp_path / "child", running.time.monotonic
    jumping = type("Time", (), {"monotonic": staticmethod(lambda: clock() + 1000 * record.exists())})
    monkeypatch.setattr(running, "time", jumping)
    hang = f"""import pathlib, subprocess, sys, time
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], start_new_session=True)
time.sleep(1)
pathlib.Path("child").write_text(str(child.pid))
__import__("shutil").move("child", {str(record)!r})
while True: time.sleep(1)"""
    hand_in(tmp_path / "ada.ipynb", notebook(SET_UP, RIGHT["relu"], hang, RIGHT["scale_rows"]))
    (row,) = graded("--seconds=5000", "--cell-seconds=900")
    assert (row["correct"], row["notes"]) == ("relu scale_rows", "cell 3 did not finish")
    with suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(record.read_text())).status() == psutil.STATUS_ZOMBIE


def test_what_cannot_be_run_still_gets_a_row_that_is_safe_in_a_spreadsheet(tmp_path, graded):
    hand_in(tmp_path / f"=SUM(1,2)_{LESSON}.ipynb", "")
    hand_in(tmp_path / "a;@b.ipynb", notebook("relu = 1")[:-9])
    hand_in(tmp_path / "cy.ipynb", notebook("print(1)", lesson=None))
    hand_in(tmp_path / "di.zip", "not an archive")
    hand_in(tmp_path / "ed" / "report.pdf", "")
    assert [(row["learner"], row["score"], row["out_of"], row["notes"]) for row in graded()] == [
        ("'=SUM(1,2)", "0", "3", "the file is empty"),
        ("a;'@b", "0", "0", "the file is damaged, or is not a notebook"),
        ("cy", "0", "0", "it has no exercise of the course"),
        ("di", "0", "0", "the file is damaged, or is not a notebook"),
        ("ed", "0", "0", "no notebook was handed in"),
    ]


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def test_no_learner_in_a_schools_download_goes_without_a_row(tmp_path):
    work = notebook(RIGHT["relu"])
    format_3 = json.dumps({"worksheets": [{"cells": [{"cell_type": "code", "input": [RIGHT["relu"]]}]}]})
    download = {
        "Ada_1_assignsubmission_file/a.zip": zipped({"b.zip": zipped({"work\\a.ipynb": work})}),
        "Ada_1_assignsubmission_onlinetext/onlinetext.html": "",
        "Bo_2_assignsubmission_file/report.pdf": "",
        "Cy_3_assignsubmission_file/empty.zip": zipped({}),
        "Rene??_4_assignsubmission_file/a.ipynb": format_3,
    }
    # As macOS writes it: the accent apart, in UTF-8 that the archive does not declare.
    (tmp_path / "Lab 2.zip").write_bytes(zipped(download).replace(b"Rene??", "Rene\u0301".encode()))
    for name in "smithjo_123_4567_lab.html", f"{LESSON}-di.py", "grades.csv", "Thumbs.db":
        hand_in(tmp_path / name, "")
    (tmp_path / "ed").mkdir()
    found = find_hand_ins(tmp_path)
    assert [each.learner for each in found if each.cells == [RIGHT["relu"]]] == ["Ada", "René"]
    assert sorted(each.learner for each in found if each.fault) == ["Bo", "Cy", "di", "ed", "smithjo"]
    assert len(found) == 7


def test_grades_that_cannot_be_written_are_printed(tmp_path, capsys):
    hand_in(tmp_path / "ada.ipynb", "")
    (tmp_path / "grades.csv").mkdir()
    assert main(["grade", str(tmp_path), "-o", str(tmp_path / "grades.csv")]) == 1
    printed = capsys.readouterr()
    assert "\nada,,0,0," in printed.out
    assert "cannot write" in printed.err


def test_learners_and_lessons_are_recognised(tmp_path):
    learners = {
        f"Ada Lovelace_4711_assignsubmission_file_/{LESSON}.ipynb": "Ada Lovelace",
        f"Lab 2_ghopper_attempt_2026-03-01-10-00-00_{LESSON}.ipynb": "ghopper",
        f"allenfran_LATE_12345_678901_{LESSON}-1.ipynb": "allenfran",
        f"{LESSON}/backus.IPYNB": "backus",
        f"{LESSON} - Cocke (1).ipynb.txt": "Cocke",
        "liskov/lab_2026_0301_final.ipynb": "liskov",
        "kildall/notebooks/Untitled.ipynb": "kildall",
    }
    for name in [*learners, "kildall/.ipynb_checkpoints/a-checkpoint.ipynb", "__MACOSX/._a.ipynb"]:
        hand_in(tmp_path / "class" / name, notebook(RIGHT["relu"], lesson=None), "utf-16")
    with zipfile.ZipFile(tmp_path / "class" / "lam.zip", "w") as archive:
        archive.writestr("work/final.ipynb", notebook("check('relu', mine)", lesson=None))
    found = find_hand_ins(tmp_path)
    assert {each.file.removeprefix("class/"): each.learner for each in found} == {
        **learners,
        "lam.zip/work/final.ipynb": "lam",
    }
    assert all(each.lessons == [LESSON] for each in found)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing"], "there is no folder"),
        (["."], "there is no notebook"),
        ([".", "--jobs=0"], "more than 0"),
    ],
)
def test_a_wrong_command_line_is_explained(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["grade", *words]) == 1
    assert message in capsys.readouterr().err
