"""The LLVM IR and assembly that a compilation ends in.

A binary keeps neither, so they are made again on request, by the functions that made the binary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise

from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.executable import variant_source
from irexplorer.backends.llvm.host import host_cpu, translate_host
from irexplorer.dialects import hal, vm
from irexplorer.rewrite.edits import CreateOp
from irexplorer.runtime.cpu import Cpu
from irexplorer.trace.steps import Trace


@dataclass(frozen=True)
class CodeUnit:
    """What LLVM compiles as one module: an executable's kernels, or the host program."""

    name: str
    translate: Callable[[], tuple[str, Cpu]]
    optimize: bool

    @cached_property
    def llvm_ir(self) -> str:
        """The IR as we hand it to LLVM, before LLVM's own passes."""
        return self.translate()[0]

    @cached_property
    def assembly(self) -> str:
        return toolchain.assembly(*self.translate(), optimize=self.optimize)


def code_units(trace: Trace) -> list[CodeUnit]:
    """The kernels, then the host program, as far as the trace got to compile them."""
    units = [CodeUnit(_name(each), partial(variant_source, each), optimize=True) for each in _variants(trace)]
    last = trace[-1].module
    if any(isinstance(op, vm.Func) for op in last.children()):
        units.append(CodeUnit("the host program", lambda: (translate_host(last), host_cpu()), optimize=False))
    return units


def _variants(trace: Trace) -> Iterator[hal.ExecutableVariant]:
    """Each variant as it was just before it became a binary."""
    for before, step in pairwise(trace):
        edits = trace.journal.edits[before.position : step.position]
        if any(isinstance(edit, CreateOp) and edit.kind is hal.ExecutableBinary for edit in edits):
            yield from before.module.walk(hal.ExecutableVariant)


def _name(variant: hal.ExecutableVariant) -> str:
    executable = variant.enclosing(hal.Executable)
    assert executable is not None
    name = variant.exports[0].sym_name if len(variant.exports) == 1 else executable.sym_name
    return name if len(executable.variants) == 1 else f"{name} ({variant.sym_name})"
