"""The `hal` phase: speak of devices, buffers and command buffers, and compile the kernels."""

from irexplorer.passes.codegen.memory.hoist_allocations import hoist_allocations
from irexplorer.passes.common import canonicalize, cse, symbol_dce
from irexplorer.passes.hal import outline_device_switches  # noqa: F401  It can stand in for the inliner.
from irexplorer.passes.hal.conversion import convert_to_hal
from irexplorer.passes.hal.fold_device_switches import fold_device_switches
from irexplorer.passes.hal.host_code import host_functions
from irexplorer.passes.hal.initialize_devices import initialize_devices
from irexplorer.passes.hal.inline_device_switches import inline_device_switches
from irexplorer.passes.hal.materialize_resource_caches import materialize_resource_caches
from irexplorer.passes.hal.memoize_device_queries import memoize_device_queries
from irexplorer.passes.hal.resolve_export_ordinals import resolve_export_ordinals
from irexplorer.passes.hal.serialize_executables import serialize_executables
from irexplorer.passes.hal.split_device_uses import split_device_uses
from irexplorer.rewrite import Step, nested

STEPS = [
    Step(convert_to_hal, why="code generation has just decided how many workgroups each dispatch needs"),
    Step(resolve_export_ordinals, why="no export comes or goes from here on"),
    *nested(
        host_functions,
        [
            Step(canonicalize, why="the workgroup counts of static shapes are now constants"),
            Step(cse, why="each converted op looked up its own device and executable"),
        ],
    ),
    Step(
        fold_device_switches, why="conversion has made its switches, and the devices still have their targets"
    ),
    Step(
        inline_device_switches,
        why="ahead of the caches, which take over its queries and its regions' lookups",
    ),
    Step(split_device_uses, why="the next two passes can move only what names a single device"),
    Step(materialize_resource_caches, why="all lookups exist now, and each names one device global"),
    Step(memoize_device_queries, why="after the caches, whose choice of a variant asks questions too"),
    Step(initialize_devices, why="the passes before it read the initial values that it replaces"),
    Step(symbol_dce, why="so that no time is spent compiling a kernel that is never dispatched"),
    Step(hoist_allocations, why="again, for a kernel written or edited by hand since code generation"),
    Step(serialize_executables, why="last, since nothing can look inside a binary"),
]
