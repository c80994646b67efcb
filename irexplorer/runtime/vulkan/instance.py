"""Start Vulkan, once in a process, and list its devices."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Sequence
from typing import Any

from irexplorer.errors import Error
from irexplorer.runtime.vulkan import loader
from irexplorer.runtime.vulkan.adapter import API_VERSION, Adapter
from irexplorer.runtime.vulkan.binding import NULL, check, create, ffi, lib, listed, vk

validation_messages: list[str] = []
"""The warnings and errors of the validation layer, if VK_INSTANCE_LAYERS turns it on."""

_PORTABILITY = "VK_KHR_portability_enumeration"
_PROCESS = os.getpid()
_starting = threading.Lock()


def forked() -> Error:
    """The error for a child that inherited Vulkan's state, but not the threads that serve it."""
    return Error(
        "Vulkan cannot be used in a forked process",
        cause="the parent had started it, and a driver does not survive a fork",
        remedy='start processes with multiprocessing.get_context("spawn"), or use target="cpu"',
    )


def all_adapters() -> Sequence[Adapter]:
    """Every device that a driver offers, best first."""
    if os.getpid() != _PROCESS:
        raise forked()
    with _starting:
        return _search()


def usable_adapters() -> Sequence[Adapter]:
    """The devices that can run our shaders, best first. Raises if there is none."""
    found = all_adapters()
    if usable := [each for each in found if not each.lacks]:
        return usable
    cause = "; ".join(f"{each.name} lacks {', '.join(each.lacks)}" for each in found)
    raise loader.unavailable("there is no usable Vulkan device", cause or "no driver offers one")


@functools.cache
def _search() -> Sequence[Adapter]:
    found: list[Adapter] = []
    for manifests in loader.driver_lists():
        with loader.using_drivers(manifests):
            found += map(Adapter, _physical_devices())
        if not all(each.lacks for each in found):
            break
    return sorted(found, key=lambda each: each.rank)


def _physical_devices() -> list[Any]:
    try:
        return list(listed(lib.vkEnumeratePhysicalDevices, _create_instance()))
    except Error:  # This is how the loader says that no driver works here.
        return []


def _create_instance() -> Any:
    offered = listed(lib.vkEnumerateInstanceExtensionProperties, NULL)
    portable = any(ffi.string(each.extensionName).decode() == _PORTABILITY for each in offered)
    validating = "validation" in os.environ.get("VK_INSTANCE_LAYERS", "")
    info = vk.VkInstanceCreateInfo(
        flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * portable,
        pApplicationInfo=vk.VkApplicationInfo(pApplicationName="irexplorer", apiVersion=API_VERSION),
        ppEnabledExtensionNames=[_PORTABILITY] * portable + ["VK_EXT_debug_utils"] * validating,
    )
    instance = ffi.new("VkInstance*")
    check(lib.vkCreateInstance(ffi.addressof(info), NULL, instance))
    if validating:
        _collect_messages(instance[0])
    return instance[0]


def _collect_messages(instance: Any) -> None:
    info = vk.VkDebugUtilsMessengerCreateInfoEXT(
        messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
        | vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
    )
    info.pfnUserCallback = _message_callback()
    name = "vkCreateDebugUtilsMessengerEXT"
    create(ffi.cast(f"PFN_{name}", lib.vkGetInstanceProcAddr(instance, name.encode())), instance, info)


@functools.cache
def _message_callback() -> Any:
    def note(severity: int, kind: int, data: Any, user: Any) -> int:
        validation_messages.append(ffi.string(data.pMessage).decode(errors="replace"))
        print(validation_messages[-1], file=sys.stderr)
        return 0

    return ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", note)
