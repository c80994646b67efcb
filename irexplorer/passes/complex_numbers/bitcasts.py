"""A `complex<f64>` as two `complex<f32>`, and back. Each part of the one is a whole number of the other."""

from irexplorer.dialects import arith, linalg
from irexplorer.dialects import complex as complex_ops
from irexplorer.ir import AffineMap, Builder, ComplexType, Value, f32, f64, i32, i64
from irexplorer.ir.affine import dim
from irexplorer.passes.codegen.functions.terms import Term, where
from irexplorer.passes.complex_numbers.pairs import Pair
from irexplorer.passes.complex_numbers.parts import evaluate
from irexplorer.passes.input.lowering.indices import IndexMath
from irexplorer.passes.input.lowering.nests import tabulate


def narrowed(build: Builder, source: Value) -> Value:
    rank = source.type.rank

    def halves(z: Pair) -> Pair:
        is_first = Term(z.re.build(linalg.LoopIndex(rank)), z.re.build).equals(0)
        bits = where(is_first, z.re, z.im).bits()
        return Pair(*(half.cast(arith.TruncI, i32).from_bits() for half in (bits, bits >> 32)))

    sizes, whole = [*IndexMath(build).sizes(source), 2], (source, AffineMap.selecting(rank + 1, range(rank)))
    return tabulate(build, sizes, [ComplexType(f32)], [whole], lambda at, z: evaluate(at, halves, z))[0]


def widened(build: Builder, source: Value) -> Value:
    def joined(z: Pair) -> Term:
        low, high = (half.bits().cast(arith.ExtUI, i64) for half in z)
        return (low | high << 32).from_bits()

    def element(at: Builder, *parts: Value) -> Value:
        return at(complex_ops.Create(*(evaluate(at, joined, part) for part in parts)))

    sizes = IndexMath(build).sizes(source)[:-1]
    reads = [(source, AffineMap.of(len(sizes), [*map(dim, range(len(sizes))), part])) for part in range(2)]
    return tabulate(build, sizes, [ComplexType(f64)], reads, element)[0]
