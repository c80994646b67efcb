"""`vm`: the host program, as the LLVM back end takes it.

What is left of the other dialects is scalar arithmetic and branches. Everything that touches a
device is a call to an import, which the runtime provides. The runtime counts references to its
objects; each `!vm.ref` value holds one until it is next computed or its function ends.
"""

from irexplorer.dialects.vm.imports import known_imports
from irexplorer.dialects.vm.ops import (
    BUFFER,
    DEINITIALIZER_NAME,
    INITIALIZER_NAME,
    BufferType,
    Call,
    CondFail,
    CountedType,
    Export,
    Func,
    Global,
    GlobalAccess,
    GlobalLoad,
    GlobalStore,
    Import,
    Initializer,
    NullRef,
    RefType,
    Return,
    Rodata,
    RodataRef,
    SameRef,
    SelectRef,
    VariadicCall,
    VariadicType,
    flatten,
    grouped,
)

__all__ = [
    "BUFFER",
    "DEINITIALIZER_NAME",
    "INITIALIZER_NAME",
    "BufferType",
    "Call",
    "CondFail",
    "CountedType",
    "Export",
    "Func",
    "Global",
    "GlobalAccess",
    "GlobalLoad",
    "GlobalStore",
    "Import",
    "Initializer",
    "NullRef",
    "RefType",
    "Return",
    "Rodata",
    "RodataRef",
    "SameRef",
    "SelectRef",
    "VariadicCall",
    "VariadicType",
    "flatten",
    "grouped",
    "known_imports",
]
