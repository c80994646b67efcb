"""Run compiled programs. Loading and calling one needs neither the compiler nor the IR.

Start with `module`, which loads a program (`linking`) and calls it (`calling`). The program calls `host` in
turn, and that reaches a driver through the table in `device`: `cpu` or `vulkan`. The last three run without
the GIL, and so are written in the subset of Python that `native` compiles.
"""

from irexplorer.runtime.array import DeviceArray
from irexplorer.runtime.calling.signature import Signature, ValueType
from irexplorer.runtime.host.context import Status
from irexplorer.runtime.module import Function, LoadedModule, ProgramImage

__all__ = ["DeviceArray", "Function", "LoadedModule", "ProgramImage", "Signature", "Status", "ValueType"]
