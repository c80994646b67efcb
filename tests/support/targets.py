"""The back ends on which every test that executes a program runs."""

import functools
import os
from types import SimpleNamespace

import llvmlite.binding as llvm
import pytest

import irexplorer as ix
from irexplorer.runtime.cpu import describe_cpu, target

VULKAN = pytest.param("vulkan", marks=pytest.mark.vulkan)
TARGETS = ["cpu", VULKAN]


@functools.cache
def _why_no_vulkan():
    try:
        ix.compile("func.func @main() { return }", target="vulkan")
    except ix.Error as error:
        return str(error)
    return None


def require_vulkan():
    """A missing device is a skip, never a pass. In CI it is a failure."""
    if reason := _why_no_vulkan():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def can_run(name):
    """Whether this machine has all the instructions of a named processor."""
    cpu, host = describe_cpu(name), describe_cpu()
    return cpu.architecture == host.architecture and cpu.features <= host.features


def pretend_host_is(name):
    """Make LLVM report another processor, in this process. All that we know of the host comes from there."""
    if not can_run(name):
        raise pytest.UsageError(f"this machine cannot run code for {name}")
    features = describe_cpu(name).cpu_features
    llvm.get_host_cpu_name = lambda: name
    llvm.get_host_cpu_features = lambda: SimpleNamespace(flatten=lambda: features)
    describe_cpu.cache_clear()
    target._host_features.cache_clear()
