"""Element-wise ops. The plain ones come from the dialects' own tables, so a new one is tried at once."""

import ml_dtypes

from irexplorer.dialects import stablehlo
from irexplorer.dialects.chlo.functions import chlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.dialects.stablehlo.base import stablehlo as dialect
from tools.random_programs.program import COMPLEX, DTYPES, FLOATS, INTEGERS, SIGNED, UNSIGNED, Value
from tools.random_programs.recipes.table import recipe
from tools.random_programs.scope import Scope, lists, require

# Near their poles and zeros, no bound in units of the last place holds for these.
_UNBOUNDED = {"chlo.lgamma", "chlo.digamma", "chlo.polygamma", "chlo.zeta"}
_PLAIN = sorted(
    (
        op
        for op in (*dialect.ops.values(), *chlo.ops.values())
        if issubclass(op, stablehlo.Unary | stablehlo.Binary)
        and op.infer_type is stablehlo.Pointwise.infer_type
        and op.name not in _UNBOUNDED
    ),
    key=lambda op: op.name,
)
_KINDS = {
    "i1": Kind.BOOL,
    **dict.fromkeys(SIGNED, Kind.SIGNED),
    **dict.fromkeys(UNSIGNED, Kind.UNSIGNED),
    **dict.fromkeys(FLOATS, Kind.FLOAT),
    **dict.fromkeys(COMPLEX, Kind.COMPLEX),
}


@recipe(14)
def arithmetic(scope: Scope, x: Value) -> Value:
    names = ["add", "multiply"] + ["subtract"] * (x.element != "i1")
    names += ["maximum", "minimum"] * (x.element not in COMPLEX)
    return scope.emit(scope.random.choice(names), *scope.shuffled([x, scope.operand(x.shape, x.element)]))


@recipe(10)
def any_plain_op(scope: Scope, x: Value) -> Value:
    op = scope.random.choice([op for op in _PLAIN if _KINDS[x.element] in op.accepts])
    others = [scope.operand(x.shape, x.element) for _ in op.schema.operands[1:]]
    return scope.emit(op.name, *scope.shuffled([x, *others]))


def comparison(scope: Scope, x: Value) -> Value:
    directions = ["EQ", "NE"] + ["LT", "LE", "GT", "GE"] * (x.element not in COMPLEX)
    total = x.element in FLOATS and scope.chance(0.15)
    return scope.compare(scope.random.choice(directions), x, scope.operand(x.shape, x.element), total=total)


@recipe(4)
def select(scope: Scope, x: Value) -> Value:
    mask = (
        comparison(scope, x) if scope.chance(0.7) else scope.operand(scope.random.choice([x.shape, ()]), "i1")
    )
    if mask.shape == x.shape and scope.chance(0.2):
        return mask
    return scope.emit("select", mask, *scope.shuffled([x, scope.operand(x.shape, x.element)]))


@recipe(1)
def clamp(scope: Scope, x: Value) -> Value:
    require(x.element not in COMPLEX)
    low, high = (scope.operand(scope.random.choice([x.shape, ()]), x.element) for _ in range(2))
    return scope.emit("clamp", low, x, high, shape=x.shape)


@recipe(4)
def convert(scope: Scope, x: Value) -> Value:
    element = scope.some_element() if scope.chance(0.6) else scope.random.choice(["i1", *INTEGERS, *FLOATS])
    require(element != x.element)
    return scope.convert(x, element)


@recipe(1)
def bitcast(scope: Scope, x: Value) -> Value:
    require(x.element in INTEGERS or x.element in FLOATS)
    element = scope.random.choice([*INTEGERS, *FLOATS])
    old, new = DTYPES[x.element].itemsize, DTYPES[element].itemsize
    require(new <= old or x.shape[-1:] == (new // old,))
    require(new == old or max(new // old, old // new) != scope.plan.hidden_size)
    shape = x.shape[:-1] if new > old else x.shape + (old // new,) * (new < old)
    return scope.emit("bitcast_convert", x, shape=shape, element=element)


@recipe(1)
def inspect_float(scope: Scope, x: Value) -> Value:
    require(x.element in FLOATS)
    if scope.chance(0.4):
        return scope.emit("is_finite", x, element="i1")
    mantissa = scope.random.randint(0, ml_dtypes.finfo(DTYPES[x.element]).nmant + 1)
    bits = f"exponent_bits = {scope.random.randint(2, 9)} : i32, mantissa_bits = {mantissa} : i32"
    return scope.emit("reduce_precision", x, attributes=bits)


@recipe(0.5)
def barrier(scope: Scope, x: Value) -> Value:
    return scope.emit("optimization_barrier", x)


@recipe(0.5)
def mapped(scope: Scope, x: Value) -> Value:
    require(x.element in INTEGERS)
    operands, names = [x, scope.operand(x.shape, x.element)], scope.random.choices(["subtract", "xor"], k=2)
    body = scope.region(
        [((), x.element)] * 2, lambda inner, a, b: [inner.emit(names[0], inner.emit(names[1], a, b), a)]
    )
    return scope.emit("map", *operands, attributes=lists(dimensions=range(x.rank)), regions=[body])


@recipe(0.5)
def complex_parts(scope: Scope, x: Value) -> Value:
    if x.element in COMPLEX:
        return scope.emit(scope.random.choice(["real", "imag", "abs"]), x, element=x.element[8:-1])
    require(x.element in ("f32", "f64"))
    return scope.emit("complex", x, scope.operand(x.shape, x.element), element=f"complex<{x.element}>")
