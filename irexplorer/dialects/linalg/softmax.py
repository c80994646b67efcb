"""`linalg.softmax`, the one op of the dialect that is several loop nests."""

from collections.abc import Sequence

from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.dialects.linalg.structured import linalg
from irexplorer.ir import Attr, FloatType, Operand, Pure, Result, TensorType, check_types


@linalg.op("softmax", traits=[Pure])
class Softmax(DestinationStyle):
    """The exponential of each element, divided by the sum of those along one axis."""

    input: Operand[TensorType]
    output: Operand[TensorType]
    dimension: Attr[int]
    result: Result[TensorType]
    syntax = (
        "attr-dict dimension($dimension) ins($input : type($input)) outs($output : type($output))"
        " -> type($result)"
    )

    @property
    def destination_positions(self) -> Sequence[int]:
        return [1]

    def verify(self) -> None:
        type_ = self.input.type
        check_types(self, [self.output, self.result], [type_, type_], "the output and the result")
        if not isinstance(type_.element, FloatType):
            raise self.error(f"linalg.softmax needs floats, not {type_}")
        if not 0 <= self.dimension < type_.rank:
            raise self.error(f"{type_} has no axis {self.dimension}")
