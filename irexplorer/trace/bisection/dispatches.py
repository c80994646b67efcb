"""Checks one dispatch at a time, on the inputs that it had in a run of the whole program.

Tiled and vectorised kernels are slow to interpret: minutes for a ResNet, against a second before tiling. But
code generation changes no kernel's interface. So the program runs once, before tiling, and each dispatch is
recorded. Any later form of its kernel, the binary included, can then be checked by itself.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Final

import numpy as np

from irexplorer.dialects import hal
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.errors import Error, own_faults_reported
from irexplorer.interpreter import Frame, Interpreter
from irexplorer.interpreter.devices import device_of
from irexplorer.interpreter.hal import LAUNCH, Launch, grid_of, launch_kernel
from irexplorer.interpreter.hal_runtime import as_tensor
from irexplorer.interpreter.machine import Action, Interceptor
from irexplorer.ir import Block, Module, Op, symbols_in
from irexplorer.runtime import vulkan
from irexplorer.trace.bisection.experiments import Experiment, Undecided, WholeProgram
from irexplorer.trace.recording import Array

_RECORDS_PER_KERNEL: Final = 2
"""A kernel in a loop runs many times, and the first time often on zeros."""

Path = tuple[str, ...]
"""The names of an executable, one of its variants, and an export."""


class Dispatch(Experiment):
    """One recorded launch of a kernel. Its results are all its bindings, as the kernel sees them."""

    nan_is_open = True

    def __init__(self, whole: WholeProgram, baseline: Module, export: Op, launch: Launch) -> None:
        super().__init__(baseline, whole.tolerance)
        self.export, self.path = export, _path_of(export)
        self.launch = launch._replace(bindings=_copies(launch.bindings))
        self.generated: Module = baseline
        """The last IR in which exports count their own workgroups. After it, the host does."""

    def run(self, module: Module, interceptor: Interceptor | None = None) -> list[Array]:
        export = _find(module, self.path)
        if not isinstance(export, hal.ExecutableExport):
            raise Undecided(f"it has no kernel @{self.path[-1]}")
        bindings = _copies(self.launch.bindings)
        with own_faults_reported(f"interpreting {export.reference}"), np.errstate(all="ignore"):
            grid = self._grid_of(export) if export.count.blocks else self.final_grid
            launch_kernel(_frame(interceptor), export, self.launch._replace(grid=grid, bindings=bindings))
        return self._as_tensors(bindings)

    @property
    def has_device(self) -> bool:
        """A program may be compiled for a processor, or a GPU, that this machine does not have."""
        device = device_of(self.launch.device)
        try:
            is_there = device.device_id != vulkan.DEVICE_ID or device.ordinal < len(vulkan.adapters())
        except Error:
            return False
        format_ = getattr(self.export.parent, "binary_format", "")
        return is_there and bool(device.answer("hal.executable.format", format_))

    def run_on_device(self, serialized: Module) -> list[Array]:
        binary, export = _find(serialized, self.path[:-1]), _find(self.generated, self.path)
        if not isinstance(binary, hal.ExecutableBinary) or not isinstance(export, hal.ExecutableExport):
            raise Undecided(f"it has no binary for @{self.path[-1]}")
        kernels, bindings = (
            device_of(self.launch.device).load(binary.data.array.tobytes()),
            self.launch.bindings,
        )
        constants, bindings = [int(each) for each in self.launch.constants], _copies(bindings)
        kernels.dispatch(export.ordinal or 0, self.final_grid, constants, bindings)
        return self._as_tensors(bindings)

    @cached_property
    def final_grid(self) -> tuple[int, ...]:
        export = _find(self.generated, self.path)
        if not isinstance(export, hal.ExecutableExport):
            raise Undecided(f"it has no kernel @{self.path[-1]}")
        return self._grid_of(export)

    def result_name(self, position: int) -> str:
        return f"binding {self._layout[position][0]}"

    def _grid_of(self, export: hal.ExecutableExport) -> tuple[int, ...]:
        return _padded(grid_of(_frame(None), export, self.launch.device, self.launch.workload))

    def _as_tensors(self, bindings: Sequence[Array]) -> list[Array]:
        return [as_tensor(bindings[binding], *view) for binding, *view in self._layout]

    @cached_property
    def _layout(self) -> list[tuple[Any, ...]]:
        """The binding, offset, shape and dtype of each view that the kernel takes of its bytes."""
        views: dict[tuple[Any, ...], None] = {}

        def note(op: hal.InterfaceBindingSubspan, frame: Frame, action: Action) -> Any:
            type_ = op.result.type
            shaped = type_.tensor if isinstance(type_, DispatchTensorType) else type_
            offset, shape = frame.integer(op.offset or 0), frame.shape(shaped.shape, op.dims)
            views[op.binding, offset, shape, shaped.element.dtype] = None
            return action(op, frame)

        def intercept(op: Op, action: Action) -> Action:
            is_view = isinstance(op, hal.InterfaceBindingSubspan)
            return (lambda op, frame: note(op, frame, action)) if is_view else action

        assert isinstance(self.export, hal.ExecutableExport)
        with np.errstate(all="ignore"):
            launch = self.launch._replace(bindings=_copies(self.launch.bindings))
            launch_kernel(_frame(intercept), self.export, launch)
        return list(views)


def record_dispatches(whole: WholeProgram, baseline: Module) -> list[Dispatch]:
    """Run the program, and keep the first launches of each kernel, in order."""
    recorded: list[Dispatch] = []
    launches: Counter[Op] = Counter()

    def intercept(op: Op, action: Action) -> Action:
        def run(export: Op, frame: Frame) -> Any:
            launches[export] += 1
            if launches[export] <= _RECORDS_PER_KERNEL:
                recorded.append(Dispatch(whole, baseline, export, frame[LAUNCH]))
            return action(export, frame)

        return run if isinstance(op, hal.ExecutableExport) else action

    whole.run(baseline, intercept)
    return recorded


def standing_in(dispatches: Iterable[Dispatch]) -> Interceptor:
    """Where one of these kernels is launched on the right grid, run its quick, untiled form instead."""
    known = {(each.path, each.final_grid): each for each in dispatches}

    def intercept(op: Op, action: Action) -> Action:
        def run(export: Op, frame: Frame) -> Any:
            launch = frame[LAUNCH]
            if dispatch := known.get((_path_of(export), _padded(launch.grid))):
                export, frame[LAUNCH] = dispatch.export, launch._replace(grid=dispatch.launch.grid)
            return action(export, frame)

        return run if isinstance(op, hal.ExecutableExport) else action

    return intercept


def _padded(grid: Sequence[Any]) -> tuple[int, ...]:
    return (*map(int, grid), 1, 1, 1)[:3]


def _path_of(export: Op) -> Path:
    return tuple(op.attributes["sym_name"] for op in reversed([*export.ancestors()][:-1]))


def _find(module: Op, path: Path) -> Op | None:
    found: Op | None = module
    for name in path:
        found = symbols_in(found).get(name) if found is not None and found.regions else None
    return found


def _frame(interceptor: Interceptor | None) -> Frame:
    """A kernel needs nothing of its module, and loading that would run the initializers."""
    return Frame(Interpreter(Module.assemble((), (), {}, [[Block()]]), interceptor))


def _copies(bindings: Sequence[Array]) -> list[Array]:
    return [each.copy() if each.flags.writeable else each for each in bindings]
