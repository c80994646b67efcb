"""Global optimisation: simplify the whole program while it is still one graph of tensor ops."""

from irexplorer.passes.common import canonicalize, cse, licm
from irexplorer.passes.common.load_time_globals import inline_load_time_globals
from irexplorer.passes.global_optimization.carry_globals import carry_globals
from irexplorer.passes.global_optimization.decompose import decompose
from irexplorer.passes.global_optimization.detensorize import detensorize
from irexplorer.passes.global_optimization.fuse_elementwise import fuse_elementwise
from irexplorer.passes.global_optimization.hoist_into_globals import hoist_into_globals
from irexplorer.passes.global_optimization.normalize import normalize_loop_nests
from irexplorer.passes.global_optimization.pack_weights import pack_weights
from irexplorer.passes.global_optimization.runtime_verification import generate_runtime_verification
from irexplorer.passes.global_optimization.split_complex import split_complex
from irexplorer.passes.global_optimization.unit_dims import fold_unit_dims
from irexplorer.rewrite import Step

STEPS = [
    Step(decompose, why="first, so that the passes below have one kind of op to understand"),
    Step(generate_runtime_verification, why="before any pass relies on sizes that only the program claims"),
    Step(fold_unit_dims, why="before fusion, which cannot see through the reshapes around axes of size 1"),
    Step(canonicalize, why="the new reshapes cancel in pairs, and filled tensors turn into scalars"),
    Step(carry_globals, why="while loops are still scf, and before anything decides where copies go"),
    Step(detensorize, why="before fusion buries a loop's counter inside a kernel"),
    Step(normalize_loop_nests, why="fusion and tiling then need no special cases"),
    Step(cse, why="fusion asks whether a value has one user, so there should be one of each value"),
    Step(licm, why="before fusion, which would tie work that never changes to work that does"),
    Step(
        hoist_into_globals,
        why="ahead of fusion, which would bury constant work in the kernels that every call runs",
        options={"leave_fusible": True},
    ),
    Step(fuse_elementwise, why="now or never: nothing fuses across a dispatch boundary"),
    Step(split_complex, why="after fusion, which can merge a loop nest only while it has one result"),
    Step(canonicalize, why="fused bodies bring constants next to their uses"),
    Step(cse, why="two producers in one body may compute the same thing"),
    Step(pack_weights, why="after fusion, when each matmul reads its operands as its kernel will"),
    Step(hoist_into_globals, why="packed constants are constant too", options={"leave_fusible": True}),
    Step(inline_load_time_globals, why="what was hoisted and then packed is needed only in its last form"),
]
