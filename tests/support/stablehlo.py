"""Random programs of one StableHLO op, with arguments. Each of `FAMILIES` takes a `random.Random`."""

import math
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from irexplorer.dialects import chlo, stablehlo
from irexplorer.dialects.stablehlo import Kind
from irexplorer.dialects.stablehlo.base import stablehlo as dialect
from irexplorer.ir import DYNAMIC, IntegerType, TensorType, bf16, f16, f32, f64, i1, i8, i16, i32, i64, parse

UNSIGNED = [IntegerType(width, "u") for width in (8, 16, 32, 64)]
INTEGERS = [i8, i16, i32, i64, *UNSIGNED]
ELEMENTS = [i1, *INTEGERS, f16, bf16, f32, f64]


@dataclass
class Program:
    """`op` is the text up to the signature, on operands `%0`, `%1`, ... A `?` in a result is inferred."""

    op: str
    arguments: list
    results: list
    resizable: bool = True

    def text(self, hide_sizes=None):
        """With `hide_sizes`, a `random.Random`, some of the arguments' sizes become `?`."""
        types = [TensorType(x.shape, next(e for e in ELEMENTS if e.dtype == x.dtype)) for x in self.arguments]
        results = self.results
        if hide_sizes and self.resizable:
            types = [each.with_shape(hide_sizes.choice([n, DYNAMIC]) for n in each.shape) for each in types]
        elif not all(result.is_static for result in results):
            results = parse(self._module(types, results)).walk(stablehlo.TensorOp)[0].inferred_types()
        return self._module(types, results)

    def _module(self, types, results):
        takes, gives = ", ".join(map(str, types)), ", ".join(map(str, results))
        names = ", ".join(f"%r{i}" for i in range(len(results)))
        arguments = ", ".join(f"%{i}: {each}" for i, each in enumerate(types))
        return f"""func.func @main({arguments}) -> ({gives}) {{
          {names} = {self.op} : ({takes}) -> ({gives})
          return {names} : {gives}
        }}"""


def generic(name, arguments, results, attributes="", regions=(), **options):
    operands = ", ".join(f"%{i}" for i in range(len(arguments)))
    bodies = f"({', '.join(regions)})" if regions else ""
    return Program(f'"{name}"({operands}) {bodies} {{{attributes}}}', arguments, results, **options)


def lists(**named):
    """Attributes that are lists of integers."""
    return ", ".join(f"{name} = array<i64{': ' * bool(v)}{str(list(v))[1:-1]}>" for name, v in named.items())


def unsized(rank, element):
    return TensorType((DYNAMIC,) * rank, element)


def some_shape(random, ranks=(0, 3), least=0):
    return [max(least, random.choice([3, 1, 2, 4, 5, 2, 3, 1, 7, 0])) for _ in range(random.randint(*ranks))]


def array(random, shape, element, pool=range(-4, 9)):
    """Small whole numbers by default, so that sums are exact in any order."""
    numbers = np.random.default_rng(random.getrandbits(32))
    return np.asarray(np.array(pool)[numbers.integers(len(pool), size=shape)]).astype(element.dtype)


