"""What a user is told when Vulkan cannot do something, and that all else still works."""

import _thread
import copy
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import irexplorer as ix
from irexplorer.runtime import vulkan
from irexplorer.runtime.direct import Kernels
from irexplorer.runtime.native import address_of
from irexplorer.runtime.native.jit import callback
from irexplorer.runtime.vulkan import loader
from support.vulkan_programs import STATEFUL, X, load

ONES = np.ones(4, np.int32)
DEVICE_LOST, OUT_OF_DEVICE_MEMORY = -4, -2


@callback
def lose_device(device: int, info: int, timeout: int) -> int:
    return DEVICE_LOST


def python(*arguments, **environment):
    """The output of a new process that must succeed."""
    root = Path(__file__).parents[3]
    command, variables = [sys.executable, *arguments], os.environ | environment
    done = subprocess.run(command, cwd=root, env=variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def private(adapter, monkeypatch):
    """The same hardware with a logical device of its own, so that other tests' programs come to no harm."""
    twin = copy.copy(adapter)
    monkeypatch.setattr(vulkan, "adapters", lambda: [twin])
    return twin


def test_a_lost_device_fails_its_programs_and_a_new_one_works(private):
    from irexplorer.runtime.vulkan.binding import lib
    from irexplorer.runtime.vulkan.connection import connect

    scale, connection = load().functions["scale"], connect(private)
    y = scale(X)
    connection.queue.wait = address_of(lose_device)
    for action in (lambda: scale(X), lambda: scale(X), lambda: y[0]):
        with pytest.raises(ix.Error, match=r"(?s)device was lost.*compile the program again"):
            action()
    lib.vkDeviceWaitIdle(connection.logical.handle)  # A device that is really lost has nothing pending.
    assert load().functions["scale"](X).tolist() == [0, 2, 6, 12]


def test_too_little_memory_empties_the_caches_and_then_says_so(private, monkeypatch):
    from irexplorer.runtime.vulkan import memory
    from irexplorer.runtime.vulkan.binding import failure
    from irexplorer.runtime.vulkan.connection import connect

    ones, other = load().functions["ones"], load()
    with pytest.raises(ix.Error, match=r"(?s)ran out of memory.*smaller tensors"):
        ones(1 << 42)
    other.functions["ones"](10 << 20)
    create, limit = memory.create, vulkan.counters()["device_bytes"]

    def create_within_limit(function, device, info):
        used = sum(chunk.size for heap in connect(private).logical.heaps for chunk in heap.chunks.values())
        if used + getattr(info, "allocationSize", -used) > limit:
            raise failure(OUT_OF_DEVICE_MEMORY)
        return create(function, device, info)

    monkeypatch.setattr(memory, "create", create_within_limit)
    assert ones(10 << 20)[-1] == 1  # in the room of the other program's cached block
    with pytest.raises(ix.Error, match="bytes could not be allocated"):
        ones(40 << 20)
    assert ones(3).tolist() == [1, 1, 1]


def test_what_the_device_lacks_is_named(adapter, monkeypatch):
    text = "func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {\n%y = arith.negf %x : tensor<4xf64>\n"
    with monkeypatch.context() as patch:
        patch.setattr(adapter, "gpu", vulkan.Gpu())
        patch.setattr(adapter, "features", adapter.features - {"shaderFloat64"})
        with pytest.raises(ix.Error, match="needs shaderFloat64, which it lacks"):
            ix.compile(text + "return %y : tensor<4xf64> }", target="vulkan")
    with pytest.raises(ix.Error, match="not a whole SPIR-V module"):
        Kernels(b"\x03\x02\x23\x07" + bytes(40), vulkan.create_device(0))


def test_a_missing_ordinal_lists_the_devices_or_falls_back():
    with pytest.raises(ix.Error, match=r'(?s)not that many Vulkan devices.*"vulkan:0"'):
        load(STATEFUL, "vulkan:99")
    assert load(STATEFUL, "vulkan:99,cpu").functions["accumulate"](X).tolist() == X.tolist()


def test_a_missing_loader_says_what_to_install(monkeypatch):
    monkeypatch.setattr(loader, "_NAME", "no-such-vulkan-loader")
    with pytest.raises(ix.Error, match=r'(?s)Vulkan is not installed.*install .*target="cpu"'):
        loader.load_library()


WITHOUT_A_DRIVER = """
import sys
import numpy as np
import irexplorer as ix
from irexplorer.cli import main

x = np.ones(4, np.float32)
ix.compile(np.negative, x)(x)
assert "vulkan" not in sys.modules
trace = ix.trace(np.negative, x, target="vulkan")
assert trace["iree-hal-initialize-devices"].run(x).tolist() == [-1] * 4
try:
    ix.compile(trace[-1])
except ix.Error as error:
    print(error)
assert ix.compile(np.negative, x, target="vulkan,cpu")(x).tolist() == [-1] * 4
main(["doctor"])
"""


def test_without_a_driver_all_but_running_works(tmp_path):
    nothing = str(tmp_path / "none.json")
    printed = python("-c", WITHOUT_A_DRIVER, VK_DRIVER_FILES=nothing)
    assert "cause:  there is no usable Vulkan device" in printed
    assert f"remedy: unset VK_DRIVER_FILES and VK_ICD_FILENAMES, which allow only {nothing}" in printed
    assert "absent  vulkan       there is no usable Vulkan device" in printed


def test_a_long_call_yields_to_an_interrupt():
    fibonacci = load().functions["fibonacci"]
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            threading.Timer(0.1, _thread.interrupt_main).start()
            fibonacci(ONES, 1 << 62)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert fibonacci(ONES, 1).tolist() == [2] * 4


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gets_errors():
    loaded = load()
    y = loaded.functions["scale"](X)
    if not (child := os.fork()):
        refusals = 0
        try:
            for action in (lambda: loaded.functions["scale"](X), lambda: y[0], load):
                try:
                    action()
                except ix.Error as error:
                    refusals += "forked process" in str(error)
        finally:
            os._exit(refusals)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


VALIDATED = """
import sys
import pytest
from irexplorer.runtime.vulkan import adapters, instance
from irexplorer.runtime.vulkan.binding import NULL, ffi, lib, vk
from irexplorer.runtime.vulkan.connection import connect

chosen = "agree_with_numpy or come_back or pieces or timed or everything_goes"
status = pytest.main(["-q", "-p", "no:cacheprovider", "-k", chosen, "tests/runtime/vulkan"])
assert (status, instance.validation_messages) == (0, [])
# A real fault shows that the layer is listening.
empty = vk.VkBufferCreateInfo(size=16)
lib.vkCreateBuffer(connect(adapters()[0]).logical.handle, ffi.addressof(empty), NULL, ffi.new("VkBuffer*"))
assert instance.validation_messages
"""


def test_the_validation_layer_reports_nothing():
    from irexplorer.runtime.vulkan.binding import ffi, lib, listed

    layer, layers = "VK_LAYER_KHRONOS_validation", listed(lib.vkEnumerateInstanceLayerProperties)
    if layer not in [ffi.string(each.layerName).decode() for each in layers] and not os.environ.get("CI"):
        pytest.skip("the Khronos validation layer is not installed")
    synchronization = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    python("-c", VALIDATED, VK_INSTANCE_LAYERS=layer, VK_LAYER_ENABLES=synchronization)
