"""The final code that a compilation ends in, with the op that each line was made for.

A binary keeps no text, so it is made again on request, by the functions that made the binary.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from itertools import pairwise
from typing import Final, Literal

from irexplorer.backends.code import CodeLine
from irexplorer.backends.llvm.executable import variant_source
from irexplorer.backends.llvm.host import host_cpu, translate_host
from irexplorer.backends.llvm.listings import assembly_lines, llvm_lines
from irexplorer.backends.spirv.disassembly import disassemble
from irexplorer.backends.spirv.executable import translate_variant
from irexplorer.dialects import hal, vm
from irexplorer.ir import Op
from irexplorer.rewrite.edits import CreateOp
from irexplorer.runtime.cpu import Cpu
from irexplorer.runtime.vulkan import EXECUTABLE_FORMAT
from irexplorer.trace.steps import Step, Trace

CodeLanguage = Literal["spirv", "llvm", "assembly"]
Listings = Mapping[CodeLanguage, Callable[[], list[CodeLine]]]


class CodeUnit:
    """What a back end compiles as one module: an executable's kernels, or the host program."""

    def __init__(self, name: str, step: Step, root: Op, listings: Listings) -> None:
        self.name = name
        self.step = step
        """The last step that has the ops which the code was made from."""
        self.listings = {language: cache(make) for language, make in listings.items()}
        self._root = root

    @cached_property
    def ops(self) -> set[int]:
        return {op.id for op in self._root.walk()}


def code_units(trace: Trace) -> list[CodeUnit]:
    """The kernels, then the host program, as far as the trace got to compile them."""
    units = [
        CodeUnit(_name(variant), step, variant, _KERNEL_LISTINGS[variant.target.backend](variant))
        for step, variant in _variants(trace)
    ]
    last = trace[-1].module
    if any(isinstance(op, vm.Func) for op in last.children()):
        listings = _llvm_listings(lambda: (translate_host(last), host_cpu()), optimize=False)
        units.append(CodeUnit("the host program", trace[-1], last, listings))
    return units


def code_languages(trace: Trace) -> list[CodeLanguage]:
    """The kernels' first, found without rebuilding any IR. A trace with no code gets the CPU's."""
    made = [edit for edit in trace.journal.edits if isinstance(edit, CreateOp)]
    formats = {edit.attributes["format"] for edit in made if edit.kind is hal.ExecutableBinary}
    has_llvm = formats != {EXECUTABLE_FORMAT} or any(edit.kind is vm.Func for edit in made)
    languages: list[CodeLanguage] = ["spirv"] if EXECUTABLE_FORMAT in formats else []
    return [*languages, "llvm", "assembly"] if has_llvm else languages


def _llvm_listings(translate: Callable[[], tuple[str, Cpu]], *, optimize: bool) -> Listings:
    return {
        "llvm": lambda: llvm_lines(translate()[0]),
        "assembly": lambda: assembly_lines(*translate(), optimize=optimize),
    }


_KERNEL_LISTINGS: Final[Mapping[str, Callable[[hal.ExecutableVariant], Listings]]] = {
    "llvm-cpu": lambda variant: _llvm_listings(lambda: variant_source(variant), optimize=True),
    "vulkan-spirv": lambda variant: {"spirv": lambda: disassemble(translate_variant(variant))},
}


def _variants(trace: Trace) -> Iterator[tuple[Step, hal.ExecutableVariant]]:
    """Each variant as it was just before it became a binary."""
    for before, step in pairwise(trace):
        edits = trace.journal.edits[before.position : step.position]
        if any(isinstance(edit, CreateOp) and edit.kind is hal.ExecutableBinary for edit in edits):
            yield from ((before, variant) for variant in before.module.walk(hal.ExecutableVariant))


def _name(variant: hal.ExecutableVariant) -> str:
    executable = variant.enclosing(hal.Executable)
    assert executable is not None
    name = variant.exports[0].sym_name if len(variant.exports) == 1 else executable.sym_name
    return name if len(executable.variants) == 1 else f"{name} ({variant.sym_name})"
