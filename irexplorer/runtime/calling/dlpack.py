"""Shares memory with PyTorch, JAX and any other library that speaks DLPack.

NumPy does the work, but has no bfloat16. Such a tensor crosses as uint16, and its type's code is changed in
the capsule, which belongs to us until its consumer takes it.
"""

from __future__ import annotations

import ctypes
import sys
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from irexplorer.errors import Error

HOST: Final = (1, 0)
"""DLPack's name for the CPU's memory."""

_HOST_KINDS: Final = (1, 3, 11)  # The other two are host memory that CUDA or ROCm has pinned.
_UNSIGNED, _BFLOAT = 1, 4
_TYPE_CODE_OFFSETS: Final = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def to_capsule(array: NDArray[Any], **options: Any) -> Any:
    """What `array.__dlpack__` gives, for bfloat16 too."""
    if array.dtype.name != "bfloat16":
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    _type_code(capsule).value = _BFLOAT
    return capsule


def is_tensor(value: object) -> bool:
    """JAX's arrays of keys do not speak DLPack, but their data does."""
    return hasattr(value, "__dlpack__") or isinstance(value, getattr(sys.modules.get("jax"), "Array", ()))


def from_tensor(tensor: Any, place: str) -> Any:
    """Another library's tensor as something that NumPy takes without a copy."""
    if (jax := sys.modules.get("jax")) and isinstance(tensor, jax.Array):
        if jax.dtypes.issubdtype(tensor.dtype, jax.dtypes.prng_key):
            tensor = jax.random.key_data(tensor)
        if any(device.platform != "cpu" for device in tensor.devices()):
            raise _elsewhere(place, next(iter(tensor.devices())), "jax.device_get(x)")
        return tensor  # Its buffer is read-only, which only the buffer protocol can say to every NumPy.
    if (torch := sys.modules.get("torch")) and isinstance(tensor, torch.Tensor):
        if not tensor.is_cpu:
            raise _elsewhere(place, tensor.device, "x.cpu()")
        tensor = tensor.detach().resolve_conj().resolve_neg()
    elif (device := tensor.__dlpack_device__())[0] not in _HOST_KINDS:
        raise _elsewhere(place, f"DLPack's device {tuple(map(int, device))}", "its library's own function")
    lender = _Lender(tensor)
    array = np.from_dlpack(lender)
    if lender.is_bfloat:
        import ml_dtypes

        return array.view(ml_dtypes.bfloat16)
    return array


class _Lender:
    """Offers a tensor to NumPy, and one of bfloat16 as uint16."""

    def __init__(self, tensor: Any) -> None:
        self._tensor, self.is_bfloat = tensor, False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._tensor.__dlpack__(**options)
        code = _type_code(capsule)
        if code.value == _BFLOAT:
            code.value, self.is_bfloat = _UNSIGNED, True
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return HOST


def _type_code(capsule: object) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _TYPE_CODE_OFFSETS[name])


def _elsewhere(place: str, device: object, move: str) -> Error:
    return Error(
        f"{place} is on {device}",
        cause="only tensors in the CPU's memory can be passed in",
        remedy=f"bring it there with {move}",
    )
