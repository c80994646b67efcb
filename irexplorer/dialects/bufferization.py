"""`bufferization`: marks, while the IR is still on tensors, where memory will have to be copied."""

from collections.abc import Sequence

from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.ir import Dialect, Operand, Reads, Result, TensorType, Type

bufferization = Dialect("bufferization")


@bufferization.op("alloc_tensor", traits=[Reads])
class AllocTensor(DestinationStyle):
    """The same tensor in memory of its own, so that it can be overwritten while the original lives on."""

    source: Operand[TensorType]
    result: Result[TensorType]
    syntax = "() copy($source) : type($source, $result)"

    def infer_type(self) -> Type:
        return self.source.type

    @property
    def destination_positions(self) -> Sequence[int]:
        return [0]
