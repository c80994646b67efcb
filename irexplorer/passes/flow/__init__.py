"""The `flow` phase: part the kernels from the host program, and leave the host only what it can do itself."""

from irexplorer.analysis.junctions import host_code
from irexplorer.passes.common.canonicalize import canonicalize
from irexplorer.passes.common.cse import cse
from irexplorer.passes.flow.annotate_dispatches import annotate_dispatches
from irexplorer.passes.flow.convert_tensor_to_flow import convert_tensor_to_flow
from irexplorer.passes.flow.deduplicate_executables import deduplicate_executables
from irexplorer.passes.flow.drop_trivial_regions import drop_trivial_regions
from irexplorer.passes.flow.expand_tensor_shapes import expand_tensor_shapes
from irexplorer.passes.flow.outline_constants import outline_constants
from irexplorer.passes.flow.outline_dispatch_regions import outline_dispatch_regions
from irexplorer.rewrite import Step, nested

STEPS = [
    Step(drop_trivial_regions, why="what a region does is easier to see before it is outlined"),
    Step(outline_dispatch_regions, why="early, so that every tensor op that is left is the host's"),
    Step(
        annotate_dispatches,
        why="a kernel's ops tell what it does only until code generation takes them apart",
    ),
    Step(deduplicate_executables, why="early, since each kernel that goes saves every later pass its time"),
    Step(convert_tensor_to_flow, why="the stream phase needs each op to name the sizes that it works with"),
    Step(expand_tensor_shapes, why="the ops just made ask for sizes that only control flow can bring them"),
    *nested(
        host_code,
        [
            Step(canonicalize, why="every tensor.dim can now be traced to a number"),
            Step(cse, why="many ops have worked out the same sizes"),
        ],
    ),
    Step(outline_constants, why="last, since nothing folds through a global"),
]

__all__ = [
    "STEPS",
    "annotate_dispatches",
    "convert_tensor_to_flow",
    "deduplicate_executables",
    "drop_trivial_regions",
    "expand_tensor_shapes",
    "outline_constants",
    "outline_dispatch_regions",
]
