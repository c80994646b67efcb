"""The compiler's jargon, in words for someone who knows NumPy. The explorer shows them as hovers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

# The spellings of a term, and its meaning. A plural in -s needs no spelling of its own.
_TERMS: Final = {
    "pass|passes": "One step of the compiler: it reads the whole program and changes it in one way.",
    "rewrite": "One small change inside a pass: a rule matches an op and puts something better in its place.",
    "IR": "Intermediate representation: the program, in the form in which the compiler works on it.",
    "op": "One operation of the program, such as an addition, a loop or a whole function.",
    "operand": "A value that an op takes in.",
    "attribute": "A setting of an op that is fixed when the program is compiled, such as an axis.",
    "region": "The ops nested inside another op, such as the body of a loop.",
    "block": "A run of ops with no jump into or out of its middle.",
    "dialect": "A family of ops at one level of detail. Its name comes before the dot in theirs.",
    "lower|lowered|lowering": "To say the same thing with simpler ops, closer to the hardware.",
    "tensor": "An array as a value: it has a shape and a dtype, but no address, and never changes.",
    "scalar": "A single number.",
    "loop nest": "Loops inside loops, one for each axis, around a small formula. Think of np.einsum.",
    "structured op": "An op that is a loop nest, described by how it indexes its arrays.",
    "elementwise": "Each element of the result needs only the matching elements of the inputs, as in x + y.",
    "reduction": "A loop that combines many numbers into one, as np.sum does.",
    "fuse|fused|fusion|fusing": "To merge loops, so that a number is used at once and need not be stored.",
    "fold|folded": "To work something out while compiling, so that it costs nothing at run time.",
    "inline|inlined|inlining": "To replace a call by a copy of the function's body.",
    "outline|outlined|outlining": "To move some ops into a function of their own.",
    "hoist|hoisted": "To move work out of a loop, so that it is done once.",
    "canonicalize|canonical": "To tidy the program into one standard form, so later passes meet fewer cases.",
    "cse": "Common subexpression elimination: what is computed twice is computed once.",
    "dce": "Dead code elimination: what nothing uses is removed.",
    "global": "A variable that belongs to the whole program, and lasts from one call to the next.",
    "initializer": "Code that runs once, when the program is loaded.",
    "symbol": "Something that goes by a name beginning with @, such as a function.",
    "kernel": "A small function that does one piece of the heavy work, on all cores at once.",
    "dispatch|dispatches|dispatched": "One launch of a kernel, on particular arrays.",
    "executable": "A package of kernel code, compiled apart from the rest of the program.",
    "variant": "The version of an executable for one kind of hardware.",
    "ordinal": "The number by which the runtime finds a kernel in its executable.",
    "workgroup": "A share of a kernel's work: for one thread on a CPU, and for a team of them on a GPU.",
    "workload": "The sizes from which a dispatch works out how many workgroups it needs.",
    "tile|tiled|tiling": "A small block of an array, sized to fit in the cache or in registers.",
    "peel|peeled|peeling": "To give the last, partial trip of a loop its own code.",
    "vector": "A short row of numbers that the processor computes on with one instruction.",
    "vectorise|vectorised|vectorize|vectorized|vectorization": "To compute on a vector of numbers at a time.",
    "register": "One of a few dozen slots inside the processor: the fastest place to keep a number.",
    "cache": "A small, fast memory near the processor, which keeps what was used lately.",
    "fused multiply-add|fma": "a * b + c as one instruction, with one rounding.",
    "buffer": "A stretch of memory that holds arrays.",
    "buffer view": "A buffer with a shape and a dtype, much like a NumPy array.",
    "bufferise|bufferised|bufferize|bufferized|bufferization": "To give each tensor an address in memory.",
    "binding": "A buffer that is handed to a kernel.",
    "resource": "The bytes of an array, before it is decided which buffer holds them.",
    "transient": "Memory that is needed only during one call.",
    "lifetime": "The stretch of the program during which some memory is in use.",
    "host": "The processor that runs the main function and tells the devices what to do.",
    "device": "What runs the kernels: the CPU's cores, or a GPU.",
    "shared memory": "A small, fast memory on a GPU, which the threads of one workgroup have in common.",
    "subgroup": "The 32 or so threads of a GPU that run in step, and can exchange values directly.",
    "promote|promoted|promotion": "To copy data that many threads will read into shared memory first.",
    "Vulkan": "The interface through which programs run on GPUs of any make.",
    "affinity|affinities": "A note on an op or a global that says which device it belongs on.",
    "transfer": "A copy of a tensor from one device to another.",
    "runtime": "The library that loads a compiled program, gives it memory and launches its kernels.",
    "command buffer": "A list of dispatches and copies, recorded so that a device gets them in one go.",
    "barrier": "A point that all earlier commands, or all of a workgroup's threads, must reach first.",
    "timepoint": "A promise that some work will finish, which later work can wait for.",
    "fence": "The runtime's form of a timepoint: a signal that some work has finished.",
    "ABI": "Application binary interface: how arguments and results pass in and out.",
    "MLIR": "The notation in which the IR is written, shared by many compilers.",
    "LLVM": "The library that turns each finished kernel into machine code.",
    "SPIR-V": "The form in which a kernel is handed to a GPU's driver, which compiles it further.",
    "StableHLO": "The dialect of whole-array operations, close to NumPy's. Programs start in it.",
    "linalg": "The dialect of loop nests.",
    "arith": "The dialect of arithmetic on single numbers and vectors.",
    "scf": "Structured control flow: the dialect of for, while and if.",
    "cf": "Control flow: the dialect of jumps between blocks.",
    "affine": "Index arithmetic that only adds, and multiplies or divides by constants.",
    "memref": "An array at an address in memory, which can be written to.",
    "flow": "The dialect that says which kernels run on which tensors.",
    "stream": "The dialect that says when work runs, and in which memory.",
    "hal": "Hardware abstraction layer: the dialect of devices, buffers and commands.",
    "vm": "The dialect of the host program, the last form that the main function takes.",
}


@dataclass(frozen=True)
class Term:
    spellings: list[str]
    meaning: str


def glossary() -> list[Term]:
    return [Term(spellings.split("|"), meaning) for spellings, meaning in _TERMS.items()]
