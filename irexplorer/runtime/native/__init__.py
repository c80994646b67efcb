"""A small subset of Python that compiles to machine code, for what must run without the GIL.

Installing irexplorer needs no C compiler, so the thread pool, the allocator and the device
interface are written in this subset, and LLVM compiles them when a program is first loaded.
`language` lists what the subset has.
"""

from irexplorer.runtime.native.jit import address_of, entry_of, native
from irexplorer.runtime.native.language import WORD, Array, Struct, size_of

__all__ = ["WORD", "Array", "Struct", "address_of", "entry_of", "native", "size_of"]
