"""Copy the lessons out, and open the first in JupyterLab. Any other arguments go to `jupyter lab`.

irx lab --no-browser --port=8890
irx lab --lessons=course --copy-only
irx lab my_notebook.ipynb

A lesson that you have changed is never overwritten. To start one again, rename or delete your copy.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from urllib.parse import quote

from irexplorer.course.handout import RECORD, Handout, hand_out, lesson_files
from irexplorer.errors import Error

USUAL_FOLDER = "irexplorer-lessons"
_PLACES = ("--notebook-dir", "--ServerApp.root_dir", "--LabApp.default_url")
_QUESTIONS = ("--version", "--help-all", "--show-config", "--generate-config")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--lessons", metavar="FOLDER", help=f"where they go (default: {USUAL_FOLDER})")
    parser.add_argument("--copy-only", action="store_true", help="copy them, and do not start JupyterLab")
    parser.set_defaults(others=[])


def main(arguments: Namespace) -> int:
    here, given = Path.cwd(), arguments.others
    if arguments.copy_only and given:
        raise Error(f"irx lab --copy-only does not take '{given[0]}'", remedy="name a folder with --lessons=")
    opens_lessons = not _says_what_to_do(given, here)
    if opens_lessons or arguments.lessons:
        folder, lessons = _folder(arguments.lessons, here), lesson_files()
        try:
            print(_summary(hand_out(lessons, folder), folder), flush=True)
        except Error as error:
            if arguments.lessons or arguments.copy_only:
                raise
            print(f"{error}\nJupyterLab starts without them.", file=sys.stderr, flush=True)
        else:
            given = [*_opening(folder / lessons[0].name, here), *given] if opens_lessons else given
    if not arguments.copy_only:
        _start_jupyterlab(given)
    return 0


def _says_what_to_do(given: list[str], here: Path) -> bool:
    # Unlike `Path.exists`, this raises nothing for a word that is too long to be a file's name.
    return any(word.startswith(_PLACES + _QUESTIONS) or os.path.exists(here / word) for word in given)  # noqa: PTH110


def _folder(chosen: str | None, here: Path) -> Path:
    if chosen:
        # A shell leaves the `~` of `--lessons=~/course` alone.
        return Path(os.path.realpath(os.path.expanduser(chosen)))  # noqa: PTH111
    return here if (here / RECORD).exists() else here / USUAL_FOLDER


def _summary(handout: Handout, folder: Path) -> str:
    lines = [f"The lessons are in {folder}"]
    if handout.copied:
        lines.append(f"  copied:  {', '.join(handout.copied)}")
    if handout.updated:
        lines.append(f"  updated: {', '.join(handout.updated)}")
    if handout.kept:
        lines.append(f"  kept:    {', '.join(handout.kept)}")
        lines.append("What was kept is your work. For the newer lesson, rename your file and run this again.")
    return "\n".join(lines)


def _opening(lesson: Path, here: Path) -> list[str]:
    """Serve the current folder, so that the user's own files show too, if the lesson can be seen from it."""
    is_in_sight = lesson.is_relative_to(here) and not any(
        part.startswith(".") for part in lesson.relative_to(here).parts
    )
    root = here if is_in_sight else lesson.parent
    # As the default page, the lesson also opens from the address that the server prints.
    page = f"/lab/tree/{quote(lesson.relative_to(root).as_posix())}"
    return [f"--ServerApp.root_dir={root}", f"--LabApp.default_url={page}"]


def _start_jupyterlab(arguments: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(arguments)  # type: ignore[no-untyped-call]
