"""The `executable-sources` phase: decide which targets each kernel is compiled for, and how it is called."""

from irexplorer.passes.executable_sources.materialize_interfaces import materialize_interfaces
from irexplorer.passes.preprocessing.verify_initialization_order import verify_initialization_order
from irexplorer.rewrite import Step

STEPS = [
    Step(verify_initialization_order, why="hoisting and scheduling have added initializers of their own"),
    Step(
        materialize_interfaces,
        why="every dispatch now has its device and its buffers, and no code is generated yet",
    ),
]
