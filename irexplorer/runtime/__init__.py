"""Run compiled programs. Loading and calling one needs neither the compiler nor the IR.

`module` loads a program and calls it. `vm`, `buffers`, `commands` and `queues` are what its host
code calls in turn, and they reach a driver through the table in `device`: `cpu` or `vulkan`. All of
these run without the GIL, and so are written in the subset of Python that `native` compiles.
"""

from irexplorer.runtime.array import DeviceArray
from irexplorer.runtime.context import Status
from irexplorer.runtime.module import Function, LoadedModule, ProgramImage
from irexplorer.runtime.signature import Signature, ValueType

__all__ = ["DeviceArray", "Function", "LoadedModule", "ProgramImage", "Signature", "Status", "ValueType"]
