"""Erase the private functions, globals and executables that nothing public leads to.

Leaves alone: devices. Work is placed on them later, so one may be needed though nothing names it yet.
"""

from irexplorer.analysis.devices import Devices
from irexplorer.ir import Module, Op, Symbol, symbols_in
from irexplorer.ir.symbols import references_in
from irexplorer.rewrite import module_pass, rewriting


@module_pass("symbol-dce")
def symbol_dce(root: Op) -> None:
    if not isinstance(root, Module):
        return
    unreached = {
        name: op for name, op in symbols_in(root).items() if isinstance(op, Symbol) and not op.is_public
    }
    for name, device in Devices(root).globals.items():
        if device.initial_value is not None:
            unreached.pop(name, None)
    pending = [op for op in root.children() if op.attributes.get("sym_name") not in unreached]

    def reach_from(user: Op) -> None:
        pending.extend(unreached.pop(each.root) for each in references_in(user) if each.root in unreached)

    reach_from(root)
    while pending:
        for user in pending.pop().walk():
            reach_from(user)
    for op in unreached.values():
        with rewriting(erase_symbol, op):
            erase_symbol(op)


def erase_symbol(op: Op) -> None:
    """Erase a private symbol that nothing refers to."""
    op.erase()
