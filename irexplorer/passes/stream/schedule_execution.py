"""Gather work into as few regions as possible, each of which one device is handed in one go.

    %a = dispatch(%x)              %r, %done = stream.async.execute with(%x) {
    %n = addi %i, %j        ==>      %a = dispatch(%x)                     (%n is computed first)
    %b = dispatch(%a, %n)            %b = dispatch(%a, %n) }
    return %b                      %b = stream.timepoint.await %done => %r

Handing work over costs time, and so does waiting for it. So work is put off until the host cannot go on
without it: to read an element, to branch or to return. Host ops that do not depend on it move ahead of it;
exports and stores to globals move behind. A region waits for another by its *timepoint*. `partitions.py`
cuts and orders the regions so that devices which do not need each other's results run side by side.

The host waits for all the work before it hands a resource to a loop, a branch or a call. No work is ever in
flight across those, which is why this pass can look at one block at a time.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from irexplorer.analysis.devices import Devices
from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import stream, util
from irexplorer.ir import Block, Builder, Module, Op, SymbolRef, Terminator, Value, replace_all
from irexplorer.ir.traits import is_removable
from irexplorer.passes.stream.partitions import Partition, partition
from irexplorer.passes.stream.regions import enclose
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-stream-schedule-execution")
def schedule_execution(module: Module) -> None:
    devices = Devices(module)
    for function in host_code(module):
        holders = [op for op in function.walk() if not isinstance(op, stream.WorkRegion)]
        for block in [block for op in holders for region in op.regions for block in region.blocks]:
            _schedule(block, devices)


@dataclass
class _Backlog:
    """The work that has been put off, and the host ops that have been put off with it."""

    work: dict[stream.Work, None] = field(default_factory=dict)
    followers: dict[Op, None] = field(default_factory=dict)
    stored: set[SymbolRef] = field(default_factory=set)

    def add_follower(self, op: Op) -> None:
        self.followers[op] = None
        if isinstance(op, util.GlobalStore):
            self.stored.add(op.variable)

    def is_needed_by(self, op: Op) -> bool:
        """Whether a host op could tell if it ran ahead of the backlog."""
        if any(value.producer in self.work or value.producer in self.followers for value in op.operands):
            return True
        if isinstance(op, util.GlobalLoad):
            return op.variable in self.stored
        only_reads = isinstance(op, stream.ResourceLoad | stream.ResourceSize)
        hands_over = not only_reads and any(map(stream.is_resource, op.operands))
        return hands_over or bool(self.stored and Terminator not in op.traits and not is_removable(op))


def _schedule(block: Block, devices: Devices) -> None:
    backlog = _Backlog()
    for op in block.ops:
        if isinstance(op, stream.Work) and not isinstance(op, stream.WorkRegion):
            backlog.work[op] = None
        elif not backlog.work:
            continue
        elif isinstance(op, stream.TensorExport | util.GlobalStore):
            backlog.add_follower(op)
        elif op is block.last or any(map(backlog.is_needed_by, op.walk())):
            with rewriting(submit_and_wait, op):
                submit_and_wait(backlog, op, devices)
            backlog = _Backlog()


def submit_and_wait(backlog: _Backlog, waiter: Op, devices: Devices) -> None:
    """The host cannot go on without the work that has been put off, so hand it over and wait for it."""
    executes: dict[Partition, stream.AsyncExecute] = {}
    for part in partition(list(backlog.work), devices):
        build = Builder(waiter.block, waiter, part.work[0])
        after = _joined(build, [execute.done for each, execute in executes.items() if each in part.after])
        fields = {"after": after, "done": stream.TIMEPOINT, "affinity": part.affinity}
        executes[part] = enclose(build, part.work, stream.AsyncExecute, **fields)

    awaited = set().union(*(part.after for part in executes))
    done = _joined(build, [execute.done for part, execute in executes.items() if part not in awaited])
    submitted = set[Op](executes.values())
    results = {
        result: size
        for execute in executes.values()
        for result, size in zip(execute.outputs, execute.output_sizes, strict=True)
        if not submitted.issuperset(result.users)
    }
    wait = build.add(stream.TimepointAwait(done, results, results.values()))
    submitted.add(wait)
    replace_all(dict(zip(results, wait.results, strict=True)), where=lambda user: user not in submitted)
    for follower in backlog.followers:
        follower.move_before(waiter)


def _joined(build: Builder, timepoints: list[Value]) -> Value | None:
    return build(stream.TimepointJoin(timepoints)) if len(timepoints) > 1 else next(iter(timepoints), None)
