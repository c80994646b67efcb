"""Compiled programs as files. docs/files.md gives the format.

A file holds machine code that calls the runtime's imports and reads a few of its structs. It opens in later
releases because that interface only grows: `tests/api/runtime_abi_1.json` lists what may never change.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

import numpy as np

from irexplorer.api.options import Options
from irexplorer.api.storage import files, saved_weights
from irexplorer.errors import Error
from irexplorer.runtime import ProgramImage, Signature, ValueType, drivers, vulkan
from irexplorer.runtime.calling.convention import Convention
from irexplorer.runtime.calling.lists import ListSignature
from irexplorer.runtime.cpu import describe_cpu
from irexplorer.runtime.cpu.executable import check_object
from irexplorer.runtime.host.imports import IMPORTS, SUPPORT
from irexplorer.runtime.module import WeightUse
from irexplorer.weights import dtype_named

PROGRAM_VERSION: Final = 2
"""Users keep these files. Raise this when an older release would misread one, and go on reading the old.

Version 2 adds weights and nested calls. A program that has neither is written as version 1.
"""

_SPIRV_MAGIC: Final = b"\x03\x02\x23\x07"


@dataclass(frozen=True)
class Compiled:
    """A program that has not been loaded, with what it takes to tell whether it could be."""

    image: ProgramImage
    options: Options
    platform: str
    """The kind of object file that the host code is, such as `embedded-elf-x86_64`."""
    executables: Sequence[int]
    """The positions in `image.rodata` of the kernels' binaries."""


def program_path(path: object) -> Path:
    """The place to save a program, checked before the work of making one."""
    return files.output_path(path, "a program", [files.PROGRAM_SUFFIX])


def write(compiled: Compiled, path: Path, notes: Mapping[str, Any] | None = None, mode: int = 0o666) -> None:
    """Constants go to the file from where they lie. `notes` are further keys for the manifest."""
    image = compiled.image
    weights = list(dict.fromkeys(use.weight for use in image.weights))
    contents = [array.reshape(-1).view(np.uint8).data for array in image.rodata]
    digests = [hashlib.sha256(data).hexdigest() for data in contents]
    manifest = {
        "format": files.PROGRAM_FORMAT,
        "version": PROGRAM_VERSION
        if weights or any(each.convention for each in image.exports.values())
        else 1,
        "options": compiled.options.as_json(),
        "platform": compiled.platform,
        # An object file ends each symbol's name with a zero byte.
        "imports": [name for name in [*IMPORTS, *SUPPORT] if f"{name}\0".encode() in image.host_code],
        **(notes or {}),
    }
    document: dict[str, Any] = {
        "exports": {symbol: _stored_signature(each) for symbol, each in image.exports.items()},
        "initializer": image.initializer,
        "deinitializer": image.deinitializer,
        "rodata": digests,
        "executables": list(compiled.executables),
        "global_is_reference": list(image.global_is_reference),
        "stateful": image.stateful,
        "device_patterns": list(image.device_patterns),
        "device_globals": list(image.device_globals),
    }
    if weights:
        document["weights"] = saved_weights.rows(weights)
        document["weight_uses"] = [
            [use.position, weights.index(use.weight), use.is_kept] for use in image.weights
        ]
    manifest["seal"] = _seal(document, image.host_code)
    blobs = {f"constants/{digest}": data for digest, data in zip(digests, contents, strict=True)}
    blobs["host.o"] = memoryview(image.host_code)
    held = saved_weights.members(weights)
    files.write_archive(path, manifest, {"program.json": document}, {**blobs, **held}, mode)


def read(archive: files.Archive) -> Compiled:
    """Every byte is checked against its checksum here, so nothing of a damaged file is linked or run."""
    archive.check_version(PROGRAM_VERSION)
    manifest = archive.manifest
    if unknown := set(manifest["imports"]) - {*IMPORTS, *SUPPORT}:
        raise files.too_new(archive.path, f"it calls {', '.join(sorted(unknown))}, which this release lacks")
    document = archive.document("program.json")
    host_code = archive.members.read("host.o")
    if "seal" in manifest and manifest["seal"] != _seal(document, host_code):
        raise ValueError("its description or its code was changed after it was saved")
    constants = {digest: archive.aligned(f"constants/{digest}") for digest in set(document["rodata"])}
    weights = saved_weights.read(archive, document.get("weights", ()))
    image = ProgramImage(
        host_code=host_code,
        exports={symbol: _signature(each) for symbol, each in document["exports"].items()},
        initializer=document["initializer"],
        rodata=[constants[digest] for digest in document["rodata"]],
        global_is_reference=document["global_is_reference"],
        stateful=document["stateful"],
        device_patterns=document["device_patterns"],
        device_globals=document["device_globals"],
        deinitializer=document.get("deinitializer"),
        weights=[
            WeightUse(at, weights[row], is_kept) for at, row, is_kept in document.get("weight_uses", ())
        ],
    )
    options = Options.from_json(manifest["options"])
    return Compiled(image, options, manifest["platform"], document["executables"])


def check_machine(compiled: Compiled, path: Path) -> None:
    """Raise unless this processor can run a program that was saved, perhaps on another."""
    here = describe_cpu("generic").executable_format
    refusal = f"this machine cannot run {path}"
    remedy = 'compile it on this machine, or with a cpu that both have, such as cpu="generic"'
    if compiled.platform != here:
        cause = f"its code is {compiled.platform}, and this machine runs {here}"
        raise Error(refusal, cause=cause, remedy="compile it on this machine")
    if gpus_offered(compiled.image):
        return  # It may never want its CPU kernels. If it does, the driver checks them as it loads them.
    binaries = (compiled.image.rodata[position].tobytes() for position in compiled.executables)
    try:
        for binary in binaries:
            if not binary.startswith(_SPIRV_MAGIC):
                check_object(binary)
    except Error as error:
        raise Error(refusal, cause=error.cause, remedy=remedy) from None


def gpus_offered(image: ProgramImage) -> list[vulkan.Gpu]:
    """The GPUs that a program has to choose from here. Vulkan starts only for one that looks for them."""
    try:
        return [each.gpu for each in vulkan.adapters()] if drivers.wants_vulkan(image.device_patterns) else []
    except Error:
        return []


def _seal(document: Mapping[str, Any], host_code: bytes) -> str:
    """The code trusts the description blindly, so one that was edited and zipped again would crash it."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode() + host_code).hexdigest()


def _stored_signature(signature: Signature) -> dict[str, Any]:
    def stored(types: Sequence[ValueType]) -> list[dict[str, Any]]:
        return [{"dtype": each.dtype.name, "shape": each.shape, "text": each.text} for each in types]

    return {
        "name": signature.name,
        "parameters": stored(signature.parameters),
        "results": stored(signature.results),
        "takes_list": isinstance(signature, ListSignature),
        **({"convention": str(signature.convention)} if signature.convention else {}),
    }


def _signature(stored: Mapping[str, Any]) -> Signature:
    def value_type(each: Mapping[str, Any]) -> ValueType:
        shape = None if each["shape"] is None else tuple(each["shape"])
        return ValueType(dtype_named(each["dtype"]), shape, each["text"])

    parameters, results = (tuple(map(value_type, stored[key])) for key in ("parameters", "results"))
    convention = Convention.parse(stored["convention"]) if "convention" in stored else None
    kind = ListSignature if stored.get("takes_list") else Signature
    return kind(stored["name"], parameters, results, convention)
