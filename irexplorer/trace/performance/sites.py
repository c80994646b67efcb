"""The places at which a program gives its devices work: each dispatch, copy and fill of the stream phase.

Many sites may share one kernel, so time and memory are told by site, and reach other steps through lineage.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final
from weakref import WeakKeyDictionary

from irexplorer.analysis.devices import affinity_of
from irexplorer.analysis.kernel_work import Kind, kind_of
from irexplorer.dialects import hal, stream, util, vm
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.ir import Constant, Op, Symbols, Terminator, Value
from irexplorer.ir.origin import Path, layers_of
from irexplorer.trace.dataflow.commands import windows_of
from irexplorer.trace.dataflow.kernels import Kernels
from irexplorer.trace.lineage import Lineage
from irexplorer.trace.performance.layers import rank_of
from irexplorer.trace.steps import Step, Trace

COMMANDS: Final = (stream.CmdDispatch, stream.CmdCopy, stream.CmdFill)
_LOWERED_COMMANDS: Final = (
    *COMMANDS,
    hal.CommandBufferDispatch,
    hal.CommandBufferCopy,
    hal.CommandBufferFill,
    vm.Call,
    vm.VariadicCall,
)
_PLUMBING: Final = ("broadcast", "reshape", "empty", "_shape", "fill", "convert")
_CONTROL: Final = ("call", "case", "for", "if", "while")
_MOST_NAMES: Final = 4


@dataclass(frozen=True, eq=False)
class Site:
    """One command in the text of a program, which may run any number of times."""

    name: str
    """Of its kernel, or else "copy" or "fill"."""
    kind: Kind
    op: int | None = None
    computes: str = ""
    """The ops of the input that it stands for, by name."""
    device: str = ""
    ops: frozenset[int] = frozenset()
    """Every op, at any step, that it was made from or that it became."""
    executables: frozenset[int] = frozenset()
    """The same for its executable, which other sites may share."""
    kernel: FunctionLike | None = None
    is_at_load: bool = False
    """Whether it runs once, in an initializer, and not in each call."""
    layers: Path = ()
    """Those of the model that its main op was made in."""


_known: WeakKeyDictionary[Trace, dict[int, Site]] = WeakKeyDictionary()


def sites_of(trace: Trace, lineage: Lineage | None = None) -> dict[int, Site]:
    """By the id of the command, in the order of the text. Empty if the trace has no commands."""
    if trace not in _known:
        _known[trace] = {site.op: site for site in _find(trace, lineage) if site.op is not None}
    return _known[trace]


def _find(trace: Trace, lineage: Lineage | None) -> Iterator[Site]:
    step = last_stream_step(trace)
    commands: list[Op] = [op for op in step.module.walk() if isinstance(op, COMMANDS)]
    if not commands:
        return
    lineage, symbols = lineage or Lineage(trace), Symbols()
    positions = sorted({each.position for each in trace})
    now = positions.index(step.position)
    paths = {op.id: layers_of(op.location) for op in trace[0].module.walk()}
    executables: dict[Op | None, frozenset[int]] = {None: frozenset()}
    histories = {op: lineage.history(op.id, positions) for op in commands}
    readers = _readers_of_fills(commands)
    for op, history in histories.items():
        later = (each for each in set().union(*history[now:]) if lineage.kinds[each] in _LOWERED_COMMANDS)
        export = symbols.find(op, op.entry_points[0]) if isinstance(op, stream.CmdDispatch) else None
        kernel = export.function if isinstance(export, stream.ExecutableExport) else None
        if (executable := export and export.parent) not in executables:
            assert executable is not None
            lives = set().union(*lineage.history(executable.id, positions))
            executables[executable] = frozenset(each for each in lives if _is_executable(lineage.kinds[each]))
        affinity = affinity_of(op)
        # Equal fills were merged and then copied again, so each copy stems from the layers of them all.
        served = history[0] & histories[readers.get(op, op)][0] or history[0]
        main = min(sorted(served & paths.keys()), key=lambda each: rank_of(lineage.kinds[each]), default=None)
        yield Site(
            op.entry_points[0].leaf if isinstance(op, stream.CmdDispatch) else op.name.rpartition(".")[2],
            kind_of(kernel) if kernel else "movement",
            op.id,
            _names([lineage.kinds[each] for each in sorted(history[0])]),
            affinity.device.leaf if affinity else "",
            frozenset(later).union(*history[:now]),
            executables[executable],
            kernel,
            op.enclosing(util.Initializer) is not None,
            () if main is None else paths[main],
        )


def _readers_of_fills(commands: Sequence[Op]) -> dict[Op, Op]:
    """For each fill, the first command that only reads its bytes. Padding is written to before it is read."""
    readers: dict[Op, Op] = {}
    waiting: dict[tuple[Value, object], Op] = {}
    kernels = Kernels()
    for op in commands:
        for window in windows_of(op, kernels):
            place = window.buffer, window.offset if window.offset.constant is None else window.offset.constant
            if isinstance(op, stream.CmdFill):
                waiting[place] = op
            elif not window.writes and place in waiting:
                readers[waiting.pop(place)] = op
    return readers


def last_stream_step(trace: Trace) -> Step:
    """There the commands are final, and the kernels not yet tiled."""
    steps = (step for step in trace[::-1] if step.phase == "stream" or step.name.startswith("iree-stream-"))
    return next(steps, trace[0])


def _is_executable(kind: type[Op]) -> bool:
    return kind.name.endswith(".executable")


def _names(kinds: list[type[Op]]) -> str:
    """`dot_general, add, tanh`: those that do the work, or else whatever there is."""
    names = [kind.name.rpartition(".")[2] for kind in kinds if not kind.traits & {Constant, Terminator}]
    names = [name for name in names if name not in _CONTROL]
    workers = [name for name in names if not any(word in name for word in _PLUMBING)]
    distinct = list(dict.fromkeys(workers or names))
    return ", ".join(distinct[:_MOST_NAMES] + ["…"] * (len(distinct) > _MOST_NAMES))
