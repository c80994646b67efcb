"""Faults to plant in the compiler's passes, and a model that shows them.

Each is a function that spoils one op, and runs on every op of its kind as the last act of a pass.
"""

from contextlib import contextmanager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import irexplorer as ix
from irexplorer import ir, rewrite
from irexplorer.dialects import arith, stream
from irexplorer.dialects.scalar_ops import typed_attr


def model(x, w, b, v):
    hidden = np.maximum(x @ w + b, 0)
    centred = hidden - hidden.mean(axis=1, keepdims=True)
    normal = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + 1e-3)
    mixed = np.tanh(normal @ v) @ w
    scores = ix.transfer(mixed @ v + hidden, "b")
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def model_inputs():
    random = np.random.default_rng(0)
    return [
        random.normal(0, 0.3, shape).astype(np.float32) for shape in [(20, 32), (32, 32), (32,), (32, 32)]
    ]


def trace_of(source, *inputs, **options):
    """The trace, even if a pass fails."""
    try:
        return ix.trace(source, *inputs, **options)
    except ix.Error as error:
        return error.trace


class Fault(NamedTuple):
    position: str
    ops: str
    spoil: object
    kind: str = "differs"
    target: str = "cpu"
    ahead: bool = False
    """Whether it is the pass's first act instead."""

    @property
    def pass_name(self):
        return self.position.partition("/")[2].partition("#")[0]

    @property
    def devices(self):
        return {"a": self.target, "b": "cpu"}

    def __str__(self):
        return self.spoil.__name__

    def strike(self, module):
        for op in module.walk():
            if op.name == self.ops and op.is_placed:
                with rewrite.rewriting(self.spoil, op):
                    self.spoil(op)

    @contextmanager
    def planted(self):
        run = rewrite.Step.run

        def faulty(step, module):
            if step.position == self.position and self.ahead:
                self.strike(module)
            run(step, module)
            if step.position == self.position and not self.ahead:
                self.strike(module)

        with patch.object(rewrite.Step, "run", faulty):
            yield


def _become(op, kind):
    op.replace_with([ir.Builder.before(op)(kind(*op.operands))])


def swap_operands(op):
    op.set_operands(op.operands[::-1])


def take_minimum(op):
    _become(op, arith.MinimumF)


def multiply_instead(op):
    _become(op, arith.MulF)


def skip_op(op):
    op.replace_with(op.operands[:1])


def transpose_square_input(op):
    maps = list(op.attributes["indexing_maps"])
    shape = op.operands[1].type.shape
    if len(maps[1].results) == 2 and shape[0] == shape[1]:
        maps[1] = ir.AffineMap(maps[1].dim_count, maps[1].results[::-1])
        op.set_attribute("indexing_maps", tuple(maps))


def forget_to_fill(op):
    op.replace_with(op.operands[-1:])


def flush_small_constant(op):
    if op.result.type is ir.f32 and 0 < op.value.array < 0.01:
        op.set_attribute("value", typed_attr(0, ir.f32))


def raise_key_error(op):
    raise KeyError(op.name)


def use_before_definition(op):
    if op.next.operands and op.next.operands[0] is op.result:
        op.move_after(op.next)


def lose_affinity(op):
    op.set_attribute("affinity", None)


def drop_wait(op):
    if op.after:
        op.after = ir.Builder.before(op)(stream.TimepointImmediate())


def overlap_buffers(op):
    for offset in op.results[2:]:
        offset.replace_uses(op.results[1])


def skip_last_trip(op):
    build = ir.Builder.before(op)
    op.set_operand(1, build(arith.SubI(op.operands[1], op.operands[2])))


def read_next_row(op):
    if len(op.operands) > 1:
        build = ir.Builder.before(op)
        op.set_operand(1, build(arith.AddI(op.operands[1], arith.constant(build, 1))))


def fuse_wrong_operand(op):
    op.set_operands([op.operands[0], op.operands[2], op.operands[1]])


def mistype_coefficient(op):
    number = op.value.array
    if number.dtype == np.float32 and number.size and abs(number.flat[0] - 1 / 6) < 1e-3:
        op.set_attribute("value", typed_attr(0.1767, op.result.type))


def drop_store(op):
    op.erase()


def drop_host_wait(op):
    op.erase()


def invert_quotient(op):
    swap_operands(op)


def miscompile_for_cpu(op):
    swap_operands(op)


def miscompile_for_vulkan(op):
    swap_operands(op)


def drop_barrier(op):
    op.erase()


FAULTS = [
    Fault("input/iree-stablehlo-to-iree-input", "arith.subf", swap_operands),
    Fault(
        "global-optimization/iree-global-opt-generalize-linalg-named-ops",
        "linalg.fill",
        forget_to_fill,
        ahead=True,
    ),
    Fault("global-optimization/canonicalize", "arith.constant", flush_small_constant),
    Fault("global-optimization/irexplorer-normalize-loop-nests", "linalg.generic", transpose_square_input),
    Fault("global-optimization/iree-dispatch-creation-elementwise-op-fusion", "math.tanh", skip_op),
    Fault(
        "dispatch-creation/iree-dispatch-creation-collapse-dimensions", "math.exp", raise_key_error, "raises"
    ),
    Fault("dispatch-creation/iree-dispatch-creation-form-dispatch-regions", "arith.maximumf", take_minimum),
    Fault("flow/iree-flow-outline-dispatch-regions", "arith.subf", use_before_definition, "invalid"),
    Fault("stream/iree-stream-refine-usage", "stream.async.dispatch", lose_affinity, "fails"),
    Fault("stream/iree-stream-schedule-execution", "stream.async.execute", drop_wait, "fails"),
    Fault("stream/iree-stream-layout-slices", "stream.resource.pack", overlap_buffers, ahead=True),
    Fault("executable-sources/iree-hal-materialize-interfaces", "arith.divf", multiply_instead),
    Fault("executable-targets/iree-llvmcpu-tile-reductions", "scf.for", skip_last_trip),
    Fault(
        "executable-targets/iree-codegen-generic-vectorization",
        "vector.transfer_read",
        read_next_row,
        "fails",
    ),
    Fault(
        "executable-targets/iree-codegen-iree-comprehensive-bufferize", "vector.transfer_write", drop_store
    ),
    Fault("executable-targets/math-uplift-to-fma", "math.fma", fuse_wrong_operand),
    Fault("executable-targets/iree-codegen-math-transform", "arith.constant", mistype_coefficient),
    Fault(
        "executable-targets/iree-codegen-gpu-tile-to-threads", "arith.divf", invert_quotient, target="vulkan"
    ),
    Fault("hal/iree-hal-conversion", "hal.command_buffer.execution_barrier", drop_barrier, "fails"),
    Fault("vm/convert-scf-to-cf", "hal.fence.await", drop_host_wait, "fails"),
]

# These strike inside the step that makes binaries, so no IR that can be interpreted is wrong.
_SERIALIZE = "hal/iree-hal-serialize-all-executables"
DEVICE_FAULTS = [
    Fault(_SERIALIZE, "arith.divf", miscompile_for_cpu, "device", ahead=True),
    Fault(_SERIALIZE, "arith.subf", miscompile_for_vulkan, "device", target="vulkan", ahead=True),
]
