"""Load a compiled program, and call its functions from Python."""

from __future__ import annotations

import ctypes
import struct
import warnings
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from irexplorer import forks, weights
from irexplorer.errors import Error
from irexplorer.runtime import contexts, drivers, vulkan
from irexplorer.runtime.array import DeviceArray, borrow, element_type_code
from irexplorer.runtime.calling import quick_calls
from irexplorer.runtime.calling.lists import ListSignature
from irexplorer.runtime.calling.quick_calls import ANY_SIZE, DECLINED
from irexplorer.runtime.calling.signature import Signature, ValueType, as_array
from irexplorer.runtime.device import Device
from irexplorer.runtime.host import recording, vm
from irexplorer.runtime.host.buffers import Buffer
from irexplorer.runtime.host.context import Context, take_error
from irexplorer.runtime.host.imports import IMPORTS, SUPPORT
from irexplorer.runtime.host.objects import Bytes, Object, release
from irexplorer.runtime.linking.linker import Library
from irexplorer.runtime.native import WORD, Array, Struct, address_of, entry_of

S = TypeVar("S", bound=Struct)

_DTYPE, _HANDLE = "dtype", "handle"


@dataclass(frozen=True)
class WeightUse:
    """A piece of read-only data that is a weight, and so no part of the code."""

    position: int
    weight: weights.Weight
    is_kept: bool
    """Whether calls read it where it lies. If not, its memory is needed only while the program loads."""


@dataclass(frozen=True)
class ProgramImage:
    """A compiled program as plain data, which needs no compiler to load."""

    host_code: bytes
    """An object file of `vm.HostFunction`s."""
    exports: dict[str, Signature]
    """The public functions, by their symbols in `host_code`."""
    initializer: str | None
    """The symbol of the function to run at load."""
    rodata: Sequence[NDArray[Any]]
    """Constants, strings and executables, as dense arrays. Loading does not copy them."""
    global_is_reference: Sequence[bool]
    stateful: bool
    """Whether a call can change a global."""
    device_patterns: Sequence[str] = ()
    """The device ids that the program looks for. Only the drivers that have such devices are started."""
    device_globals: Sequence[int] = ()
    """The numbers of the globals that hold devices. The first is where `to_device` puts arrays."""
    deinitializer: str | None = None
    """The symbol of the function to run when the program is dropped, if it has anything to do then."""
    weights: Sequence[WeightUse] = ()
    """What loading puts in the places that `rodata` leaves empty."""


class LoadedModule:
    """A program with its executables loaded and its globals initialised.

    Everything is freed when the module, its functions and its results are no longer referenced.
    """

    def __init__(self, image: ProgramImage) -> None:
        weights.check_supplied(use.weight for use in image.weights)
        rodata, kept = list(image.rodata), []
        for use in image.weights:
            rodata[use.position] = use.weight.snapshot() if use.is_kept else use.weight.borrow()
            kept += [rodata[use.position]] * use.is_kept
        self._instance = instance = _Instance(image, rodata, kept)
        if image.initializer:
            instance.initialize(image.initializer)
        weights.set_aside(use.weight for use in image.weights if not use.is_kept)
        if image.deinitializer:
            instance.call_when_dropped(image.deinitializer)
        self.functions = {
            signature.name: Function(instance, symbol, signature, f"@{signature.name}")
            for symbol, signature in image.exports.items()
        }

    def to_device(self, value: object) -> DeviceArray:
        """A copy of `value` on the device, which calls can then take with no further work."""
        with contexts.borrowed() as context:
            return self._instance.copy_in(context, as_array(value, "the argument of to_device"))


