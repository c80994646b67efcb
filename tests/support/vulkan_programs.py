"""Programs for the tests of the Vulkan driver, each compiled once."""

import functools

import numpy as np

from irexplorer.backends.llvm.host import compile_host
from irexplorer.ir import parse
from irexplorer.passes.pipeline import default_pipeline
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime import LoadedModule

X = np.arange(4, dtype=np.float32)

PURE = """
func.func @scale(%x: tensor<4xf32>) -> tensor<4xf32> {
  %w = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %y = arith.mulf %x, %w : tensor<4xf32>
  return %y : tensor<4xf32>
}
func.func @square(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
func.func @fibonacci(%first: tensor<4xi32>, %trips: index) -> tensor<4xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last:2 = scf.for %i = %c0 to %trips step %c1
      iter_args(%a = %first, %b = %first) -> (tensor<4xi32>, tensor<4xi32>) {
    %sum = arith.addi %a, %b : tensor<4xi32>
    scf.yield %b, %sum : tensor<4xi32>, tensor<4xi32>
  }
  return %last#1 : tensor<4xi32>
}
func.func @negated_element(%x: tensor<4xf32>, %i: index) -> f32 {
  %y = arith.negf %x : tensor<4xf32>
  %kept = util.optimization_barrier %y : tensor<4xf32>
  %element = tensor.extract %kept[%i] : tensor<4xf32>
  return %element : f32
}
func.func @gather(%x: tensor<4xf32>, %where: tensor<2xi32>) -> tensor<2xf32> {
  %y = tensor.generate {
  ^bb0(%i: index):
    %word = tensor.extract %where[%i] : tensor<2xi32>
    %j = arith.index_cast %word : i32 to index
    %element = tensor.extract %x[%j] : tensor<4xf32>
    tensor.yield %element : f32
  } : tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @ones(%n: index) -> tensor<?xf32> {
  %one = arith.constant 1.0 : f32
  %y = tensor.splat %one[%n] : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""

STATEFUL = """
util.global private mutable @total = dense<0.0> : tensor<4xf32>
func.func @accumulate(%x: tensor<4xf32>) -> tensor<4xf32> {
  %old = util.global.load @total : tensor<4xf32>
  %new = arith.addf %old, %x : tensor<4xf32>
  util.global.store %new, @total : tensor<4xf32>
  return %new : tensor<4xf32>
}
"""

THERE_AND_BACK = """
func.func @main(%x: tensor<4xf32>, %w: tensor<4xf32> {iree.abi.affinity = #hal.device.promise<@b>})
    -> tensor<4xf32> {
  %double = arith.addf %x, %x : tensor<4xf32>
  %there = flow.tensor.transfer %double : tensor<4xf32> to #hal.device.promise<@b>
  %product = arith.mulf %there, %w : tensor<4xf32>
  %back = flow.tensor.transfer %product : tensor<4xf32> to #hal.device.promise<@a>
  %y = arith.subf %back, %x : tensor<4xf32>
  return %y : tensor<4xf32>
}
"""


@functools.cache
def image(text, target="vulkan", **devices):
    module = parse(text)
    run_pipeline(module, default_pipeline(target, devices).remaining(module))
    return compile_host(module)


def load(text=PURE, target="vulkan", **devices):
    """A newly loaded copy of a program."""
    return LoadedModule(image(text, target, **devices))
