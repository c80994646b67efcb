"""How large a program may be. docs/limits.md states these for users.

Each is far above real use. They exist so that a damaged or generated file gets a quick refusal, and so that
code which recurses on nesting stays within Python's stack.
"""

from typing import Final

FILE_BYTES: Final = 4 << 30
NESTING: Final = 64
"""Levels of regions, types, attributes, lists, affine expressions and locations, all counted together."""
RANK: Final = 32
TENSOR_ELEMENTS: Final = 1 << 48
"""More than an address space holds, and few enough that sizes in bytes cannot overflow."""
VECTOR_ELEMENTS: Final = 1 << 16
"""Of a value in a kernel. As an attribute, a vector may hold a whole binary."""
AFFINE_OPERANDS: Final = 256
"""The variables and numbers in one affine expression."""
ALIAS_GROWTH: Final = 32
"""How many times longer a text may grow, beyond a megabyte, when its aliases are written out."""
INLINED_OPS: Final = 1_000_000
"""The ops that inlining may add."""
