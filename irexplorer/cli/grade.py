"""Grade a folder of handed-in lessons, and write a CSV file with a row for each notebook.

    irx grade hand-ins/ -o grades.csv

Each notebook runs in a process of its own, but as you, with your files and your network: this is no sandbox.
"""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from irexplorer.api.storage import files
from irexplorer.course.grading.hand_ins import HandIn, find_hand_ins
from irexplorer.course.grading.running import Grade, Limits, grade
from irexplorer.course.grading.sheet import as_csv, printable
from irexplorer.course.verdict import Outcome
from irexplorer.errors import Error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="a folder or a zip file of notebooks, nested in any way")
    parser.add_argument("-o", "--output", metavar="FILE", help="the .csv file (default: standard output)")
    parser.add_argument("--seconds", type=float, default=300, help="the limit for a notebook (default: 300)")
    parser.add_argument("--cell-seconds", type=float, default=60, help="the limit for a cell (default: 60)")
    parser.add_argument(
        "--memory", type=float, default=3, help="the limit for a notebook, in GiB (default: 3)"
    )
    jobs = min(max((os.cpu_count() or 1) // 2, 1), 4)
    parser.add_argument(
        "--jobs", type=int, default=jobs, help="notebooks at once (default: half the cores, to 4)"
    )


def main(arguments: Namespace) -> int:
    for flag in "seconds", "cell-seconds", "memory", "jobs":
        if not getattr(arguments, flag.replace("-", "_")) > 0:
            raise Error(f"--{flag} must be more than 0")
    output = files.output_path(arguments.output, "grades", [".csv"]) if arguments.output else None
    limits = Limits(arguments.seconds, arguments.cell_seconds, arguments.memory * 2**30)
    sheet = as_csv(list(_grades(find_hand_ins(arguments.folder), limits, arguments.jobs)))
    if output is None:
        _print(sheet)
        return 0
    try:
        with files.replacing(output) as file:
            file.write(sheet.encode("utf-8-sig"))  # Without the mark, Excel garbles accented names.
    except Error:  # Excel locks a file that it has open, and the grades may have taken an hour.
        _print(sheet)
        raise
    return 0


def _print(sheet: str) -> None:
    print(sheet.replace("\r\n", "\n"), end="")


def _grades(hand_ins: Sequence[HandIn], limits: Limits, jobs: int) -> Iterator[Grade]:
    """Each is announced on standard error. An interrupt ends the notebooks that are running."""
    cancelled = Event()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            for each in pool.map(lambda hand_in: grade(hand_in, limits, cancelled), hand_ins):
                score = f"{len(each.having(Outcome.CORRECT))}/{len(each.outcomes)}"
                notes = f" ({', '.join(each.notes)})" if each.notes else ""
                print(printable(f"{score:>5}  {each.hand_in.file}{notes}"), file=sys.stderr, flush=True)
                yield each
        finally:
            cancelled.set()
