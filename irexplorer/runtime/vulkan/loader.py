"""Find Vulkan's loader, the library that finds the drivers, and say what to install if either is missing."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from irexplorer.errors import Error

_NAME = {"win32": "vulkan-1.dll", "darwin": "libvulkan.dylib"}.get(sys.platform, "libvulkan.so.1")
_DRIVER_VARIABLES = ("VK_DRIVER_FILES", "VK_ICD_FILENAMES")  # Loaders before 1.3.207 know only the second.
_INSTALL = {
    "win32": "install or update your graphics driver, which brings Vulkan with it",
    "darwin": "install MoltenVK: brew install molten-vk vulkan-loader",
    "linux": "install your GPU's Vulkan driver, or Mesa's, which needs no GPU: apt install libvulkan1"
    " mesa-vulkan-drivers, dnf install vulkan-loader mesa-vulkan-drivers, or without root,"
    " conda install -c conda-forge libvulkan-loader mesa-lavapipe",
}


def unavailable(message: str, cause: str | None = None) -> Error:
    """An error whose remedy is to install a driver on this platform."""
    install = _INSTALL.get(sys.platform, _INSTALL["linux"])
    if chosen := chosen_drivers():
        install = f"unset {' and '.join(_DRIVER_VARIABLES)}, which allow only {chosen}; or {install}"
    return Error(message, cause=cause, remedy=f'{install}; or use target="cpu"')


def prefixes() -> list[Path]:
    """Where Vulkan may have been installed without root, or off the library path."""
    named = [os.environ.get(name) for name in ("CONDA_PREFIX", "VULKAN_SDK")]
    homebrew = ["/opt/homebrew", "/usr/local"] if sys.platform == "darwin" else []
    return [Path(sys.prefix, "vulkan"), *map(Path, filter(None, [sys.prefix, *named, *homebrew]))]


def load_library() -> None:
    """Bring the loader into this process, where the `vulkan` package then finds it by its name."""
    folder = "Library/bin" if sys.platform == "win32" else "lib"
    for candidate in [_NAME, *(str(prefix / folder / _NAME) for prefix in prefixes())]:
        try:
            ctypes.CDLL(candidate)
        except OSError:
            continue
        return
    raise unavailable("Vulkan is not installed", f"its loader, {_NAME}, was not found")


def chosen_drivers() -> str:
    """The drivers that the user has restricted Vulkan to, if any."""
    return next(filter(None, map(os.environ.get, _DRIVER_VARIABLES)), "")


def driver_lists() -> Iterator[str]:
    """The lists of drivers to try in turn. An empty one leaves the search to the loader."""
    yield chosen_drivers()
    manifests = [
        str(each) for prefix in prefixes() for each in sorted(prefix.glob("share/vulkan/icd.d/*.json"))
    ]
    if manifests and not chosen_drivers():
        yield os.pathsep.join(dict.fromkeys(manifests))


@contextmanager
def using_drivers(manifests: str) -> Iterator[None]:
    """Have a loader of any age use just these drivers, for the length of a `with` block."""
    changed = {name: os.environ.get(name) for name in _DRIVER_VARIABLES if manifests}
    os.environ.update(dict.fromkeys(changed, manifests))
    try:
        yield
    finally:
        for name, before in changed.items():
            if before is None:
                del os.environ[name]
            else:
                os.environ[name] = before
