"""Keep one of each set of executables that differ only in their names.

    dispatch @layer_1_matmul(%x, %w1)    ==>    dispatch @layer_1_matmul(%x, %w1)
    dispatch @layer_2_matmul(%y, %w2)           dispatch @layer_1_matmul(%y, %w2)

A model repeats its layers, so most of its kernels are repeats too, and each one dropped need not be compiled.
Why it is correct: a kernel takes all its data as arguments, so two with the same ops behave the same.
"""

from collections import defaultdict
from collections.abc import Hashable

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import flow
from irexplorer.ir import Module, SymbolRef, fingerprint
from irexplorer.rewrite import module_pass, rewriting


@module_pass("iree-flow-deduplicate-executables")
def deduplicate_executables(module: Module) -> None:
    sites: dict[str, list[flow.Dispatch]] = defaultdict(list)
    for function in host_code(module):
        for dispatch in function.walk(flow.Dispatch):
            sites[dispatch.entry_point.root].append(dispatch)
    originals: dict[Hashable, flow.Executable] = {}
    for executable in module.children():
        if isinstance(executable, flow.Executable) and _is_one_private_kernel(executable):
            original = originals.setdefault(fingerprint(executable, ignoring=["sym_name"]), executable)
            if original is not executable:
                with rewriting(use_original, executable):
                    use_original(executable, original, sites[executable.sym_name])


def _is_one_private_kernel(executable: flow.Executable) -> bool:
    """With several functions, names would matter: they tell which is exported, and which calls which."""
    code = executable.module.children() if executable.module else []
    return not executable.is_public and len(executable.exports) == len(code) == 1


def use_original(repeat: flow.Executable, original: flow.Executable, sites: list[flow.Dispatch]) -> None:
    """This executable is the same as an earlier one, so dispatch that instead."""
    for site in sites:
        site.entry_point = SymbolRef.to(original.sym_name, original.exports[0].sym_name)
    for kept, dropped in zip(original.walk(), repeat.walk(), strict=True):
        kept.derives_from(dropped)
    repeat.erase()
