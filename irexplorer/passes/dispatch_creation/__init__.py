"""Dispatch creation: decide what the kernels are."""

from irexplorer.passes.dispatch_creation.collapse_loops import collapse_loops
from irexplorer.passes.dispatch_creation.fill_borders import fill_borders
from irexplorer.passes.dispatch_creation.form_regions import form_dispatch_regions
from irexplorer.passes.dispatch_creation.materialize_slices import materialize_slices
from irexplorer.passes.dispatch_creation.relay_reductions import relay_reductions
from irexplorer.passes.dispatch_creation.split_reductions import split_reductions
from irexplorer.rewrite import Step

STEPS = [
    Step(split_reductions, why="after fusion, so that the work before a reduction is shared out with it"),
    Step(relay_reductions, why="what could not be split is left to one thread, which a GPU would cut short"),
    Step(collapse_loops, why="after fusion too, which cannot see through the reshapes that this adds"),
    Step(fill_borders, why="now that each pad is a fill and an insertion, and no pass will merge its strips"),
    Step(materialize_slices, why="only loop nests become kernels, so whatever moves data must be one"),
    Step(
        form_dispatch_regions,
        why="after fusion, since each group of loop nests that is left costs one launch",
    ),
]
