"""Jupyter's settings in the image, whichever of its commands starts it."""

import os
from pathlib import Path

c = get_config()  # noqa: F821 (Jupyter provides it)

# The home folder holds the whole repository, solutions included. Learners see only the lessons.
c.ServerApp.root_dir = str(Path.home() / "irexplorer-lessons")
c.LabApp.default_url = c.JupyterNotebookApp.default_url = "/lab/tree/01_tour.ipynb"

# A container sees all its host's cores, and may use about one. Kernels inherit these.
for library in ("IRX", "LP", "OMP"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