def awkward(random, shape, element):
    if element is i1:
        return array(random, shape, element, [0, 1])
    if Kind.of(element) is Kind.FLOAT:
        pool = [0, 0.5, 0.3, 1, 1.5, 2.5, 3, 7.25, 12, 130, 300, 1e-3, math.inf]
        return array(random, shape, element, [*pool, *(-float(x) for x in pool), math.nan])
    limits = np.iinfo(element.dtype)
    pool = [limits.min, limits.max, limits.max // 2 + 1, 0, 1, 2, 3, 7, element.width - 1, element.width]
    return array(random, shape, element, np.array(pool + [-1, -2, -5] * (limits.min < 0), element.dtype))


def region(name, element, direction=None):
    one = TensorType((), element)
    result, attributes = (TensorType((), i1), compared(direction)) if direction else (one, "")
    return f"""{{ ^bb0(%a: {one}, %b: {one}):
      %c = "stablehlo.{name}"(%a, %b) {{{attributes}}} : ({one}, {one}) -> {result}
      stablehlo.return %c : {result} }}"""


def compared(direction):
    return f"comparison_direction = #stablehlo<comparison_direction {direction}>"


def shuffled(random, items):
    return random.sample(list(items), len(items))


PLAIN_POINTWISE = [
    op
    for op in (*dialect.ops.values(), *chlo.chlo.ops.values())
    if issubclass(op, stablehlo.Unary | stablehlo.Binary) and op.infer_type is stablehlo.Pointwise.infer_type
]


def pointwise(random, op=None, element=None):
    op = op or random.choice(PLAIN_POINTWISE)
    element = element or random.choice([each for each in ELEMENTS if Kind.of(each) in op.accepts])
    arguments = [awkward(random, [3, 67], element) for _ in op.schema.operands]
    return generic(op.name, arguments, [unsized(2, element)])


def compare(random):
    element, direction = random.choice(ELEMENTS), random.choice(list(stablehlo.Direction))
    total = Kind.of(element) is Kind.FLOAT and random.random() < 0.5
    attributes = compared(direction) + ", compare_type = #stablehlo<comparison_type TOTALORDER>" * total
    return generic("stablehlo.compare", [*awkward(random, [2, 200], element)], [unsized(1, i1)], attributes)


def convert(random):
    source, target = random.choice(ELEMENTS), random.choice(ELEMENTS)
    return generic("stablehlo.convert", [awkward(random, [90], source)], [unsized(1, target)])


def bitcast(random):
    source, target = random.choice(INTEGERS), random.choice([*INTEGERS, f32])
    shape = some_shape(random, (0, 2))
    pieces = [target.width // source.width] * (target.width > source.width)
    result = TensorType((*shape, *[source.width // target.width] * (source.width > target.width)), target)
    argument = array(random, shape + pieces, source, range(30, 60))
    return generic("stablehlo.bitcast_convert", [argument], [result], resizable=False)


def reduce_precision(random):
    element = random.choice([f16, bf16, f32, f64])
    mantissa = random.randint(0, ml_dtypes.finfo(element.dtype).nmant + 1)
    bits = f"exponent_bits = {random.randint(2, 9)} : i32, mantissa_bits = {mantissa} : i32"
    return generic(
        "stablehlo.reduce_precision", [awkward(random, [90], element)], [unsized(1, element)], bits
    )


def select_or_clamp(random):
    element, shape = random.choice(ELEMENTS), some_shape(random)
    name, first = random.choice([("select", i1), ("clamp", element)])
    arguments = [awkward(random, random.choice([shape, []]), first)]
    arguments += [awkward(random, shape, element) for _ in range(2)]
    return generic(f"stablehlo.{name}", arguments, [unsized(len(shape), element)])


def broadcast(random):
    shape, element = some_shape(random), random.choice(ELEMENTS)
    axes = random.sample(range(len(shape)), random.randint(0, len(shape)))
    argument = array(random, [random.choice([shape[axis], 1]) for axis in axes], element)
    result, attributes = TensorType(tuple(shape), element), lists(broadcast_dimensions=axes)
    return generic("stablehlo.broadcast_in_dim", [argument], [result], attributes)


def reshape(random):
    def shape():
        sizes = [1] * random.randint(bool(factors), 4)
        for factor in factors:
            sizes[random.randrange(len(sizes))] *= factor
        return sizes

    factors = random.choices([2, 2, 3], k=random.randint(0, 4))
    return generic("stablehlo.reshape", [array(random, shape(), f32)], [TensorType(tuple(shape()), f32)])


def rearrange(random):
    shape, element = some_shape(random), random.choice(ELEMENTS)
    axes = shuffled(random, range(len(shape)))
    name, attributes = random.choice(
        [("transpose", lists(permutation=axes)), ("reverse", lists(dimensions=axes[:2]))]
    )
    return generic(
        f"stablehlo.{name}", [array(random, shape, element)], [unsized(len(shape), element)], attributes
    )


def static_slice(random):
    shape = some_shape(random, (1, 3))
    starts, limits = zip(*(sorted(random.randint(0, n) for _ in range(2)) for n in shape), strict=True)
    bounds = lists(start_indices=starts, limit_indices=limits, strides=[random.randint(1, 3) for _ in shape])
    return generic("stablehlo.slice", [array(random, shape, i16)], [unsized(len(shape), i16)], bounds)


def dynamic_slice(random):
    shape, integer = some_shape(random), random.choice(INTEGERS)
    sizes = [random.randint(min(n, 1), n) for n in shape]
    whole, starts = array(random, shape, f32), [awkward(random, [], integer) for _ in shape]
    results = [unsized(len(shape), f32)]
    if random.random() < 0.5:
        return generic("stablehlo.dynamic_slice", [whole, *starts], results, lists(slice_sizes=sizes))
    return generic("stablehlo.dynamic_update_slice", [whole, array(random, sizes, f32), *starts], results)


def concatenate(random):
    shape, element = some_shape(random, (1, 3)), random.choice(ELEMENTS)
    axis, lengths = random.randrange(len(shape)), some_shape(random, (1, 4))
    parts = [array(random, [*shape[:axis], length, *shape[axis + 1 :]], element) for length in lengths]
    return generic("stablehlo.concatenate", parts, [unsized(len(shape), element)], f"dimension = {axis}")


def pad(random):
    shape, element = some_shape(random), random.choice(ELEMENTS)
    low = [random.randint(-3, 3) for _ in shape]
    high = [max(random.randint(-3, 3), -size - edge) for size, edge in zip(shape, low, strict=True)]
    interior = [random.choice([0, 0, 1, 2]) for _ in shape]
    edges = lists(edge_padding_low=low, edge_padding_high=high, interior_padding=interior)
    arguments = [array(random, shape, element), array(random, [], element)]
    return generic("stablehlo.pad", arguments, [unsized(len(shape), element)], edges)


def dot(random):
    batch, rows, columns, summed = ([(role, n) for n in some_shape(random, (0, 2))] for role in "brck")
    element, result = random.choice([(f32, f32), (f16, f16), (bf16, f32), (i8, i32), (i1, i1), (i64, i64)])
    arguments, numbers = [], []
    for side, free in (("lhs", rows), ("rhs", columns)):
        axes = shuffled(random, list(enumerate(batch + summed + free)))
        arguments.append(array(random, [size for _, (_, size) in axes], element))
        places = sorted(range(len(axes)), key=lambda place, axes=axes: axes[place])
        numbers.append(f"{side}_batching_dimensions = {places[: len(batch)]}")
        numbers.append(f"{side}_contracting_dimensions = {places[len(batch) : len(batch + summed)]}")
    attributes = f"dot_dimension_numbers = #stablehlo.dot<{', '.join(numbers)}>"
    return generic(
        "stablehlo.dot_general", arguments, [unsized(len(batch + rows + columns), result)], attributes
    )


def window(random, rank, *names, least_edge=-1):
    edges = [[random.randint(least_edge, 2), random.randint(0, 2)] for _ in range(rank)]
    steps = lists(**{name: [random.choice([1, 1, 2, 3]) for _ in range(rank)] for name in names})
    return f"{steps}, padding = dense<{edges}> : tensor<{rank}x2xi64>"


def convolution(random):
    def laid_out(element, **sizes):
        labels = shuffled(random, sizes)
        shape = [sizes[label] for label in labels]
        return array(random, shape, element, range(-2, 3)), f"[{', '.join(labels).replace('s', '')}]"

    def spatial(most):
        return {f"s{axis}": random.randint(1, most) for axis in range(rank)}

    rank, element = random.randint(1, 2), random.choice([f32, f32, f16, i32])
    by_feature, by_batch = random.choice([(1, 1), (1, 1), (2, 1), (3, 1), (1, 2)])
    batch, inputs, outputs = (random.randint(1, 3) for _ in range(3))
    image, input_ = laid_out(element, b=batch * by_batch, f=inputs * by_feature, **spatial(7))
    kernel, weights = laid_out(element, i=inputs, o=outputs * by_feature * by_batch, **spatial(3))
    _, output = laid_out(element, b=0, f=0, **spatial(1))
    attributes = f"""dimension_numbers = #stablehlo.conv<{input_}x{weights}->{output}>,
      feature_group_count = {by_feature}, batch_group_count = {by_batch},
      window_reversal = array<i1: {", ".join(random.choices(["false", "true"], k=rank))}>,
      {window(random, rank, "window_strides", "lhs_dilation", "rhs_dilation")}"""
    return generic("stablehlo.convolution", [image, kernel], [unsized(rank + 2, element)], attributes)


def combiner(random):
    """A region, its element type, and the value that it leaves alone."""
    name, element, neutral = random.choice(
        [
            ("add", f32, 0),
            ("add", f16, 0),
            ("maximum", f32, -math.inf),
            ("minimum", UNSIGNED[0], 255),
            ("or", i1, 0),
            ("multiply", i32, 1),
        ]
    )
    return region(name, element), element, np.array(neutral, element.dtype)


def reduce(random):
    shape, (body, element, initial) = some_shape(random, (0, 4)), combiner(random)
    axes = random.sample(range(len(shape)), random.randint(0, len(shape)))
    results = [unsized(len(shape) - len(axes), element)]
    return generic(
        "stablehlo.reduce", [array(random, shape, element), initial], results, lists(dimensions=axes), [body]
    )


def reduce_window(random):
    shape, (body, element, initial) = some_shape(random, (1, 3), least=1), combiner(random)
    attributes = window(
        random, len(shape), "window_dimensions", "window_strides", "base_dilations", "window_dilations"
    )
    arguments = [array(random, shape, element), initial]
    return generic("stablehlo.reduce_window", arguments, [unsized(len(shape), element)], attributes, [body])


def select_and_scatter(random):
    whole, zero = array(random, some_shape(random, (1, 2), least=3), f32), np.array(0, np.float32)
    attributes = window(random, whole.ndim, "window_dimensions", "window_strides", least_edge=0)
    results, add = [unsized(whole.ndim, f32)], region("add", f32)
    pooling = parse(generic("stablehlo.reduce_window", [whole, zero], results, attributes, [add]).text())
    source = array(random, pooling.walk(stablehlo.ReduceWindow)[0].result.type.shape, f32)
    regions = [region("compare", f32, "GE"), add]
    return generic(
        "stablehlo.select_and_scatter", [whole, source, zero], results, attributes, regions, resizable=False
    )


def sort(random):
    shape, key = [random.randint(0, 3), random.randint(0, 21)], random.choice([i8, UNSIGNED[1], f32])
    one, origin = TensorType((), key), TensorType((), i32)
    body = region("compare", key, random.choice(["LT", "GT"])).replace(
        "):", f", %i: {origin}, %j: {origin}):", 1
    )
    arguments = [
        array(random, shape, one.element),
        np.arange(math.prod(shape), dtype=np.int32).reshape(shape),
    ]
    attributes = f"dimension = {random.choice([0, 1, -1])}, is_stable = true"
    return generic("stablehlo.sort", arguments, [unsized(2, key), unsized(2, i32)], attributes, [body])


def top_k(random):
    element, length = random.choice([f32, f16, i32, UNSIGNED[0]]), random.randint(1, 12)
    results = [unsized(2, element), unsized(2, i32)]
    return generic(
        "chlo.top_k", [array(random, [3, length], element)], results, f"k = {random.randint(1, length)}"
    )


def gather_or_scatter(random):
    shape = some_shape(random, (1, 3), least=1)
    roles = [random.choice(["window", "window", "collapsed", "batch"]) for _ in shape]
    windows, collapsed, batched = (
        [a for a, r in enumerate(roles) if r == role] for role in ("window", "collapsed", "batch")
    )
    indexed = random.sample(windows + collapsed, random.randint(0, len(windows + collapsed)))
    sizes = [random.randint(1, n) if axis in windows else 1 for axis, n in enumerate(shape)]
    choices = shuffled(
        random, [(axis, shape[axis]) for axis in batched] + [("free", n) for n in some_shape(random, (0, 2))]
    )
    vector_axis, axes = random.randint(0, len(choices)), list(choices)
    if len(indexed) != 1 or vector_axis < len(choices) or random.random() < 0.5:
        axes.insert(vector_axis, ("vector", len(indexed)))
    paired = [[owner for owner, _ in axes].index(axis) for axis in batched]
    offsets = sorted(random.sample(range(len(choices) + len(windows)), len(windows)))
    whole = array(random, shape, f32)
    indices = array(random, [n for _, n in axes], random.choice(INTEGERS), range(-1, 5))
    numbers = (*map(tuple, (offsets, collapsed, batched, paired, indexed)), vector_axis)
    if random.random() < 0.5:
        attributes = f"dimension_numbers = {stablehlo.GatherAxes(*numbers)}, {lists(slice_sizes=sizes)}"
        return generic(
            "stablehlo.gather", [whole, indices], [unsized(len(choices + windows), f32)], attributes
        )
    slices = [n for _, n in choices]
    for place, axis in zip(offsets, windows, strict=True):
        slices.insert(place, sizes[axis])
    arguments, body = [whole, indices, array(random, slices, f32)], region("add", f32)
    attributes = f"scatter_dimension_numbers = {stablehlo.ScatterAxes(*numbers)}"
    return generic("stablehlo.scatter", arguments, [unsized(len(shape), f32)], attributes, [body])


FAMILIES = [
    pointwise,
    compare,
    convert,
    bitcast,
    reduce_precision,
    select_or_clamp,
    broadcast,
    reshape,
    rearrange,
    static_slice,
    dynamic_slice,
    concatenate,
    pad,
    dot,
    convolution,
    reduce,
    reduce_window,
    select_and_scatter,
    sort,
    top_k,
    gather_or_scatter,
]