class _Instance:
    """Owns the code, the globals and the devices of one loaded module."""

    def __init__(self, image: ProgramImage, data: Sequence[NDArray[Any]], snapshots: object) -> None:
        self.image = image
        self.lock = forks.Lock() if image.stateful else None
        self.records: list[ctypes.Array[ctypes.c_int64]] = []
        imports = {name: address_of(function) for name, function in {**IMPORTS, **SUPPORT}.items()}
        symbols = [*image.exports, *filter(None, [image.initializer, image.deinitializer])]
        self.library = Library(image.host_code, symbols, imports)
        self.last_calls: list[vm.Export] = []
        devices, self.shortage = drivers.create_devices(image.device_patterns, len(image.device_globals))
        self.host = self.device = devices[0]
        globals_ = self.words([0] * len(image.global_is_reference))
        # Each constant starts with a reference that nobody gives up, so none is ever destroyed.
        rodata = [self.record(Bytes, references=1, data=a.ctypes.data, size=a.nbytes) for a in data]
        self.state = self.record(
            vm.ModuleState,
            globals=globals_,
            rodata=self.words(rodata),
            device_count=len(devices),
            devices=self.words(devices),
        )
        kept = self.records, self.library, snapshots
        weakref.finalize(self, _unload, image, self.last_calls, globals_, devices, *kept).atexit = False

    def __reduce__(self) -> NoReturn:
        """A copy would hold addresses that mean nothing elsewhere, and would free them twice here."""
        raise Error(
            "a loaded program cannot be pickled or deep-copied",
            remedy="pass another process the path of program.save(path), for it to open with ix.load",
        )

    def initialize(self, symbol: str) -> None:
        """Run the program's initializer, which also chooses its devices."""
        try:
            Function(self, symbol, Signature("__init", (), ()), "loading the program")()
        except Error as error:
            if self.shortage and f"id `{vulkan.DEVICE_ID}`" in error.message:
                error.cause = ": ".join(filter(None, [self.shortage.message, self.shortage.cause]))
                error.remedy = self.shortage.remedy
            raise
        held = (Array[int](self.state.globals)[number] for number in self.image.device_globals)
        chosen = [Device(device) for device in held if device]
        self.device = next(iter(chosen), self.host)
        drivers.overlap_cpus(chosen)

    def call_when_dropped(self, symbol: str) -> None:
        """Have a function run just before the globals are released."""
        self.last_calls.append(self.record(vm.Export, module=self.state, function=self.library[symbol]))

    def words(self, values: Sequence[int]) -> Array[int]:
        self.records.append((ctypes.c_int64 * len(values))(*values))
        return Array(ctypes.addressof(self.records[-1]))

    def record(self, struct_type: type[S], **fields: int) -> S:
        return struct_type(self.words([fields.get(name, 0) for name in struct_type.layout]))

    def copy_in(self, context: Context, array: NDArray[Any]) -> DeviceArray:
        source = borrow(context, self.host, array)
        if handle := vm.copy_to_device(context, Buffer(source.handle), self.device):
            return DeviceArray(handle, array.shape, array.dtype)
        raise take_error(context, "copying an array to the device")


def _unload(
    image: ProgramImage,
    last_calls: Sequence[vm.Export],
    globals_: Array[int],
    devices: Sequence[Device],
    *still_needed: object,
) -> None:
    failures = [failure for export in last_calls if (failure := _failure_of(export))]
    for index, is_reference in enumerate(image.global_is_reference):
        if is_reference:
            release(Object(globals_[index]))
    for device in devices:
        vm.trim(device)
        release(device)
    for failure in failures:  # Nobody is left to catch it.
        warnings.warn(str(failure), stacklevel=1)


def _failure_of(export: vm.Export) -> BaseException | None:
    with contexts.borrowed() as context:
        failed = entry_of(vm.invoke)(context, export, 0, 0)
        return take_error(context, "unloading the program") if failed else None


