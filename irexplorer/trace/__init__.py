"""A compilation as a sequence of steps, each rebuilt on request from the journal.

Start with `steps`, then `snapshot`, `diff` and `lineage`. Each folder answers one kind of question about a
trace: `why`, `values`, `dataflow`, `performance`, `bisection` and `comparison`. `editing` changes a step,
`stored` saves a trace, and `dumps` makes one from another compiler's output.
"""

from irexplorer.trace.diff import Diff
from irexplorer.trace.machine_code import CodeUnit, code_units
from irexplorer.trace.snapshot import Snapshot
from irexplorer.trace.steps import Firing, Step, Trace
from irexplorer.trace.text_diff import DiffLine

__all__ = ["CodeUnit", "Diff", "DiffLine", "Firing", "Snapshot", "Step", "Trace", "code_units"]
