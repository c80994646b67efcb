"""The LLVM IR and assembly that a compilation ends in.

A binary keeps neither, so they are made again on request, by the functions that made the binary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

from irexplorer.backends.llvm import toolchain
from irexplorer.dialects import hal
from irexplorer.rewrite.edits import CreateOp
from irexplorer.runtime.cpu import Cpu
from irexplorer.trace.steps import Trace


@dataclass(frozen=True)
class CodeUnit:
    """What LLVM compiles as one module: an executable's kernels, or the host program."""

    name: str
    cpu: Cpu
    translate: Callable[[], str]

    @cached_property
    def llvm_ir(self) -> str:
        """The IR as we hand it to LLVM, before LLVM's own passes."""
        return self.translate()

    @cached_property
    def assembly(self) -> str:
        return toolchain.assembly(self.llvm_ir, self.cpu)


def code_units(trace: Trace) -> list[CodeUnit]:
    """The kernels, then the host program, as far as the trace got to compile them."""
    return list(_kernels(trace))


def _kernels(trace: Trace) -> Iterator[CodeUnit]:
    for step in trace[1:]:
        edits = trace.journal.edits[trace[step.index - 1].position : step.position]
        if any(isinstance(edit, CreateOp) and edit.kind is hal.ExecutableBinary for edit in edits):
            from irexplorer.backends.llvm.kernels import translate_variant

            for variant in trace[step.index - 1].module.walk(hal.ExecutableVariant):
                cpu = Cpu.from_config(variant.target.settings)
                yield CodeUnit(_name(variant), cpu, partial(translate_variant, variant))


def _name(variant: hal.ExecutableVariant) -> str:
    executable = variant.enclosing(hal.Executable)
    assert executable is not None
    name = variant.exports[0].sym_name if len(variant.exports) == 1 else executable.sym_name
    return name if len(executable.variants) == 1 else f"{name} ({variant.sym_name})"
