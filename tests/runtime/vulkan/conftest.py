import gc

import pytest

from irexplorer.runtime import vulkan
from support.targets import require_vulkan


@pytest.fixture(autouse=True)
def adapter():
    require_vulkan()
    return vulkan.adapters()[0]


@pytest.fixture
def held():
    """A function that gives what the device holds now."""

    def held():
        gc.collect()
        counters = vulkan.counters()
        return counters["device_bytes"], counters["resources"]

    return held
