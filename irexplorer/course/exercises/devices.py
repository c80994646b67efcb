"""Lesson 11: place work on a device, and choose code by a device."""

from dataclasses import dataclass
from typing import Any, Final

import numpy as np

from irexplorer import api
from irexplorer.api.extending.declaring import constant_of
from irexplorer.course.answers import function_in, module_in
from irexplorer.course.catalogue import exercises_of
from irexplorer.course.comparing import compare
from irexplorer.course.verdict import Blank, Wrong
from irexplorer.dialects import hal
from irexplorer.interpreter import Interpreter
from irexplorer.interpreter.devices import CPU, Device
from irexplorer.runtime import vulkan

exercise = exercises_of("11_devices")

_USERS: Final = 16
_WIDTH: Final = 32


@exercise
def best_scores(answer: object) -> str:
    random = np.random.default_rng(0)
    table = random.standard_normal((1000, _WIDTH), np.float32) / 8
    ids = random.integers(len(table), size=(_USERS, 8))
    trace = api.trace(function_in(answer), table, ids, devices={"cpu": "cpu", "gpu": "vulkan"})
    # A plan counts the bytes of a copy twice: as read, and as written.
    copies = [(command.bytes or 0) // 2 for command in trace.plan.commands if command.name == "copy"]
    if not copies:
        if "transfer" not in getattr(getattr(answer, "__code__", None), "co_names", ()):
            raise Blank
        hint = '`ix.transfer(x, "gpu")` gives a new tensor, and leaves `x` where it is. Use what it gives.'
        raise Wrong("Nothing moves to the GPU.", hint)
    placed = trace["irexplorer-stream-place-on-devices"]
    compare(
        placed.run, _scorer(trace), [{"table": table, "ids": ids}], "Add transfers, and change nothing else."
    )
    if on_cpu := [name for name in _kernels_on_cpu(trace) if "matmul" in name]:
        hint = "Work follows a transferred input, so transfer something that the first matmul depends on."
        raise Wrong("A matmul runs on the CPU.", hint, {"kernel": on_cpu[0]})
    fewest = (_USERS * _WIDTH + _USERS) * table.itemsize
    if sum(copies) > fewest:
        hint = "Write down the shape of each variable. Which is the smallest before the matmuls, and after?"
        evidence = {"bytes in each transfer": ", ".join(f"{each:,}" for each in copies)}
        raise Wrong(f"A call moves {sum(copies):,} bytes, and {fewest:,} are enough.", hint, evidence)
    return f"A call moves {fewest:,} bytes, and the table of {table.nbytes:,} stays where it is."


def _scorer(trace: Any) -> Any:
    """The lesson's model, with the weights that the answer holds."""
    constants = (constant_of(op.result) for op in trace[0].module.walk() if op.name == "stablehlo.constant")
    by_shape = {each.shape: each for each in constants if each is not None}
    first, second = by_shape.get((_WIDTH, 64)), by_shape.get((64, 100))
    if first is None or second is None:
        raise Wrong(
            "Your function does not use both `first` and `second`.", "Add transfers, and nothing else."
        )
    return lambda table, ids: (np.tanh(table[ids].mean(axis=1) @ first) @ second).max(axis=1)


def _kernels_on_cpu(trace: Any) -> list[str]:
    variants = trace["iree-hal-materialize-interfaces"].module.walk(hal.ExecutableVariant)
    on_cpu = (each for each in variants if each.target.binary_format != vulkan.EXECUTABLE_FORMAT)
    return [export.sym_name for each in on_cpu for export in each.walk(hal.ExecutableExport)]


@dataclass(frozen=True)
class _ImaginedGpu(Device):
    shares_memory: bool

    def answer(self, category: str, key: str) -> int | None:
        if (category, key) == ("hal.device", "unified_memory"):
            return self.shares_memory
        return vulkan.answer(category, key)


@exercise
def delivery(answer: object) -> str:
    module = module_in(answer, "(!hal.device) -> i32")
    main = next(op for op in module.children() if getattr(op, "is_public", False))
    devices = {
        "a CPU": CPU,
        "a GPU that shares the host's memory": _ImaginedGpu(vulkan.DEVICE_ID, 0, shares_memory=True),
        "a GPU with memory of its own": _ImaginedGpu(vulkan.DEVICE_ID, 0, shares_memory=False),
    }
    for expected, (kind, device) in enumerate(devices.items()):
        (found,) = Interpreter(module).call(main, device)
        if found != expected:
            hint = "The first condition that holds wins, and a CPU shares the host's memory too."
            raise Wrong(f"On {kind} your switch gives {found}, and should give {expected}.", hint)
    return "Conditions may overlap, so their order is part of a switch's meaning."
