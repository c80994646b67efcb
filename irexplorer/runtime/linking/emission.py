"""Let several threads turn LLVM modules into machine code at once.

That is most of LLVM's work. It is safe for modules that share no context and no target machine, but llvmlite
cannot know that, and holds one lock around every call. This one call goes around the lock.
"""

import ctypes
import os
import threading
from typing import Any, Final

from llvmlite.binding import ffi

_AS_OBJECT_FILE: Final = 1


def emit_object(module: Any, machine: Any) -> bytes:
    """`machine.emit_object(module)`, for a caller that has the machine and the module's context to itself."""
    unlocked = ffi.lib.LLVMPY_TargetMachineEmitToMemory._cfn
    with ffi.OutputString() as message:
        buffer = unlocked(machine, module, _AS_OBJECT_FILE, message)
        if not buffer:
            raise RuntimeError(str(message))
    try:
        return ctypes.string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    finally:
        ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)


def _renew_lock() -> None:
    """In a forked child, a finaliser must not wait for a thread that was inside llvmlite."""
    if not ffi.lib._lock._lock.acquire(blocking=False):
        ffi.lib._lock._lock = threading.RLock()
    else:
        ffi.lib._lock._lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
