"""Describe this machine, and check that each part of the installation works. Exits with 1 if not."""

import platform
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from importlib.resources import files

from irexplorer import api
from irexplorer.errors import Error

_LIBRARIES = ("numpy", "ml_dtypes", "llvmlite", "ipython", "ipywidgets", "anywidget", "jupyterlab")
_SQUARE = """
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0]
      : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  return %y : tensor<2x2xf32>
}
"""


def add_arguments(parser: ArgumentParser) -> None:
    """It has none."""


def main(arguments: Namespace) -> int:
    checks: dict[str, Callable[[], str]] = {
        "python": lambda: f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        **{name: partial(version, name) for name in _LIBRARIES},
        "processor": _processor,
        "threads": _threads,
        "cache": _cache,
        "explorer": _explorer,
        "lessons": _lessons,
        "interpreter": partial(_try_target, "interpreter"),
        "cpu target": partial(_try_target, "cpu"),
    }
    healthy = [_report(name, check) for name, check in checks.items()]
    if _list_vulkan_devices():
        healthy.append(_report("gpu target", partial(_try_target, "vulkan")))
    return 0 if all(healthy) else 1


def _list_vulkan_devices() -> bool:
    """Say whether there is one. Having none is no fault, since the CPU target needs none."""
    from irexplorer.runtime import vulkan

    try:
        usable = vulkan.adapters()
    except Error as error:
        print(f"absent  {'vulkan':12} {str(error).removeprefix('error: ')}", flush=True)
        return False
    from irexplorer.runtime.vulkan.instance import all_adapters

    for adapter in all_adapters():
        if adapter in usable:
            _report(f"vulkan:{usable.index(adapter)}", adapter.describe)
        else:
            print(f"unfit   {'vulkan':12} {adapter.name} lacks {', '.join(adapter.lacks)}", flush=True)
    return True


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"ok      {name:12} {check()}", flush=True)
    except Exception as error:  # A broken installation can fail in any way, and the other checks still tell.
        print(f"FAILED  {name:12} {str(error).removeprefix('error: ')}", flush=True)
        return False
    return True


def _processor() -> str:
    from irexplorer.runtime.cpu import describe_cpu

    cpu = describe_cpu()
    registers = f"{cpu.vector_registers} vector registers of {8 * cpu.native_vector_size} bits"
    return f"{cpu.cpu}, {registers}, {cpu.l1_bytes >> 10} KiB L1, {cpu.l2_bytes >> 10} KiB L2"


def _threads() -> str:
    from irexplorer.runtime.cpu import thread_count

    return f"{thread_count()} (IRX_NUM_THREADS overrides this)"


def _cache() -> str:
    from irexplorer.api.storage.cache import Cache

    return Cache.configured().describe()


def _explorer() -> str:
    if not files("irexplorer.notebook").joinpath("static", "explorer.js").is_file():
        raise Error("its front end has not been built", remedy="run make lab in the repository")
    return "its front end is built"


def _lessons() -> str:
    from irexplorer.course.handout import lesson_files

    return f"{len(lesson_files())}, which irx lab copies out"


def _try_target(target: str) -> str:
    result = api.compile(_SQUARE, target=target, cache=False)([[1, 2], [3, 4]]).tolist()
    if result != [[7, 10], [15, 22]]:
        raise Error(f"it squares [[1, 2], [3, 4]] to {result}")
    return "multiplies matrices correctly"
