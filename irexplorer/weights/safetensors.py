"""The safetensors format: the length of a header, that header as JSON, and then each array's bytes.

The format's own library would bring a compiled dependency, and has no bfloat16 for NumPy.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Final

import numpy as np
from numpy.typing import NDArray

from irexplorer.weights import Weight, check_supplied, dtype_named

SUFFIX: Final = ".safetensors"
_LENGTH_BYTES: Final = 8
_DTYPES: Final = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_CODES: Final = {name: code for code, name in _DTYPES.items()}


class Reader(Mapping[str, NDArray[Any]]):
    """Reads an array when it is asked for. A file that is not sound raises some built-in exception."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:
            self._size = os.fstat(file.fileno()).st_size
            self._start = _LENGTH_BYTES + int.from_bytes(file.read(_LENGTH_BYTES), "little")
            if self._start > self._size:
                raise ValueError("it does not start with a safetensors header")
            self._header = dict(json.loads(file.read(self._start - _LENGTH_BYTES)))
        self._header.pop("__metadata__", None)

    def __getitem__(self, key: str) -> NDArray[Any]:
        entry = self._header[key]
        start, end = (self._start + offset for offset in entry["data_offsets"])
        if not self._start <= start <= end <= self._size:
            raise ValueError(f"{key!r} is not within the file, which may have been cut short")
        if entry["dtype"] not in _DTYPES:
            raise ValueError(f"{key!r} has the unsupported dtype {entry['dtype']}")
        with self._path.open("rb") as file:
            file.seek(start)
            data = file.read(end - start)
        return np.frombuffer(data, dtype_named(_DTYPES[entry["dtype"]])).reshape(entry["shape"])

    def __iter__(self) -> Iterator[str]:
        return iter(self._header)

    def __len__(self) -> int:
        return len(self._header)


def write(file: BinaryIO, weights: Sequence[Weight]) -> None:
    """Each goes by its key; or by `scope::key`, if there are several scopes."""
    check_supplied(weights)
    is_mixed = len({each.scope for each in weights}) > 1
    weights = sorted(weights, key=lambda each: -each.dtype.itemsize)  # which aligns them without gaps
    header, end = {}, 0
    for each in weights:
        entry = {
            "dtype": _CODES[each.dtype.name],
            "shape": each.shape,
            "data_offsets": [end, end + each.nbytes],
        }
        header["::".join(each.name) if is_mixed else each.key] = entry
        end += each.nbytes
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
    for each in weights:
        file.write(each.borrow().data)
