"""Small programs and their traces, for the tests of traces, views and the explorer."""

import random

import irexplorer.dialects
import irexplorer.passes.common  # noqa: F401  (registers the passes)
from irexplorer import ir, rewrite
from irexplorer.dialects import arith
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.trace import Trace

# `cse` removes %again, which changes %product.
REDUNDANT = """
func.func @main(%x: f32, %y: f32) -> f32 {
  %0 = arith.addf %x, %y : f32
  %again = arith.addf %x, %y : f32
  %1 = arith.subf %x, %y : f32
  %product = arith.mulf %0, %again : f32
  %2 = arith.divf %product, %1 : f32
  return %2 : f32
}
"""

DENSE_LAYER = """
func.func @main(%x: tensor<8x16xf32>, %w: tensor<16x32xf32>, %b: tensor<32xf32>) -> tensor<8x32xf32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<8x16xf32>, tensor<16x32xf32>) -> tensor<8x32xf32>
  %1 = stablehlo.broadcast_in_dim %b, dims = [1] : (tensor<32xf32>) -> tensor<8x32xf32>
  %2 = stablehlo.add %0, %1 : tensor<8x32xf32>
  %zero = stablehlo.constant dense<0.0> : tensor<8x32xf32>
  %3 = stablehlo.maximum %2, %zero : tensor<8x32xf32>
  return %3 : tensor<8x32xf32>
}
"""


def chain(length):
    """A function of `length` ops in a row, which all share one constant."""
    ops = "".join(f"  %{n + 1} = arith.mulf %{n}, %two : f32\n" for n in range(length))
    head = (
        "func.func @main(%x: f32) -> f32 {\n  %two = arith.constant 2.0 : f32\n  %0 = arith.negf %x : f32\n"
    )
    return f"{head}{ops}  return %{length} : f32\n}}"


def irregular_chain(length):
    """The same, but with no pattern in its ops, so that a graph finds no repeats to fold."""
    choose = random.Random(0).choice
    first, *rest = chain(length).split("mulf")
    return first + "".join(choose(["mulf", "addf", "divf", "maximumf", "minimumf"]) + each for each in rest)


@rewrite.rule
def subtract_by_adding(op: arith.SubF, build: ir.Builder) -> ir.Value:
    """Replace `x - y` with `x + -y`."""
    return build(arith.AddF(op.lhs, build(arith.NegF(op.rhs))))


def lower(module):
    """Get rid of subtraction."""
    rewrite.apply_rules(module, [subtract_by_adding], erase_dead=False)


def fail(module):
    """Give up half way."""
    lower(module)
    raise module.walk(arith.DivF)[0].error("no division today")


def trace_of(text, *passes):
    """Each pass is a name or a function of the module. With none, the whole default pipeline runs."""
    module = ir.parse(text)
    found = [rewrite.registered_passes.get(each) or rewrite.Pass(each.__name__, each) for each in passes]
    return Trace(module, list(map(rewrite.Step, found)) or default_pipeline().remaining(module))
