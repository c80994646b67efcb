"""Names for values that say more than those in the text.

A user's array `w` is soon an unnamed constant, and then `%__constant_tensor_256x128xf32`. In a formula it
stays `w`, without a `%`. And where a region merely renames what it captures, the outer name is used.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from irexplorer.dialects import stream, util, vm
from irexplorer.ir import Constant, DenseElements, SymbolRef, Value
from irexplorer.rewrite.edits import CreateOp
from irexplorer.trace import Trace
from irexplorer.views.formulas.spelling import is_named_array
from irexplorer.views.formulas.weights import is_weight, weight_name

_Nicknames = dict[DenseElements | SymbolRef, str]
_nicknames: WeakKeyDictionary[Trace, _Nicknames] = WeakKeyDictionary()


class ReadableNames(Mapping[Value, str]):
    def __init__(self, names: Mapping[Value, str], trace: Trace | None) -> None:
        self._names = names
        self._trace = trace

    def __getitem__(self, value: Value) -> str:
        while outer := _captured(value):
            value = outer
        return self._nickname(value) or self._names[value]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def _nickname(self, value: Value) -> str | None:
        op, key = value.producer, None
        if isinstance(op, util.GlobalLoad) and is_weight(op):
            return weight_name(op)
        if isinstance(op, util.GlobalLoad | vm.GlobalLoad):
            key = op.attributes["global"]
        elif op and _is_array(value.constant) and not is_named_array(op):
            key = op.attributes["value"]
        if key is None or self._trace is None:
            return None
        if self._trace not in _nicknames:
            _nicknames[self._trace] = _nicknames_in(self._trace)
        return _nicknames[self._trace].get(key)


def _captured(value: Value) -> Value | None:
    """The resource outside, if `value` is only the name for it in a region of work for a device."""
    region = None if value.producer else value.block.parent
    if isinstance(region, stream.CmdExecute | stream.WorkRegion) and value.index < len(region.operands):
        return region.operands[value.index]
    return None


def _nicknames_in(trace: Trace) -> _Nicknames:
    """For the input's named arrays, and for the globals that the flow phase moves constants into."""
    constants = (op for op in trace[0].module.walk() if Constant in op.traits and is_named_array(op))
    found: _Nicknames = {op.attributes["value"]: op.result.name or "" for op in constants}
    records = [step.record for step in trace if step.record and step.phase == "flow"]
    edits = trace.journal.edits[records[0].start : records[-1].end] if records else []
    made = [edit.attributes for edit in edits if isinstance(edit, CreateOp) and edit.kind is util.Global]
    for number, attributes in enumerate(made):
        if isinstance(elements := attributes.get("initial_value"), DenseElements):
            found[SymbolRef.to(attributes["sym_name"])] = found.get(elements, f"constant{number}")
    return found


def _is_array(constant: Any) -> bool:
    return isinstance(constant, DenseElements) and constant.splat is None
