"""The reference interpreter: a meaning for each op of each level, so that every step of a compilation runs.

Scalars, vectors and tensors are NumPy arrays that never change, and a memref is a `MemRef`. The meanings
of a dialect are in the file of its name, here, and are found by that name.
"""

from irexplorer.interpreter.exports import InterpretedModule, run
from irexplorer.interpreter.frame import Frame, Jump
from irexplorer.interpreter.machine import WORKGROUP_COUNT, WORKGROUP_ID, Interpreter
from irexplorer.interpreter.meanings import batched_meaning, meaning
from irexplorer.interpreter.strided import MemRef
from irexplorer.runtime.calling.signature import choose_function

__all__ = [
    "WORKGROUP_COUNT",
    "WORKGROUP_ID",
    "Frame",
    "InterpretedModule",
    "Interpreter",
    "Jump",
    "MemRef",
    "batched_meaning",
    "choose_function",
    "meaning",
    "run",
]
