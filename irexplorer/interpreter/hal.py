"""Meanings of the `hal` ops. A kernel is interpreted until it is a binary; from then on, the binary runs."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from irexplorer.dialects import gpu, hal
from irexplorer.dialects.hal.executables import KernelHolder
from irexplorer.dialects.iree_tensor_ext import DispatchTensorType
from irexplorer.errors import Error
from irexplorer.interpreter import switches  # noqa: F401  It has the other meanings.
from irexplorer.interpreter.devices import Device, device_of, offered_to
from irexplorer.interpreter.frame import Frame
from irexplorer.interpreter.hal_runtime import (
    CHECKED_IMPORTS,
    IMPORTS,
    Executable,
    Site,
    as_bytes,
    as_tensor,
    with_constants,
)
from irexplorer.interpreter.machine import WORKGROUP_COUNT, WORKGROUP_ID
from irexplorer.interpreter.meanings import Meaning, meaning
from irexplorer.interpreter.strided import Array, MemRef
from irexplorer.ir import Diagnostic, MemRefType, Op, ScalarType, Value, symbols_in
from irexplorer.ir.types import is_complex
from irexplorer.runtime.array import element_type_code
from irexplorer.runtime.device import UNKNOWN_KEY

VariantT = TypeVar("VariantT", bound=Op)

CONSTANTS = "the constants of the dispatch"
BINDINGS = "the bindings of the dispatch"
LAUNCH = "the launch that an export is to run"


class Launch(NamedTuple):
    """What a kernel is run on. Once the host counts the workgroups itself, it has no device or workload."""

    grid: Sequence[Any]
    constants: Sequence[Any]
    bindings: Sequence[Array]
    device: object = None
    workload: Sequence[Any] = ()


def run_export(
    frame: Frame,
    export: hal.ExecutableExport,
    device: object,
    workload: Sequence[Any],
    constants: Sequence[Any],
    bindings: Sequence[Array],
) -> None:
    """Dispatch a kernel on a workload. Each binding is an array of bytes."""
    assert export.parent is not None
    grid = grid_of(frame, export, device, workload)
    constants = [*constants, *_constants_of(frame, device, export.parent)]
    launch_kernel(frame, export, Launch(grid, constants, bindings, device, workload))


def grid_of(
    frame: Frame, export: hal.ExecutableExport, device: object, workload: Sequence[Any]
) -> Sequence[Any]:
    return Frame(frame.interpreter).run(export.count, device, *workload) if export.count.blocks else workload


def launch_kernel(frame: Frame, export: hal.ExecutableExport, launch: Launch) -> None:
    """An interceptor sees this as the export's meaning, with the launch in `frame[LAUNCH]`."""
    inner = Frame(frame.interpreter)
    inner[LAUNCH] = launch
    _, launching = frame.interpreter.intercepted(export, Meaning(_run_kernel, batched=False))
    launching.function(export, inner)


def export_for(site: Op, frame: Frame, device: object, export: hal.ExecutableExport) -> hal.ExecutableExport:
    """The export of the same name in the variant that the device would load."""
    executable = export.enclosing(hal.Executable)
    if executable is None:
        return export
    variant = _variant_for(frame, device, executable.variants)
    if variant is None:
        raise site.error(f"the device meets the condition of no variant of {executable.reference}")
    found = symbols_in(variant).get(export.sym_name)
    return found if isinstance(found, hal.ExecutableExport) else export


def _constants_of(frame: Frame, device: object, variant: Op) -> list[Any]:
    """What the variant's constant blocks give. Until there are caches, they run at each use."""
    blocks = hal.ExecutableConstantBlock.all_of(variant)
    return [value for each in blocks for value in frame.call(each, *[device] * len(each.body.arguments))]


def call_import(op: Op, frame: Frame, name: str, arguments: Sequence[Any]) -> Any:
    """Run one of the runtime's functions, and report its failure at `op`."""
    if name.startswith("hal.devices."):
        arguments = [frame.interpreter.prepared(frame.interpreter.module, offered_to), *arguments]
    elif name in CHECKED_IMPORTS:
        arguments = [Site(op, frame.interpreter.timeline), *arguments]
    try:
        return IMPORTS[name](*arguments)
    except Diagnostic:
        raise
    except Error as error:
        raise op.error(error.message, cause=error.cause, remedy=error.remedy) from None


def _run_kernel(export: hal.ExecutableExport, frame: Frame) -> None:
    grid, constants, bindings, *_ = frame[LAUNCH]
    if export.function is None:
        raise export.error(f"there is no function for the kernel {export.reference}")
    # Until threads are handed out, a workgroup is one program.
    threads = export.thread_count if frame.interpreter.prepared(export.function, _is_one_thread) else None
    context: dict[Hashable, Any] = {CONSTANTS: constants, BINDINGS: bindings}
    frame.interpreter.run_workgroups(export.function, grid, context=context, threads=threads)


def _is_one_thread(kernel: Op) -> bool:
    return any(isinstance(op, gpu.Coordinate | gpu.Reduce) for op in kernel.walk())


@meaning
def import_tensor(op: hal.TensorImport, frame: Frame) -> Array:
    array, type_ = np.asarray(frame[op.source]), op.result.type
    is_pairs = array.dtype.kind == "c" and not is_complex(type_)
    return (array[..., None] if is_pairs else array).view(type_.element.dtype)


@meaning
def export_tensor(op: hal.TensorExport, frame: Frame) -> Array:
    return np.asarray(frame[op.source])