class Function:
    """A public function of a loaded module. Any number of threads may call it."""

    def __init__(self, instance: _Instance, symbol: str, signature: Signature, activity: str) -> None:
        self.signature = signature
        self._instance = instance
        self._activity = activity
        self._invoke = entry_of(vm.invoke)
        self._pack = struct.Struct(f"{len(signature.parameters)}Q").pack
        self._words = ctypes.c_int64 * (len(signature.results) + len(signature.parameters))
        self._export = instance.record(
            vm.Export,
            module=instance.state,
            function=instance.library[symbol],
            argument_count=len(signature.parameters),
            argument_is_view=instance.words([each.shape is not None for each in signature.parameters]),
            result_count=len(signature.results),
            is_view=instance.words([result.shape is not None for result in signature.results]),
        )
        self._call_quickly = entry_of(quick_calls.call)
        takes_arrays = all(each.shape is not None for each in signature.parameters)
        self._plan = _plan(instance, self._export, signature) if takes_arrays and not instance.lock else None

    def __repr__(self) -> str:
        return f"<function {self.signature}>"

    def __call__(self, /, *arguments: object, **keywords: object) -> Any:
        """Run the function to its end. One result comes back bare, several as a tuple."""
        signature = self.signature
        if keywords:
            signature.refuse_keywords(keywords)
        if type(signature) is ListSignature:
            arguments = tuple(signature.spread(arguments))
        if len(arguments) != len(signature.parameters):
            signature.check_count(arguments)
        words, plan = self._words(), self._plan
        context = contexts.take()
        try:
            status = self._call_quickly(context, plan, id(arguments), words) if plan else DECLINED
            if status == DECLINED:
                status = self._convert_and_call(context, arguments, words)
            if status:
                raise take_error(context, self._activity)
        finally:
            contexts.idle.append(context)
        if len(signature.results) == 1:
            return _result(words[0], signature.results[0])
        return tuple(map(_result, words, signature.results)) or None

    def record(self, arguments: Sequence[object], site_count: int) -> recording.Recording:
        """Make one call with its commands timed. No other thread may call the function meanwhile."""
        with recording.new_log(site_count) as log:
            self._export.log = log
            try:
                self(*arguments)
            finally:
                self._export.log = recording.Log(0)
            return recording.read(log)

    def _convert_and_call(self, context: Context, given: Sequence[object], results: object) -> int:
        borrowed: list[object] = []
        arguments = self._pack(*[self._word(context, at, each, borrowed) for at, each in enumerate(given)])
        if lock := self._instance.lock:  # calls that change globals take turns
            lock.check_not_abandoned()
            with lock:
                return self._invoke(context, self._export, arguments, results)
        return self._invoke(context, self._export, arguments, results)

    def _word(self, context: Context, position: int, argument: object, borrowed: list[object]) -> int:
        """The word that passes an argument. `borrowed` gains whatever must outlive the call."""
        wanted = self.signature.parameters[position]
        if wanted.shape is None:
            return int.from_bytes(self.signature.convert(position, argument).tobytes(), "little")
        if (
            isinstance(argument, DeviceArray)
            and argument.dtype == wanted.dtype
            and wanted.admits(argument.shape)
        ):
            return argument.handle
        array = self.signature.convert(position, argument)
        instance = self._instance
        # A global might keep the argument for longer than the caller keeps its memory.
        placed = instance.copy_in(context, array) if instance.lock else borrow(context, instance.host, array)
        borrowed += array, placed
        return placed.handle


def _plan(instance: _Instance, export: vm.Export, signature: Signature) -> quick_calls.Plan:
    """It holds the addresses of Python objects, which the signature and this module keep alive."""
    parameters = [
        instance.record(
            quick_calls.Parameter,
            dtype=id(each.dtype),
            element_type=element_type_code(each.dtype),
            alignment=each.dtype.alignment,
            rank=len(each.shape or ()),
            shape=instance.words([ANY_SIZE if size is None else size for size in each.shape or ()]),
        )
        for each in signature.parameters
    ]
    return instance.record(
        quick_calls.Plan,
        export=export,
        parameters=instance.words(parameters),
        host=instance.host,
        numpy_array_type=id(np.ndarray),
        device_array_type=id(DeviceArray),
        dtype_name=id(_DTYPE),
        handle_name=id(_HANDLE),
    )


def _result(word: int, declared: ValueType) -> Any:
    shape: Any = declared.shape
    if shape is None:
        return np.frombuffer(word.to_bytes(WORD, "little", signed=True), declared.dtype, 1)[0]
    if None in shape:
        actual = Array[int](Buffer(word).shape)
        shape = tuple(actual[axis] for axis in range(len(shape)))
    return DeviceArray(word, shape, declared.dtype)
