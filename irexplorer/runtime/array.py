"""Tensors that live on a device: what programs return, and what `to_device` makes."""

from __future__ import annotations

import functools
import operator
import struct
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from irexplorer.runtime import contexts
from irexplorer.runtime.calling import dlpack
from irexplorer.runtime.device import HOST_MEMORY, Device, Storage
from irexplorer.runtime.host import buffers, objects, vm
from irexplorer.runtime.host.buffers import Buffer
from irexplorer.runtime.host.context import Context, take_error
from irexplorer.runtime.native import entry_of


def _like_numpy(operation: Callable[..., Any]) -> Any:
    return lambda self, *arguments: operation(self.to_numpy(), *arguments)


class DeviceArray(NDArrayOperatorsMixin):
    """An array on a device. It prints and computes like a NumPy array, and programs take it as it is.

    On the CPU, `np.asarray` shares its memory, which is freed when both are gone. On a GPU it gives a
    read-only copy, and assigning to this array's elements writes to the device.
    """

    __slots__ = ("__weakref__", "_copy", "dtype", "handle", "shape")

    def __init__(self, handle: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        """Take over a reference to the buffer view at `handle`."""
        self.handle = handle
        self.shape = shape
        """The length of each axis."""
        self.dtype = dtype
        """The NumPy type of its elements."""

    def __del__(self, release: Any = objects.release) -> None:  # bound early, to work while Python exits
        release.entry(self.handle)

    def to_numpy(self) -> NDArray[Any]:
        """The same elements, as a NumPy array."""
        if is_on_host(self):
            return np.asarray(_Memory(self)).view(self.dtype).reshape(self.shape)
        if not hasattr(self, "_copy"):
            self._synchronize(vm.read_view, np.empty(self.shape, self.dtype), "from")
        return self._copy.view()

    def _synchronize(self, move: Callable[..., int], copy: NDArray[Any], direction: str) -> None:
        """Make the device's elements and `copy` equal, and keep it for later reads."""
        with contexts.borrowed() as context:
            if move(context, self.handle, copy.ctypes.data):
                raise take_error(context, f"copying an array {direction} the device")
        copy.flags.writeable = False  # A write to it would never reach the device.
        self._copy: NDArray[Any] = copy

    @contextmanager
    def _edited(self) -> Iterator[NDArray[Any]]:
        """The elements as a NumPy array whose changes are this array's when the block ends."""
        if is_on_host(self):
            yield self.to_numpy()
        else:
            elements = self.to_numpy().copy()
            yield elements
            self._synchronize(vm.write_view, elements.copy(), "to")

    def __setitem__(self, key: Any, value: Any) -> None:
        with self._edited() as elements:
            elements[key] = value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.to_numpy(), dtype=dtype, copy=copy)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        with ExitStack() as edits:

            def writable(value: Any) -> Any:
                return edits.enter_context(value._edited()) if isinstance(value, DeviceArray) else value

            outputs = options.get("out", ())
            options = {name: _unwrap(option) for name, option in options.items()}
            if outputs:
                options["out"] = tuple(map(writable, outputs))
            if method == "at":
                inputs = writable(inputs[0]), *inputs[1:]
            result = getattr(ufunc, method)(*_unwrap(inputs), **options)
        # So that `y += 1` leaves `y` on its device.
        return outputs[0] if len(outputs) == 1 and isinstance(outputs[0], DeviceArray) else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in self.__slots__:
            raise AttributeError(name)
        return getattr(self.to_numpy(), name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *(name for name in dir(np.ndarray) if not name.startswith("_"))})

    def __iter__(self) -> Iterator[Any]:
        return iter(self.to_numpy())

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Copy and pickle as a NumPy array, since the handle means nothing elsewhere."""
        return np.array, (self.to_numpy(),)

    def __dlpack__(self, **options: Any) -> Any:
        """Share the memory with another library. From a GPU, it gets a copy of its own."""
        if is_on_host(self):
            return dlpack.to_capsule(self.to_numpy(), **options)
        if options.get("copy") is False:
            raise BufferError("an array on a GPU can reach another library only as a copy")
        return dlpack.to_capsule(self.to_numpy().copy(), **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.HOST

    __getitem__ = _like_numpy(operator.getitem)
    __contains__ = _like_numpy(operator.contains)
    __index__ = _like_numpy(operator.index)
    __format__ = _like_numpy(format)
    __repr__ = _like_numpy(repr)
    __str__ = _like_numpy(str)
    __len__ = _like_numpy(len)
    __bool__ = _like_numpy(bool)
    __int__ = _like_numpy(int)
    __float__ = _like_numpy(float)
    __complex__ = _like_numpy(complex)


def is_on_host(array: DeviceArray) -> bool:
    """Whether an array lies in the CPU's memory."""
    return Device(Storage(Buffer(array.handle).storage).device).memory == HOST_MEMORY


def _unwrap(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_unwrap, value))
    return value.to_numpy() if isinstance(value, DeviceArray) else value


class _Memory:
    """Shows NumPy the bytes of a device array, and keeps it alive for as long as NumPy needs them."""

    def __init__(self, owner: DeviceArray) -> None:
        view = Buffer(owner.handle)
        self.owner = owner
        address = Storage(view.storage).data + view.offset
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (view.length,),
            "data": (address, False),
        }


def borrow(context: Context, device: Device, array: NDArray[Any]) -> DeviceArray:
    """Present a dense array to a device without copying it. The caller keeps `array` alive."""
    shape = struct.pack(f"{array.ndim}q", *array.shape)
    layout = array.nbytes, element_type_code(array.dtype), array.ndim, shape
    handle = entry_of(buffers.borrow_view)(context, device, array.ctypes.data, *layout)
    return DeviceArray(handle, array.shape, array.dtype)


@functools.cache
def element_type_code(dtype: np.dtype[Any]) -> int:
    """IREE's number for an element type: its kind in the top byte and its bits in the lowest.

    Integers count as signless, as they are inside a program.
    """
    kinds = {"bool": 0x13, "int": 0x10, "bfloat": 0x22, "float": 0x21, "complex": 0x23}
    return next(code for name, code in kinds.items() if name in dtype.name) << 24 | 8 * dtype.itemsize
