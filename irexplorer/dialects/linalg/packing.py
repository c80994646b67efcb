"""`linalg.pack`, as IREE's texts have it. Our own kernels pack by a change of indexing map instead."""

from irexplorer.dialects.interfaces import SyntaxOnly
from irexplorer.dialects.linalg.structured import linalg
from irexplorer.ir import Attr, Op, Operand, Operands, Pure, Result, TensorType


@linalg.op("pack", traits=[Pure, SyntaxOnly])
class Pack(Op):
    """Cut some axes into tiles, and lay each tile out contiguously, with ragged ones padded."""

    source: Operand[TensorType]
    dest: Operand[TensorType]
    padding: Operands
    inner_dims_pos: Attr[tuple[int, ...]]
    inner_tiles: Attr[tuple[int, ...]]
    result: Result[TensorType]
    syntax = (
        "$source{? padding_value($padding : type($padding))?} inner_dims_pos = $inner_dims_pos"
        " inner_tiles = $inner_tiles into $dest attr-dict : type($source) -> type($dest, $result)"
    )
