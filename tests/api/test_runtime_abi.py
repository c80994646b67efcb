"""Saved programs are machine code, so what they rely on in the runtime may grow but never change.

If this fails, do not edit the file. Give the changed import a new name and keep the old one working, or put
the new field after the others. Add a line for each new import.
"""

import json
from pathlib import Path

import ml_dtypes
import numpy as np

from irexplorer.dialects import vm
from irexplorer.runtime import Status
from irexplorer.runtime.array import element_type_code
from irexplorer.runtime.cpu import SCRATCH_BYTES
from irexplorer.runtime.cpu.executable import TABLE_SYMBOL, Table
from irexplorer.runtime.cpu.services import KERNEL_IMPORTS
from irexplorer.runtime.device import UNKNOWN_KEY
from irexplorer.runtime.host.context import Context
from irexplorer.runtime.host.imports import IMPORTS, SUPPORT
from irexplorer.runtime.host.vm import ModuleState
from irexplorer.runtime.vulkan.state import HEADER_WORDS

FROZEN = Path(__file__).with_name("runtime_abi_1.json")
NATIVE = {**IMPORTS, **SUPPORT, **KERNEL_IMPORTS}
FIELDS = {Context: ["status", "module"], ModuleState: ["globals", "rodata"], Table: list(Table.layout)}
DTYPES = [np.dtype(each) for each in [*"?bhiqIefdFD", ml_dtypes.bfloat16]]


def current_abi():
    def native_type(function):
        *parameters, result = function.declaration.__annotations__.values()
        return f"({', '.join(parameters)}) -> {result}"

    return {
        **{f"type of {name}": str(type_) for name, type_ in vm.known_imports().items()},
        **{f"native {name}": native_type(function) for name, function in NATIVE.items()},
        **{
            f"offset of {struct.__name__}.{name}": struct.layout[name].offset
            for struct, names in FIELDS.items()
            for name in names
        },
        **{f"code of {dtype.name}": element_type_code(dtype) for dtype in DTYPES},
        **{f"status {status.name}": int(status) for status in Status},
        "answer to an unknown query": UNKNOWN_KEY,
        "symbol of a CPU executable's table": TABLE_SYMBOL,
        "scratch bytes of a CPU kernel": SCRATCH_BYTES,
        "header words of a Vulkan dispatch": HEADER_WORDS,
    }


def test_nothing_that_saved_programs_rely_on_has_changed():
    frozen, current = json.loads(FROZEN.read_text()), current_abi()
    assert {name: current.get(name) for name in frozen} == frozen


def test_every_import_is_frozen():
    assert {f"native {name}" for name in NATIVE} <= json.loads(FROZEN.read_text()).keys()
