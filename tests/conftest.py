import os
import tempfile

import pytest

from support.targets import TARGETS, require_vulkan

SLOW_FOLDERS = "browser", "notebook"


def pytest_configure(config):
    """Keep the user's cache out of reach, of subprocesses and kernels too. Only its own tests turn one on."""
    folder = tempfile.TemporaryDirectory(prefix="irx-cache-")
    config.add_cleanup(folder.cleanup)
    os.environ.update(IRX_CACHE_DIR=folder.name, IRX_CACHE_MEGABYTES="0")


@pytest.fixture(params=TARGETS)
def target(request):
    """Each back end in turn."""
    return request.param


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no worker is left with one at the end."""
    items.sort(
        key=lambda item: (item.path.name != "test_files.py", item.path.parent.name not in SLOW_FOLDERS)
    )


def pytest_runtest_setup(item):
    if item.get_closest_marker("vulkan"):
        require_vulkan()
