"""Named ops that add up products: matrix multiplications and their relatives."""

from typing import ClassVar

from irexplorer.dialects.linalg.named import ADD, MULTIPLY, SUBTRACT, Named, arithmetic
from irexplorer.dialects.linalg.structured import linalg
from irexplorer.ir import AffineExpr, AffineMap, Attr, Builder, Value
from irexplorer.ir.affine import dim


class Contraction(Named):
    """Adds products into its output.

    `einsum` names each axis's loop; `Hh` is a window `h` sliding along `H`.
    """

    input_count = 2
    einsum: ClassVar[str]

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        operands = [operand.split() for operand in self.einsum.replace("->", ",").split(",")]
        loops = list(dict.fromkeys([*operands[-1], *operands[1], *"".join(operands[0])]))
        return tuple(AffineMap.of(len(loops), self._indices(axes, loops)) for axes in operands)

    def _indices(self, axes: list[str], loops: list[str]) -> list[AffineExpr]:
        return [dim(loops.index(axis)) for axis in axes]

    def compute(self, build: Builder, *elements: Value) -> Value:
        return arithmetic(build, ADD, elements[2], arithmetic(build, MULTIPLY, *elements[:2]))


class Remappable(Contraction):
    """A contraction whose operands may be transposed or broadcast by giving their maps."""

    indexing_maps: Attr[tuple[AffineMap, ...] | None]
    syntax = f"{{? indexing_maps = $indexing_maps?}} {Named.syntax}"

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        return self.indexing_maps or super().maps


class Quantized(Contraction):
    """Takes two scalars more: the zero points, which it subtracts from the two factors."""

    input_count = 4

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        lhs, rhs, output = super().maps
        scalar = AffineMap(output.dim_count, ())
        return lhs, rhs, scalar, scalar, output

    def compute(self, build: Builder, *elements: Value) -> Value:
        factors = [
            arithmetic(build, SUBTRACT, *pair) for pair in zip(elements[:2], elements[2:4], strict=True)
        ]
        return super().compute(build, *factors, elements[4])


@linalg.op("matmul")
class Matmul(Remappable):
    """Add the product of two matrices to a third."""

    einsum = "m k, k n -> m n"


@linalg.op("batch_matmul")
class BatchMatmul(Remappable):
    """A matrix multiplication for each index of the first axis."""

    einsum = "b m k, b k n -> b m n"


@linalg.op("contract")
class Contract(Remappable):
    """Add up products along whichever loops the indexing maps leave out of the output."""

    indexing_maps: Attr[tuple[AffineMap, ...]]
    syntax = f"indexing_maps = $indexing_maps {Named.syntax}"
    einsum = ", ->"


@linalg.op("batch_matvec")
class BatchMatvec(Contraction):
    """A product of a matrix and a vector for each index of the first axis."""

    einsum = "b m k, b k -> b m"


@linalg.op("matvec")
class Matvec(Contraction):
    """Add the product of a matrix and a vector to a vector."""

    einsum = "m k, k -> m"


@linalg.op("vecmat")
class Vecmat(Contraction):
    """Add the product of a vector and a matrix to a vector."""

    einsum = "k, k n -> n"


@linalg.op("dot")
class Dot(Contraction):
    """Add the dot product of two vectors to a scalar."""

    einsum = "k, k -> "


@linalg.op("batch_vecmat")
class BatchVecmat(Contraction):
    """A product of a vector and a matrix for each index of the first axis."""

    einsum = "b k, b k n -> b n"


@linalg.op("batch_reduce_matmul")
class BatchReduceMatmul(Remappable):
    """Add the products of a batch of pairs of matrices to one matrix."""

    einsum = "b m k, b k n -> m n"


@linalg.op("matmul_transpose_a")
class MatmulTransposeA(Contraction):
    """A matrix multiplication whose first factor is given transposed."""

    einsum = "k m, k n -> m n"


@linalg.op("matmul_transpose_b")
class MatmulTransposeB(Contraction):
    """A matrix multiplication whose second factor is given transposed."""

    einsum = "m k, n k -> m n"


@linalg.op("batch_matmul_transpose_a")
class BatchMatmulTransposeA(Contraction):
    """`matmul_transpose_a` for each index of the first axis."""

    einsum = "b k m, b k n -> b m n"


@linalg.op("batch_matmul_transpose_b")
class BatchMatmulTransposeB(Contraction):
    """`matmul_transpose_b` for each index of the first axis."""

    einsum = "b m k, b n k -> b m n"


@linalg.op("mmt4d")
class Mmt4D(Contraction):
    """A product of two matrices of tiles, of which the second is given transposed."""

    einsum = "M K m k, N K n k -> M N m n"


@linalg.op("batch_mmt4d")
class BatchMmt4D(Contraction):
    """`mmt4d` for each index of the first axis."""

    einsum = "b M K m k, b N K n k -> b M N m n"


@linalg.op("quantized_matmul")
class QuantizedMatmul(Quantized):
    """A matrix multiplication, after subtracting a zero point from each factor."""

    einsum = "m k, k n -> m n"


@linalg.op("quantized_batch_matmul")
class QuantizedBatchMatmul(Quantized):
    """`quantized_matmul` for each index of the first axis."""

    einsum = "b m k, b k n -> b m n"
