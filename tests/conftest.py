import gc
import os
import tempfile

import pytest

from support.targets import TARGETS, pretend_host_is, require_vulkan

SLOW_FOLDERS = "browser", "course", "notebook"


def pytest_addoption(parser):
    parser.addoption("--cpu", help="test as if this machine had a lesser processor, such as x86-64-v2")
    parser.addoption("--downloads", action="store_true", help="also run the lessons that download models")
    parser.addoption("--every-step", action="store_true", help="interpret each step of each case, not half")
    parser.addoption("--everywhere", action="store_true", help="run all the checks for other systems")


def pytest_configure(config):
    """Keep the user's cache out of reach, of subprocesses and kernels too. Only its own tests turn one on."""
    folder = tempfile.TemporaryDirectory(prefix="irx-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ.update(IRX_CACHE_DIR=folder.name, IRX_CACHE_MEGABYTES="0")
    if config.getoption("cpu"):
        pretend_host_is(config.getoption("cpu"))


@pytest.fixture(params=TARGETS)
def target(request):
    """Each back end in turn."""
    return request.param


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left with one at the end."""
    items.sort(
        key=lambda item: (item.path.name != "test_files.py", item.path.parent.name not in SLOW_FOLDERS)
    )


def pytest_collection_finish():
    """Every collection of garbage would otherwise scan PyTorch, JAX and all else that the tests import."""
    gc.freeze()


def pytest_runtest_setup(item):
    if item.get_closest_marker("downloads") and not item.config.getoption("downloads"):
        pytest.skip("it downloads models; pass --downloads to run it")
    if item.get_closest_marker("vulkan"):
        require_vulkan()
