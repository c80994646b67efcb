"""The back ends on which every test that executes a program runs."""

import functools
import os

import pytest

import irexplorer as ix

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
