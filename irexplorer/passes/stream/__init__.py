"""The `stream` phase: decide where each tensor lives, when each piece of work runs, and in which bytes."""

from irexplorer.analysis.junctions import host_code
from irexplorer.passes.common import canonicalize, cse, dce
from irexplorer.passes.common.load_time_globals import inline_load_time_globals
from irexplorer.passes.stream.conversion import convert_to_stream
from irexplorer.passes.stream.copy_on_write import materialize_copy_on_write
from irexplorer.passes.stream.elide_copies import elide_async_copies
from irexplorer.passes.stream.layout_slices import layout_slices
from irexplorer.passes.stream.map_constants import map_constants
from irexplorer.passes.stream.pack_dispatch_operands import pack_dispatch_operands
from irexplorer.passes.stream.place_initializers import place_initializers
from irexplorer.passes.stream.place_on_devices import place_on_devices
from irexplorer.passes.stream.refine_usage import refine_usage
from irexplorer.passes.stream.schedule_allocation import schedule_allocation
from irexplorer.passes.stream.schedule_concurrency import schedule_concurrency
from irexplorer.passes.stream.schedule_execution import schedule_execution
from irexplorer.passes.stream.sink_writes import sink_writes
from irexplorer.rewrite import Step, nested

STEPS = [
    Step(place_initializers, why="ahead of placement, which then adds the transfers that this calls for"),
    Step(place_on_devices, why="early, since every stream op says which device it is for"),
    Step(convert_to_stream, why="memory is planned in bytes, whatever tensor they hold"),
    Step(inline_load_time_globals, why="initial values have initializers now, and some only feed others"),
    *nested(
        host_code, [Step(cse, why="the layout can only tell that two sizes are equal if they are one value")]
    ),
    Step(sink_writes, why="now or never: after the copies are settled, the order of work matters"),
    Step(materialize_copy_on_write, why="first make every write in place safe, at any price"),
    Step(elide_async_copies, why="then take back each copy that can be shown to be needless"),
    *nested(host_code, [Step(dce, why="what only a dropped copy used must not be scheduled")]),
    Step(refine_usage, why="which resources share memory is settled now"),
    Step(schedule_execution, why="all the work is known, copies included"),
    Step(schedule_concurrency, why="ahead of allocation, since work that overlaps cannot share memory"),
    Step(schedule_allocation, why="the schedule tells how long each resource lives"),
    Step(layout_slices, why="allocation has listed what each arena must hold"),
    Step(map_constants, why="constants are the only resources left without memory"),
    Step(pack_dispatch_operands, why="last, since it hides what a kernel's scalars are"),
    *nested(
        host_code,
        [
            Step(canonicalize, why="most offsets and packed operands are constants"),
            Step(cse, why="many commands have the same sizes and operands"),
        ],
    ),
]

__all__ = [
    "STEPS",
    "convert_to_stream",
    "elide_async_copies",
    "layout_slices",
    "map_constants",
    "materialize_copy_on_write",
    "pack_dispatch_operands",
    "place_initializers",
    "place_on_devices",
    "refine_usage",
    "schedule_allocation",
    "schedule_concurrency",
    "schedule_execution",
    "sink_writes",
]
