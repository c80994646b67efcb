import gc
import os

import pytest

import irexplorer as ix
from irexplorer.runtime import vulkan


@pytest.fixture(autouse=True)
def adapter():
    try:
        return vulkan.adapters()[0]
    except ix.Error as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(error.message)


@pytest.fixture
def held():
    """A function that gives what the device holds now."""

    def held():
        gc.collect()
        counters = vulkan.counters()
        return counters["device_bytes"], counters["resources"]

    return held
