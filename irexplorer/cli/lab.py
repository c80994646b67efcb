"""Open the tour in JupyterLab. Any other arguments go to `jupyter lab`.

irx lab --no-browser --port=8890
irx lab my_notebook.ipynb
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

TOUR = Path(__file__).resolve().parents[2] / "notebooks" / "tour.ipynb"


def add_arguments(parser: ArgumentParser) -> None:
    parser.set_defaults(others=[])


def main(arguments: Namespace) -> int:
    from jupyterlab.labapp import LabApp

    LabApp.launch_instance(jupyter_arguments(arguments.others, Path.cwd()))  # type: ignore[no-untyped-call]
    return 0


def jupyter_arguments(given: list[str], here: Path) -> list[str]:
    """What was given, and where to start unless that already says so."""
    places = ("--notebook-dir", "--ServerApp.root_dir", "--LabApp.default_url")
    if not TOUR.exists() or any(word.startswith(places) or (here / word).exists() for word in given):
        return given
    root = here if TOUR.is_relative_to(here) else TOUR.parent
    # As the default page, the tour also opens from the address that the server prints.
    page = f"/lab/tree/{TOUR.relative_to(root).as_posix()}"
    return [f"--ServerApp.root_dir={root}", f"--LabApp.default_url={page}", *given]
