"""The `vm` phase: reduce the host program to scalars, branches and calls, which LLVM compiles in turn."""

from irexplorer.passes.common.canonicalize import canonicalize
from irexplorer.passes.common.cse import cse
from irexplorer.passes.hal.host_code import host_functions
from irexplorer.passes.vm.conversion import convert_to_vm
from irexplorer.passes.vm.global_initialization import initialize_globals
from irexplorer.passes.vm.scf_to_cf import scf_to_cf
from irexplorer.rewrite import Step, nested

STEPS = [
    *nested(host_functions, [Step(scf_to_cf, why="no pass needs to know what is a loop any more")]),
    Step(convert_to_vm, why="the kernels are binaries now, so they can be kept as plain bytes"),
    Step(initialize_globals, why="the runtime calls one function when it loads a program"),
    Step(canonicalize, why="joining the initializers has left jumps that lead straight on"),
    Step(cse, why="each call into the runtime made its own constants"),
]
