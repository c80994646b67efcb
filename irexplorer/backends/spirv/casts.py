"""Conversions between types, on one piece."""

from typing import Any

from irexplorer.backends.spirv.arithmetic import (
    check_computable,
    compare,
    from_boolean,
    instruction,
    select,
    with_element,
)
from irexplorer.backends.spirv.emitter import Emitter, piece_type
from irexplorer.backends.spirv.module import LARGEST, SMALLEST, Id
from irexplorer.ir import element_type, f16, i1, i32, i64, index


def cast(out: Emitter, name: str, x: Id, source: Any, target: Any) -> Id:
    """The cast of this name, between two element types of our IR."""
    signed = not name.endswith("ui") and name != "arith.uitofp"
    if name == "arith.bitcast":
        return _bitcast(out, x, target)
    if target is index:
        return _to_index(out, x, signed)
    if name in ("arith.extsi", "arith.extui", "arith.trunci", "arith.index_cast", "arith.index_castui"):
        return resize(out, x, target, signed or source is index)
    check_computable(out, x)
    check_computable(out, out.constant(0, target))
    if name in ("arith.fptosi", "arith.fptoui"):
        return _saturate(out, x, target, signed)
    if source is i1:
        x = from_boolean(out, x, -1 if signed else 1, i32)
    op = {"arith.sitofp": "ConvertSToF", "arith.uitofp": "ConvertUToF"}.get(name, "FConvert")
    return out.let(op, with_element(x, target), x)


def resize(out: Emitter, x: Id, target: Any, signed: bool = False) -> Id:
    """Extend or truncate an integer."""
    source = element_type(x.type)
    if source is target:
        return x
    if source is i1:
        return from_boolean(out, x, -1 if signed else 1, target)
    if target is i1:
        return compare(out, "ne", instruction(out, "BitwiseAnd", x, 1), 0)
    extends_sign = signed and target.width > source.width
    if extends_sign and not out.has(source):
        spare = 32 - source.width
        raised = instruction(out, "ShiftLeftLogical", _convert(out, x, i32), spare)
        return resize(out, instruction(out, "ShiftRightArithmetic", raised, spare), target, signed)
    if extends_sign and source is i32:
        return _extend_word(out, x)
    x = _convert(out, x, target, "SConvert" if extends_sign else "UConvert")
    has_spare_bits = not out.has(target) and (extends_sign or target.width < source.width)
    return instruction(out, "BitwiseAnd", x, -1) if has_spare_bits else x


def _extend_word(out: Emitter, x: Id) -> Id:
    """Two words as an i64. After `SConvert`, lavapipe compares a negative one wrongly with a constant."""
    pairs = zip(out.lanes(x), out.lanes(instruction(out, "ShiftRightArithmetic", x, 31)), strict=True)
    return out.vector([out.let("Bitcast", i64, out.vector(pair)) for pair in pairs])


def _convert(out: Emitter, x: Id, target: Any, op: str = "UConvert") -> Id:
    """Two types that are both held in a word need no conversion, and the driver drops the copy."""
    type_ = with_element(x, target)
    if type_ is x.type:
        return x
    return out.let("CopyObject" if out.type(type_) is x.result_type else op, type_, x)


def _to_index(out: Emitter, x: Id, signed: bool) -> Id:
    """A number too large for a shader's index saturates, so that clamps and checks still see it as such."""
    source = element_type(x.type)
    if source is i64:
        x = instruction(out, "SMax", instruction(out, "SMin", x, LARGEST), SMALLEST)
    elif source is i32 and not signed and x.low < 0:
        x = instruction(out, "UMin", x, LARGEST)
        x.low = 0
    return resize(out, x, i32, signed)


def _saturate(out: Emitter, x: Id, target: Any, signed: bool) -> Id:
    """NaN gives 0, and what does not fit gives the nearest integer that does."""
    if target is i1:
        return compare(out, "oge", instruction(out, "FAbs", x), 1)
    least = -(1 << target.width - 1) if signed else 0
    beyond = least + (1 << target.width)
    fits = instruction(out, "LogicalAnd", compare(out, "ogt", x, least), compare(out, "olt", x, beyond))
    whole = out.let(
        "ConvertFToS" if signed else "ConvertFToU", with_element(x, target), select(out, fits, x, 0)
    )
    whole = select(out, compare(out, "ole", x, least), least, whole) if signed else whole
    return select(out, compare(out, "oge", x, beyond), beyond - 1, whole)


def _bitcast(out: Emitter, x: Id, target: Any) -> Id:
    source = element_type(x.type)
    if out.has(source) != out.has(target) and source.width < 32:
        return from_word(out, to_word(out, x), target)
    return _convert(out, x, target, "Bitcast")


def to_word(out: Emitter, x: Id) -> Id:
    """A value of fewer than 32 bits, in the low bits of an i32."""
    if element_type(x.type) is i1:
        return from_boolean(out, x, 1, i32)
    if element_type(x.type) is f16 and out.has(f16):
        pairs = (out.vector([lane, out.constant(0, f16)]) for lane in out.lanes(x))
        return out.vector([out.let("Bitcast", i32, pair) for pair in pairs])
    return _convert(out, x, i32)


def from_word(out: Emitter, word: Id, element: Any) -> Id:
    """The reverse of `to_word`."""
    if element is i1:
        return compare(out, "ne", word, 0)
    if element is f16 and out.has(f16):
        pairs = (out.let("Bitcast", piece_type(f16, 2), lane) for lane in out.lanes(word))
        return out.vector([out.lanes(pair)[0] for pair in pairs])
    return _convert(out, word, element)
