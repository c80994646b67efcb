"""Reads a model from its file, and its tensors from wherever they are stored.

External data is read, not mapped: an exporter cuts the file off when it writes the model again, and touching
a mapping after that would kill the process. A model may come from a stranger, so the names of those files
must not lead out of its folder.
"""

from __future__ import annotations

import math
import os
import sys
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from irexplorer.errors import Error

Array = NDArray[Any]

ELEMENT_TYPES = (
    *("BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE", "COMPLEX64", "COMPLEX128"),
    *(f"{sign}INT{width}" for sign in ("", "U") for width in (8, 16, 32, 64)),
)
_DTYPES: dict[int, np.dtype[Any]] = {
    code: onnx.helper.tensor_dtype_to_np_dtype(code)
    for code in map(onnx.TensorProto.DataType.Value, ELEMENT_TYPES)
}
_CODES = {dtype: code for code, dtype in _DTYPES.items()}
_LFS_POINTER = b"version https://git-lfs"


def dtype_of(code: int) -> np.dtype[Any]:
    """The dtype of one of ONNX's element types."""
    if code not in _DTYPES:
        raise Error(
            f"the element type {type_name(code)} is not supported",
            remedy="use booleans, integers of 8 to 64 bits, or floats of 16 to 64 bits",
        )
    return _DTYPES[code]


def code_of(dtype: np.dtype[Any]) -> int:
    return _CODES[dtype]


def type_name(code: int) -> str:
    names = onnx.TensorProto.DataType
    return names.Name(code).lower() if code in names.values() else f"number {code}"


def read_model(path: Path) -> onnx.ModelProto:
    """The model, with its external data left where it is."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise Error(f"cannot read {path}", cause=error.strerror) from None
    _refuse_pointer(path, data)
    try:
        model = onnx.ModelProto.FromString(data)
        _check_text(model)
    except (DecodeError, UnicodeDecodeError):
        raise Error(
            f"{path} is not an ONNX model",
            cause=f"its {len(data):,} bytes are damaged, cut short or in another format",
            remedy="download or export it again",
        ) from None
    return model


def _check_text(message: Any) -> None:
    """Where a name is not UTF-8, protobuf gives bytes in place of a string."""
    for field in message.DESCRIPTOR.fields:  # Not `ListFields`, which would copy every weight.
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE):
            value = getattr(message, field.name)
            if hasattr(value, "DESCRIPTOR") and not message.HasField(field.name):
                continue
            for each in value if hasattr(value, "extend") else [value]:
                if isinstance(each, bytes):
                    raise DecodeError
                if not isinstance(each, str):
                    _check_text(each)


def _refuse_pointer(path: Path, start: bytes) -> None:
    if start.startswith(_LFS_POINTER):
        raise Error(
            f"{path} is a Git LFS pointer, not the file that it stands for",
            remedy="run `git lfs pull` in its repository",
        )


class Tensors:
    """Reads the tensors of the model that lies at `path`, or of one that has no file."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._read: dict[tuple[str, int, int], Array] = {}  # Tied weights share their bytes.

    def read(self, tensor: onnx.TensorProto | onnx.SparseTensorProto) -> Array:
        if isinstance(tensor, onnx.SparseTensorProto):
            return self._dense(tensor)
        dtype, shape = dtype_of(tensor.data_type), tuple(tensor.dims)
        if min(shape, default=0) < 0:
            raise _damaged(tensor.name, f"its shape is {list(shape)}")
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            return self._external(tensor, math.prod(shape) * dtype.itemsize).view(dtype).reshape(shape)
        try:
            if (data := tensor.raw_data) and sys.byteorder == "little":
                return np.frombuffer(data, dtype).reshape(shape)
            return np.asarray(onnx.numpy_helper.to_array(tensor))
        except ValueError:
            raise _damaged(tensor.name, f"its data does not fill the shape {list(shape)}") from None

    def _dense(self, tensor: onnx.SparseTensorProto) -> Array:
        values, places = self.read(tensor.values), self.read(tensor.indices)
        try:
            dense = np.zeros(tuple(tensor.dims), values.dtype)
            dense.flat[places if places.ndim == 1 else np.ravel_multi_index(places.T, dense.shape)] = values
        except (IndexError, TypeError, ValueError) as error:
            raise _damaged(tensor.values.name, str(error)) from None
        return dense

    def _external(self, tensor: onnx.TensorProto, length: int) -> Array:
        entries = {entry.key: entry.value for entry in tensor.external_data}
        name, offset = entries.get("location", ""), entries.get("offset", "0")
        if not offset.isdecimal() or entries.get("length", str(length)) != str(length):
            raise _damaged(tensor.name, f"it needs {length:,} bytes, and its external data is {entries}")
        key = name, int(offset), length
        if key not in self._read:
            self._read[key] = _bytes_of(self._file(name), int(offset), length, tensor.name)
        return self._read[key]

    def _file(self, name: str) -> Path:
        if self._path is None:
            raise Error(
                f"the external data '{name}' cannot be found from a ModelProto",
                remedy="pass the path of the .onnx file, or load the data with onnx.load",
            )
        # Windows' rules are the stricter: they know drives, and both kinds of slash.
        spelled, file = PureWindowsPath(name), self._path.parent / name
        if spelled.anchor or ".." in spelled.parts or "\0" in name or not _is_beside(self._path, file):
            raise Error(
                f"the external data '{name}' lies outside the model's folder",
                cause="a model could otherwise read any file of yours",
                remedy="put the data beside the model, under a relative name",
            )
        if not file.is_file():
            raise Error(f"the external data '{name}' is missing", remedy=f"put that file in {file.parent}")
        return file


def _is_beside(model: Path, file: Path) -> bool:
    """In Hugging Face's cache both are links into one folder, so a model's real folder counts as well."""
    return any(map(file.resolve().is_relative_to, (model.parent.resolve(), model.resolve().parent)))


def _bytes_of(file: Path, offset: int, length: int, tensor: str) -> Array:
    try:
        with file.open("rb") as stream:
            _refuse_pointer(file, stream.read(len(_LFS_POINTER)))
            size = stream.seek(0, os.SEEK_END)
            stream.seek(min(offset, size))
            data = np.fromfile(stream, np.uint8, length if offset + length <= size else 0)
    except OSError as error:
        raise Error(f"cannot read {file}", cause=error.strerror) from None
    if len(data) < length:
        raise Error(
            f"the external data '{file.name}' is too short",
            cause=f"it has {size:,} bytes, and '{tensor}' ends at byte {offset + length:,}",
            remedy="download or export it again",
        )
    data.flags.writeable = False
    return data


def _damaged(name: str, cause: str) -> Error:
    return Error(f"the tensor '{name}' is damaged", cause=cause, remedy="download or export the model again")
