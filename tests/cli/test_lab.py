"""`irx lab` copies the lessons out, and never over a learner's work."""

import errno
import os
from pathlib import Path

import pytest

from irexplorer.cli import lab, main
from irexplorer.course import handout


@pytest.fixture
def shipped(tmp_path, monkeypatch):
    """The folder of an installation with two lessons."""
    folder = tmp_path / "installed"
    folder.mkdir()
    for name in "01_first.ipynb", "02_second.ipynb", "draft.ipynb":
        (folder / name).write_text(name)
    monkeypatch.setattr(handout, "_SOURCES", [folder])
    return folder


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path.resolve() / "home"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def started(monkeypatch):
    """The arguments of each JupyterLab that would have started."""
    calls = []
    monkeypatch.setattr(lab, "_start_jupyterlab", calls.append)
    return calls


@pytest.fixture
def irx_lab(shipped, here, started, capsys):
    def run(*words, status=0):
        assert main(["lab", *words]) == status
        return "".join(capsys.readouterr())

    return run


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("*.ipynb")}


def test_it_copies_the_lessons_and_opens_the_first(irx_lab, here, started):
    assert "copied:  01_first.ipynb, 02_second.ipynb" in irx_lab("--no-browser")
    assert contents(here / lab.USUAL_FOLDER) == {name: name for name in ("01_first.ipynb", "02_second.ipynb")}
    page = "--LabApp.default_url=/lab/tree/irexplorer-lessons/01_first.ipynb"
    assert started == [[f"--ServerApp.root_dir={here}", page, "--no-browser"]]


@pytest.mark.parametrize(
    ("chosen", "root", "page"),
    [("week #1", ".", "week%20%231/"), ("../elsewhere", "../elsewhere", ""), (".hidden", ".hidden", "")],
)
def test_a_chosen_folder_is_served(irx_lab, here, started, chosen, root, page):
    irx_lab("--lessons", chosen)
    default_url = f"--LabApp.default_url=/lab/tree/{page}01_first.ipynb"
    assert started == [[f"--ServerApp.root_dir={(here / root).resolve()}", default_url]]


@pytest.mark.parametrize("word", ["mine.ipynb", "--notebook-dir=elsewhere", "--version"])
def test_nothing_is_copied_for_one_who_wants_something_else(irx_lab, here, started, word):
    (here / "mine.ipynb").touch()
    irx_lab(word)
    assert (started, [path.name for path in here.iterdir()]) == ([[word]], ["mine.ipynb"])


def test_inside_the_lessons_no_second_copy_is_made(irx_lab, here, started):
    irx_lab("--copy-only", "--lessons=.")
    assert irx_lab("--copy-only") == f"The lessons are in {here}\n"
    assert started == []


def test_work_is_kept_and_a_deleted_lesson_comes_back(irx_lab, here):
    irx_lab("--lessons=.")
    (here / "01_first.ipynb").write_text("mine")
    (here / "02_second.ipynb").unlink()
    assert irx_lab().splitlines()[1:] == ["  copied:  02_second.ipynb"]
    assert contents(here) == {"01_first.ipynb": "mine", "02_second.ipynb": "02_second.ipynb"}


def test_an_upgrade_brings_what_is_new_and_says_what_it_left(irx_lab, here, shipped):
    irx_lab("--lessons=.")
    (here / "01_first.ipynb").write_text("mine")
    for name in "01_first.ipynb", "02_second.ipynb", "03_third.ipynb":
        (shipped / name).write_text("newer")
    said = irx_lab().splitlines()[1:4]
    assert said == ["  copied:  03_third.ipynb", "  updated: 02_second.ipynb", "  kept:    01_first.ipynb"]
    assert "kept:    01_first.ipynb" in irx_lab()
    assert contents(here) == {"01_first.ipynb": "mine", "02_second.ipynb": "newer", "03_third.ipynb": "newer"}


@pytest.mark.parametrize("record", ["", "[]", '{"version": 1, "lessons": 3}', '{"version": 2}'])
def test_without_a_sound_record_whatever_differs_is_kept(irx_lab, here, record):
    (here / handout.RECORD).write_text(record)
    (here / "01_first.ipynb").write_text("mine")
    (here / "02_second.ipynb").mkdir()
    assert "kept:    01_first.ipynb, 02_second.ipynb" in irx_lab()
    assert (here / "01_first.ipynb").read_text() == "mine"


def test_the_originals_can_be_opened_and_gain_no_record(irx_lab, shipped):
    before = set(shipped.iterdir())
    irx_lab(f"--lessons={shipped}")
    assert set(shipped.iterdir()) == before


def test_a_read_only_folder_is_an_error_only_if_a_copy_was_asked_for(irx_lab, here, started, monkeypatch):
    def refuse(path, *_, **__):
        raise OSError(errno.EROFS, "Read-only file system", path)

    irx_lab("--lessons=.")
    # Permissions would not stop root.
    monkeypatch.setattr(os, "open", refuse)
    irx_lab()
    (here / "01_first.ipynb").unlink()
    assert "starts without them" in irx_lab("--no-browser")
    assert started[-1] == ["--no-browser"]
    said = irx_lab("--copy-only", status=1)
    assert f"cannot copy the lessons to {here}" in said
    assert "read-only file system" in said.lower()
    assert "--lessons=FOLDER" in said


def test_mistakes_are_named(irx_lab):
    Path("taken").touch()
    assert "that is a file" in irx_lab("--lessons=taken", status=1)
    assert "name a folder with --lessons=" in irx_lab("--copy-only", "course", status=1)
