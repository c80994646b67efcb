import pytest

from support.targets import TARGETS, require_vulkan


@pytest.fixture(params=TARGETS)
def target(request):
    """Each back end in turn."""
    return request.param


def pytest_runtest_setup(item):
    if item.get_closest_marker("vulkan"):
        require_vulkan()
