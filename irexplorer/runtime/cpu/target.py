"""Describe a processor to the compiler: what LLVM may emit for it, and what tile sizes suit it."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from irexplorer.errors import Error
from irexplorer.runtime.settings import checked_settings

_X86_64_V2 = "+sse2,+cx16,+popcnt,+sahf,+sse3,+ssse3,+sse4.1,+sse4.2"
_X86_64_V3 = _X86_64_V2 + ",+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"
_X86_64_V4 = _X86_64_V3 + ",+avx512f,+avx512bw,+avx512cd,+avx512dq,+avx512vl"
_NAMED = {  # architecture, features, and the sizes of L1 and L2 in KiB
    "x86-64": ("x86_64", "+sse2", 32, 256),
    "x86-64-v2": ("x86_64", _X86_64_V2, 32, 256),
    "x86-64-v3": ("x86_64", _X86_64_V3, 32, 512),
    "x86-64-v4": ("x86_64", _X86_64_V4, 32, 1024),
    "neoverse-n1": ("aarch64", "+neon", 64, 1024),
    "apple-m1": ("aarch64", "+neon", 128, 2048),
}
_FOREIGN_TRIPLES = {"apple-m1": "arm64-apple-macosx11.0.0"}


@dataclass(frozen=True)
class Cpu:
    """A processor. The fields are the configuration of its `#hal.executable.target`."""

    target_triple: str
    cpu: str
    cpu_features: str
    native_vector_size: int
    vector_registers: int
    l1_bytes: int
    l2_bytes: int

    @staticmethod
    def from_config(config: Mapping[str, Any]) -> Cpu:
        """The processor that a target's configuration describes. What it omits comes from its `cpu`."""
        name = config.get("cpu", "host")
        base = describe_cpu(name if name in (*_NAMED, "generic") else "host")
        if name == "host":  # LLVM knows no processor by that name.
            config = {**config, "cpu": base.cpu}
        if "cpu_features" in config and name == llvm.get_host_cpu_name() and _host_features():
            config = {**config, "cpu_features": _host_features_within(str(config["cpu_features"]))}
        return Cpu(**checked_settings(config, vars(base), width="native_vector_size"))

    @property
    def architecture(self) -> str:
        """Such as `x86_64` or `aarch64`."""
        return _architecture(self.target_triple)

    @property
    def executable_format(self) -> str:
        """IREE's name for object files of this architecture and kind, such as `embedded-elf-x86_64`."""
        architecture = self.architecture.replace("aarch64", "arm_64")
        return f"embedded-{llvm.get_object_format(self.target_triple).lower()}-{architecture}"

    @property
    def features(self) -> frozenset[str]:
        """The instruction set extensions that code for this processor may use."""
        return enabled_features(self.cpu_features)


@functools.cache
def describe_cpu(name: str = "host") -> Cpu:
    """This machine's processor, or one named as LLVM does, such as `x86-64-v3`."""
    triple = llvm.get_process_triple()
    if name in ("host", llvm.get_host_cpu_name()) and name != "generic":
        return _describe(triple, llvm.get_host_cpu_name(), _host_features(), *_host_caches())
    if name == "generic":
        return _describe(triple, name, "", 32 << 10, 256 << 10)
    if name not in _NAMED:
        raise Error(f"unknown CPU {name!r}", remedy=f"choose one of host, generic, {', '.join(_NAMED)}")
    architecture, features, l1, l2 = _NAMED[name]
    if architecture != _architecture(triple):
        triple = _FOREIGN_TRIPLES.get(name, f"{architecture}-unknown-linux-gnu")
    return _describe(triple, name, features, l1 << 10, l2 << 10)


def enabled_features(features: str) -> frozenset[str]:
    """The names that an LLVM feature string such as `+avx,-sse4a` turns on."""
    return frozenset(re.findall(r"\+([\w.-]+)", features, re.ASCII))


@functools.lru_cache
def _host_features_within(asked: str) -> str:
    """This machine's features, less those that `asked` turns off.

    IREE lists all that the processor's name implies, some hidden by a virtual machine or new to our LLVM.
    """
    off = {each[1:] for each in asked.split(",") if each.startswith("-")}
    return ",".join(f"-{each[1:]}" if each[1:] in off else each for each in _host_features().split(","))


def _describe(triple: str, name: str, features: str, l1_bytes: int, l2_bytes: int) -> Cpu:
    enabled = enabled_features(features)
    if "avx512f" in enabled:
        vector_size, registers = 64, 32
    elif "avx" in enabled:
        vector_size, registers = 32, 16
    else:
        vector_size, registers = 16, 16 if _architecture(triple) == "x86_64" else 32
    return Cpu(triple, name, features, vector_size, registers, l1_bytes, l2_bytes)


def _architecture(triple: str) -> str:
    return triple.split("-")[0].replace("arm64", "aarch64")


@functools.cache
def _host_features() -> str:
    """Absent features are listed too: a virtual machine may hide some that its CPU's name implies."""
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems, and then goes by the name
        return ""


def _host_caches() -> tuple[int, int]:
    """The sizes of one core's L1 data cache and L2 cache. Where the system does not say, common ones."""
    sizes = {"1": 32 << 10, "2": 512 << 10}
    for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        try:
            level, kind, size = ((cache / name).read_text().strip() for name in ("level", "type", "size"))
            if kind != "Instruction" and int(size[:-1]):
                sizes[level] = int(size[:-1]) << {"K": 10, "M": 20}[size[-1]]
        except (OSError, ValueError, KeyError):
            continue
    return sizes["1"], sizes["2"]