@meaning
def call_runtime(op: hal.RuntimeCall, frame: Frame) -> Any:
    return call_import(op, frame, op.name, [_passed(argument, frame) for argument in op.arguments()])


def _passed(argument: Any, frame: Frame) -> Any:
    if isinstance(argument, Value):
        return frame[argument]
    if isinstance(argument, ScalarType):
        return element_type_code(argument.dtype)
    return frame.all(argument) if isinstance(argument, tuple) else argument


@meaning
def load_scalar(op: hal.BufferLoad, frame: Frame) -> Any:
    return as_tensor(as_bytes(call_runtime(op, frame)), 0, (), op.result.type.dtype)


@meaning
def query(op: hal.DeviceQuery, frame: Frame) -> list[Any]:
    word = call_import(op, frame, "hal.device.query.i64", [frame[op.device], op.category, op.key])
    known = word != UNKNOWN_KEY
    return [known, np.array(word if known else op.default).astype(op.value.type.dtype)]


@meaning
def ordinal(op: hal.ExportOrdinal, frame: Frame) -> np.int64:
    return np.int64(frame.interpreter.symbol(op, op.target).ordinal)


@meaning
def look_up(op: hal.ExecutableLookup, frame: Frame) -> Executable | None:
    executable = frame.interpreter.symbol(op, op.executable)
    variants = [executable] if isinstance(executable, hal.ExecutableSource) else executable.variants
    if not variants:
        raise op.error(f"{op.executable} has no variants")
    device = frame[op.device]
    chosen = _variant_for(frame, device, variants)
    if chosen is None and op.optional:
        return None
    if chosen is None:
        raise op.error(f"the device meets the condition of no variant of {op.executable}")
    return with_constants(_loaded(op, frame, device_of(device), chosen), _constants_of(frame, device, chosen))


def _variant_for(frame: Frame, device: object, variants: Sequence[VariantT]) -> VariantT | None:
    """Where no variant is for this machine, any will do, since kernels in IR run anywhere."""
    met = [each for each in variants if _meets_condition(frame, device, each)]
    formats = {each: getattr(each, "binary_format", "") for each in met}
    native = (each for each in met if device_of(device).answer("hal.executable.format", formats[each]))
    return next(native, met[0] if met else None)


def _meets_condition(frame: Frame, device: object, variant: Op) -> bool:
    condition = hal.ExecutableCondition.of(variant)
    return condition is None or bool(frame.call(condition, device)[0])


@meaning
def create(op: hal.ExecutableCreate, frame: Frame) -> Executable:
    loaded = _loaded(op, frame, device_of(frame[op.device]), frame.interpreter.symbol(op, op.target))
    return with_constants(loaded, frame.all(op.constants))


def _loaded(op: Op, frame: Frame, device: Device, variant: KernelHolder | hal.ExecutableBinary) -> Executable:
    if isinstance(variant, hal.ExecutableBinary):
        native: Executable = call_import(op, frame, "hal.executable.create", [device, variant.data.array])
        return native
    exports = {
        number if each.ordinal is None else each.ordinal: each for number, each in enumerate(variant.exports)
    }
    empty = Frame(frame.interpreter)

    def dispatch(
        ordinal: int, grid: Sequence[int], constants: Sequence[int], bindings: Sequence[Array]
    ) -> None:
        if ordinal not in exports:
            raise variant.error(f"{variant.reference} has no export with the ordinal {ordinal}")
        launch_kernel(empty, exports[ordinal], Launch(grid, constants, bindings))

    return dispatch


@meaning
def constant(op: hal.InterfaceConstantLoad, frame: Frame) -> np.int32:
    return np.int32(frame[CONSTANTS][op.ordinal])


@meaning
def executable_constant(op: hal.ExecutableConstantLoad, frame: Frame) -> np.int32:
    variant = op.enclosing(KernelHolder)
    assert variant is not None
    keys = hal.ExecutableConstantBlock.keys_of(variant)
    position = op.position_in(keys)
    if len(frame[CONSTANTS]) < len(keys):
        raise op.error(f"{variant.reference} was loaded without its constants")
    return np.int32(frame[CONSTANTS][position - len(keys)])


@meaning
def binding(op: hal.InterfaceBindingSubspan, frame: Frame) -> Any:
    type_ = op.result.type
    shaped = type_.tensor if isinstance(type_, DispatchTensorType) else type_
    offset, shape = frame.integer(op.offset or 0), frame.shape(shaped.shape, op.dims)
    try:
        array = as_tensor(frame[BINDINGS][op.binding], offset, shape, shaped.element.dtype)
    except Error as error:
        raise op.error(
            f"binding {op.binding} is too small for the shape {shape}", cause=error.message
        ) from None
    return MemRef.of(array) if isinstance(type_, MemRefType) else array


@meaning
def binding_length(op: hal.InterfaceBindingLength, frame: Frame) -> Any:
    return np.int64(frame[BINDINGS][op.binding].nbytes)


@meaning
def workgroup_id(op: hal.InterfaceWorkgroupId, frame: Frame) -> Any:
    return frame[WORKGROUP_ID[op.dimension]]


@meaning
def workgroup_count(op: hal.InterfaceWorkgroupCount, frame: Frame) -> Any:
    return frame[WORKGROUP_COUNT[op.dimension]]


@meaning
def workgroup_size(op: hal.InterfaceWorkgroupSize, frame: Frame) -> np.int64:
    return np.int64(1)
