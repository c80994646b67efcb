"""Dispatch creation: decide what the kernels are."""

from irexplorer.passes.dispatch_creation.form_regions import form_dispatch_regions
from irexplorer.passes.dispatch_creation.materialize_slices import materialize_slices
from irexplorer.rewrite import Step

STEPS = [
    Step(materialize_slices, why="only loop nests become kernels, so whatever moves data must be one"),
    Step(
        form_dispatch_regions,
        why="after fusion, since each group of loop nests that is left costs one launch",
    ),
]
