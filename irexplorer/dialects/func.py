"""`func`: functions, calls and returns."""

from irexplorer.dialects.interfaces import CallLike, FunctionLike, ReturnLike
from irexplorer.ir import Dialect

func = Dialect("func")


@func.op("func")
class Func(FunctionLike):
    """A function. A public one can be called from outside the program."""

    default_dialect = "func"


@func.op("call")
class Call(CallLike):
    """Run a function of this module on the operands, and give its results."""


@func.op("return")
class Return(ReturnLike):
    """Leave the function, with the operands as its results."""
