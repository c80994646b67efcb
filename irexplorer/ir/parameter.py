"""Parameters: tensors that the IR names, but does not hold.

    util.global private @fc.weight = #flow.parameter.named<"model.0f3a..."::"fc.weight"> : tensor<10x64xf32>

A parameter is no `TypedAttr`, so no constant op can hold it and no pass can fold it. The code that comes out
of the compiler thus depends on its type alone, and serves any data.
"""

from __future__ import annotations

from dataclasses import field
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from irexplorer import weights
from irexplorer.errors import Error
from irexplorer.ir.attributes import Attribute, Show
from irexplorer.ir.dense import held_as
from irexplorer.ir.records import record
from irexplorer.ir.types import ComplexType, TensorType

if TYPE_CHECKING:
    from irexplorer.ir.attribute_parser import AttributeParser
    from irexplorer.ir.core import Op


@record
class Parameter(Attribute):
    """Data that is kept outside the program, under a key and optionally a scope."""

    scope: str
    key: str
    type: TensorType
    weight: weights.Weight = field(compare=False, repr=False)

    @staticmethod
    def of(weight: weights.Weight, type_: TensorType) -> Parameter:
        return Parameter(weight.scope, weight.key, type_, weight)

    @property
    def array(self) -> np.ndarray[Any, Any]:
        """The data, for running the program. Passes must not ask."""
        return self.weight.snapshot().view(self.type.element.dtype).reshape(self.type.shape)

    def with_type(self, type_: TensorType) -> Parameter:
        """The same bits under another sign."""
        return Parameter.of(self.weight, type_)

    @classmethod
    def parse(cls, parser: AttributeParser) -> Self:
        start = parser.position
        parser.expect("<")
        scope, key = "", parser.string()
        if parser.accept("::"):
            scope, key = key, parser.string()
        parser.expect(">", ":")
        type_ = parser.checked(parser.type, TensorType, "a tensor type")
        if not type_.is_static or isinstance(type_.element, ComplexType):
            remedy = "give it a static shape, and store the two parts of complex numbers apart"
            raise parser.error(f"a parameter cannot be a {type_}", start, remedy=remedy)
        try:
            weight = weights.find(weights.Weight(scope, key, type_.shape, held_as(type_.element)))
        except Error as error:
            remedy = "restore its type, or rename its scope and pass other data as parameters="
            raise parser.error(error.message, start, cause=error.cause, remedy=remedy) from None
        return cls(scope, key, type_, weight)

    def format(self, show: Show) -> str:
        path = f"{show(self.scope)}::{show(self.key)}" if self.scope else show(self.key)
        return f"{self.spelling}<{path}> : {self.type}"


def parameters_in(root: Op) -> list[tuple[Op, str, Parameter]]:
    """Each op that holds a parameter, with the name of the attribute."""
    held = ((op, name, value) for op in root.walk() for name, value in op.attributes.items())
    return [each for each in held if isinstance(each[2], Parameter)]


def weights_in(root: Op) -> list[weights.Weight]:
    """The weights that an op names at any depth, each once."""
    return list({each.weight.name: each.weight for _, _, each in parameters_in(root)}.values())
