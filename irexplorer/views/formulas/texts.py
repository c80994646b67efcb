"""Ops of a dump that we do not know, of which only the name, the operands and the text can be trusted."""

from __future__ import annotations

import re
from typing import Final

from irexplorer.ir import Constant, SymbolRef, Terminator
from irexplorer.trace.dumps.ops import TextOp
from irexplorer.views.formulas.control import label_of
from irexplorer.views.formulas.spelling import OPERATORS, Say, mnemonic_of, plainly, spell, verb_of
from irexplorer.views.notation import LONGEST_NAME, Formula, call, joined, listed, number, symbol, word
from irexplorer.views.text.highlight import shorten

# A symbol inside an attribute, as a device is in `#hal.device.affinity<@device>`, is not the op's subject.
_SYMBOL: Final = re.compile(r'"[^"]*"|#[\w.]+<[^<>]*>|(?:@[\w$.-]+::)*@([\w$.-]+)')
_LITERAL: Final = re.compile(r"[ (<](-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+][0-9]+)?|true|false)(?=[ )>]|$)")


@spell.register
def _as_written(op: TextOp, say: Say) -> Formula:
    operands = list(map(say, op.operands))
    if Constant in op.traits:
        return _constant(op)
    verb = verb_of(op) or op.name
    if Terminator in op.traits:
        targets = [word(label_of(block), "irx-symbol") for block in op.successors]
        return joined(verb, " ", listed([*operands[:1], *targets] if targets else operands))
    if mnemonic_of(op) in OPERATORS and len(operands) == 2:
        return plainly(op, operands)
    named = next(filter(None, _SYMBOL.findall(op.item.shape)), None)
    head = joined(verb, " ", symbol(SymbolRef.to(named))) if named else word(verb)
    return call(head, operands) if operands else head


def _constant(op: TextOp) -> Formula:
    found = _LITERAL.search(op.item.shape)
    if found is None:
        return word("[…]" if "dense" in op.item.shape else op.name.rpartition(".")[2], "irx-literal")
    if "." in found[1]:
        return number(float(found[1]))
    return word(shorten(found[1], LONGEST_NAME), "irx-literal")
