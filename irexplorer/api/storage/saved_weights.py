"""Weights in an archive: a row that describes each, and a member `weights/<row>` with its bytes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from irexplorer.api.storage import files
from irexplorer.weights import Bytes, Weight, dtype_named


def rows(weights: Sequence[Weight]) -> list[dict[str, Any]]:
    return [
        {
            "scope": each.scope,
            "key": each.key,
            "shape": each.shape,
            "dtype": each.dtype.name,
            "held": not each.is_missing,
        }
        for each in weights
    ]


def members(weights: Sequence[Weight]) -> dict[str, Callable[[], Bytes]]:
    """Each is read only as it is written, since reading may have to copy it."""
    return {f"weights/{row}": each.borrow for row, each in enumerate(weights) if not each.is_missing}


def read(archive: files.Archive, stored: Sequence[Mapping[str, Any]]) -> list[Weight]:
    """Those that the archive does not hold are missing."""
    weights = [Weight(row["scope"], row["key"], row["shape"], dtype_named(row["dtype"])) for row in stored]
    for number, (row, weight) in enumerate(zip(stored, weights, strict=True)):
        if row["held"]:
            data = archive.aligned(f"weights/{number}")
            if data.size != weight.nbytes:
                raise ValueError(f"the weight {weight.key!r} has the wrong size")
            weight.supply(data)
    return weights
