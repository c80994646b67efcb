"""Mark the runs of work in which no piece depends on another.

    %q = dispatch(%x, %wq)           %q, %k = stream.async.concurrent {
    %k = dispatch(%x, %wk)    ==>      dispatch(%x, %wq)
    %s = dispatch(%q, %k)              dispatch(%x, %wk) }
                                     %s = dispatch(%q, %k)

A device otherwise finishes each command before it starts the next, and idles while the last workgroups run.
Leaves alone: the order of the work. Pulling independent work forward would make longer runs, but keep more
results alive at once, and part each from the consumer that would have found it in the cache.
"""

from irexplorer.dialects import stream
from irexplorer.ir import Builder
from irexplorer.passes.stream.regions import enclose, prerequisites
from irexplorer.rewrite import op_pass, rewriting


@op_pass("iree-stream-schedule-concurrency", stream.AsyncExecute)
def schedule_concurrency(execute: stream.AsyncExecute) -> None:
    waves: list[dict[stream.Work, None]] = [{}]
    for op in execute.children():
        if isinstance(op, stream.Work):
            if isinstance(op, stream.WorkRegion) or not waves[-1].keys().isdisjoint(prerequisites(op)):
                waves.append({})
            if not isinstance(op, stream.WorkRegion):
                waves[-1][op] = None
    for wave in map(list, waves):
        if len(wave) > 1:
            with rewriting(run_together, wave[0]):
                run_together(wave)


def run_together(wave: list[stream.Work]) -> None:
    """None of these reads or overwrites what another writes, so they may run at once."""
    enclose(Builder.after(wave[-1]), wave, stream.AsyncConcurrent)
