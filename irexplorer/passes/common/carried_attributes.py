"""Keeps what the user said about an op, such as its device, while lowering replaces the op by others."""

from contextlib import AbstractContextManager

from irexplorer.dialects import hal, linalg, stream
from irexplorer.dialects.interfaces import HoistableAttribute
from irexplorer.dialects.stablehlo import TensorOp
from irexplorer.ir import Op
from irexplorer.ir.observer import Observer, observed_by
from irexplorer.rewrite import Declined


def carrying_attributes() -> AbstractContextManager[None]:
    """For a while, each new computation gets the placement and hoistable attributes of its origin."""
    return observed_by(_Carrier())


class _Carrier(Observer):
    def op_derived(self, op: Op, origin: Op) -> None:
        if isinstance(op, linalg.Structured | TensorOp):
            for name, value in origin.attributes.items():
                if isinstance(value, HoistableAttribute | hal.Placement) and name not in op.attributes:
                    op.set_attribute(name, value)


def placed_apart(producer: Op, consumer: Op) -> Declined | None:
    """A producer that the user placed cannot join a kernel that may run elsewhere."""
    if producer.attributes.get(stream.AFFINITY) in (None, consumer.attributes.get(stream.AFFINITY)):
        return None
    return Declined("the producer has an affinity of its own", obstacle=producer)
