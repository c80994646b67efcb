"""Which kinds of device a program looks for when it loads."""

from __future__ import annotations

from irexplorer.dialects import hal, vm
from irexplorer.ir import Module, Op, SymbolTable, Value, symbols_in

_ID = "hal.device.id"


def device_patterns(module: Module) -> list[str]:
    """The patterns against which the host code matches device ids, before or after it has become `vm`."""
    symbols = symbols_in(module)

    def text(value: Value) -> str:
        if isinstance(value.producer, vm.RodataRef):
            rodata = symbols[value.producer.rodata.leaf]
            if isinstance(rodata, vm.Rodata):
                return str(rodata.contents.tobytes().decode(errors="replace"))
        return ""

    def question(op: Op) -> tuple[str, ...]:
        if isinstance(op, hal.DeviceQuery):
            return op.category, op.key
        if isinstance(op, vm.Call) and op.callee.leaf == "hal.device.query.i64":
            return tuple(map(text, op.arguments[1:]))
        return ()

    host_code = (op for outer in module.children() if SymbolTable not in outer.traits for op in outer.walk())
    return sorted({asked[-1] for asked in map(question, host_code) if asked[:1] == (_ID,)})
