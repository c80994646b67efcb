"""Which kernel a dispatch runs, and what that kernel looked like while it was still a few loop nests.

Late in a compilation a kernel is tiled loops and then only bytes, which say little to a reader, and not
even which buffers it writes. A trace remembers: its kernels are read at the end of the stream phase.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from functools import cached_property
from typing import Final, NamedTuple
from weakref import WeakKeyDictionary

from irexplorer.dialects import flow, hal, stream, vm
from irexplorer.dialects.executables import ExecutableLike, ExportLike
from irexplorer.dialects.iree_tensor_ext import Access, DispatchTensorType
from irexplorer.ir import Constant, Op, SymbolRef, Symbols, Value
from irexplorer.rewrite.edits import CreateOp, Derived
from irexplorer.trace.steps import Trace

_LAUNCHES: Final = frozenset(
    {flow.Dispatch, stream.AsyncDispatch, stream.CmdDispatch, hal.CommandBufferDispatch, vm.VariadicCall}
)


class Kernel:
    """A function on tensors that dispatches run. Of some, only the name is known."""

    def __init__(self, name: str, function: Op | None = None) -> None:
        self.name = name
        self.ops = function.children() if function else []
        self.bindings: dict[Value, int] = {}
        """The values by which it reaches its tensors, each with its position among the dispatch's buffers."""
        arguments = function.regions[0].arguments if function and self.ops else ()
        buffers = [
            each for each in arguments if isinstance(each.type, DispatchTensorType | stream.BindingType)
        ]
        for position, argument in enumerate(buffers):
            views = [argument, *(result for user in argument.users for result in user.results)]
            self.bindings |= {view: position for view in views if isinstance(view.type, DispatchTensorType)}

    def reads(self, position: int) -> bool:
        return self._accesses(position) != {Access.WRITE_ONLY}

    def writes(self, position: int) -> bool:
        return self._accesses(position) != {Access.READ_ONLY}

    @cached_property
    def structure(self) -> Hashable:
        """Equal for kernels that do the same, whatever their sizes."""
        kinds = tuple(type(inner) for op in self.ops if Constant not in op.traits for inner in op.walk())
        return hash(kinds) if kinds else self.name

    def _accesses(self, position: int) -> set[Access]:
        return {value.type.access for value, at in self.bindings.items() if at == position}


class _Memory(NamedTuple):
    kernels: dict[str, Kernel]
    """By the name of the export or, if it has only one, of the executable."""
    launches: dict[int, str]
    """The kernel of each call that records a dispatch, by the call's id."""


_memories: WeakKeyDictionary[Trace, _Memory] = WeakKeyDictionary()


class Kernels:
    """Finds kernels for the ops of one snapshot. Without its trace, late ones are known only by name."""

    def __init__(self, trace: Trace | None = None) -> None:
        self._trace = trace
        self._symbols = Symbols()
        self._exported: dict[Op, Kernel] = {}

    def launched_by(self, op: Op) -> Kernel | None:
        """The kernel, if `op` is a dispatch at any level."""
        if type(op) not in _LAUNCHES:
            return None
        if isinstance(op, flow.Dispatch | stream.AsyncDispatch):
            return self._referred_to(op, op.entry_point)
        if isinstance(op, stream.CmdDispatch) and op.entry_points:
            return self._referred_to(op, op.entry_points[0])
        if isinstance(op, hal.CommandBufferDispatch):
            return self._named(op.kernel)
        if isinstance(op, vm.VariadicCall) and op.callee.root == hal.CommandBufferDispatch.name:
            return self._named(self._memory.launches.get(op.id))
        return None

    def held_by(self, op: Op) -> Kernel | None:
        """The kernel, if `op` is an executable that has just one."""
        if isinstance(op, ExecutableLike):
            return self._of_export(op.exports[0]) if len(op.exports) == 1 else None
        return self._memory.kernels.get(op.sym_name) if isinstance(op, hal.Executable) else None

    def _referred_to(self, op: Op, entry_point: SymbolRef) -> Kernel:
        export = self._symbols.find(op, entry_point)
        return self._of_export(export) if isinstance(export, ExportLike) else self._named(entry_point.leaf)

    def _of_export(self, export: ExportLike) -> Kernel:
        if export not in self._exported:
            self._exported[export] = Kernel(export.sym_name, export.function)
        return self._exported[export]

    def _named(self, name: str | None) -> Kernel:
        return self._memory.kernels.get(name or "") or Kernel(name or "kernel")

    @cached_property
    def _memory(self) -> _Memory:
        if self._trace is None:
            return _Memory({}, {})
        if self._trace not in _memories:
            _memories[self._trace] = _Memory(_kernels_of(self._trace), _launches_of(self._trace))
        return _memories[self._trace]


def _kernels_of(trace: Trace) -> dict[str, Kernel]:
    last = next((step for step in reversed(trace[:]) if step.phase == "stream"), trace[0])
    named = []
    for executable in last.module.children():
        exports = executable.exports if isinstance(executable, ExecutableLike) else []
        for export in exports:
            kernel = Kernel(export.sym_name, export.function)
            names = {export.sym_name, executable.attributes["sym_name"] if len(exports) == 1 else ""}
            named += [(name, kernel) for name in names if name]
    counts = Counter(name for name, _ in named)
    return {name: kernel for name, kernel in named if counts[name] == 1}


def _launches_of(trace: Trace) -> dict[int, str]:
    """A call in the vm no longer names its kernel, but the op that it was made from did."""
    start = max((step.position for step in trace if step.phase == "executable-targets"), default=0)
    names: dict[int, str] = {}
    for edit in trace.journal.edits[start:]:
        if isinstance(edit, CreateOp):
            if edit.kind is hal.CommandBufferDispatch and "kernel" in edit.attributes:
                names[edit.op] = edit.attributes["kernel"]
        elif isinstance(edit, Derived) and edit.origin in names:
            names.setdefault(edit.op, names[edit.origin])
    return names
