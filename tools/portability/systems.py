"""The systems that we compile for, and the symbols that code may count on there."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from irexplorer.runtime.cpu import describe_cpu

_MATH = """
acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor fma fmax fmin fmod
log log10 log1p log2 pow rint round sin sinh sqrt tan tanh trunc
"""
_STANDARD = {
    *(name + suffix for name in _MATH.split() for suffix in ("", "f")),
    *("calloc", "free", "malloc", "memcpy", "memmove", "memset"),
}
_POSIX = {*_STANDARD, "bzero", "ldexp", "ldexpf", "madvise", "sched_yield", "timespec_get"}
_LINUX = {*_POSIX, "exp10", "exp10f", "sincos", "sincosf"}
_LINUX |= {"pthread_getaffinity_np", "pthread_self", "pthread_setaffinity_np", "sched_getcpu"}
_LINUX |= {"pthread_attr_destroy", "pthread_attr_getstack", "pthread_getattr_np"}
_MACOS = {*_POSIX, "__chkstk_darwin", "__exp10", "__exp10f", "__sincos_stret", "__sincosf_stret"}
_MACOS |= {"memset_pattern16"}
_WINDOWS = {*_STANDARD, "SwitchToThread", "__chkstk", "_fltused", "_timespec64_get", "ldexp"}


@dataclass(frozen=True)
class System:
    """`exports` is the part of what every process there has that LLVM or the runtime is known to ask for."""

    name: str
    cpu: str
    triple: str
    platform: str
    """Python's `sys.platform`."""
    exports: frozenset[str]

    def processor(self, name=None):
        """Its own processor, or another one such as `generic`, under this system."""
        return replace(describe_cpu(name or self.cpu), target_triple=self.triple)


AVX512 = System("avx512-linux", "x86-64-v4", "x86_64-unknown-linux-gnu", "linux", frozenset(_LINUX))
AARCH64 = System("aarch64-linux", "neoverse-n1", "aarch64-unknown-linux-gnu", "linux", frozenset(_LINUX))
MACOS = System("arm64-macos", "apple-m1", "arm64-apple-macosx11.0.0", "darwin", frozenset(_MACOS))
# The fewer instructions a processor has, the more functions its code calls.
WINDOWS = System("x86-64-windows", "x86-64-v2", "x86_64-pc-windows-msvc", "win32", frozenset(_WINDOWS))
SYSTEMS = {system.name: system for system in (AVX512, AARCH64, MACOS, WINDOWS)}


def published_exports(system, zig_libc):
    """All that the system's libraries export, from the lists that Zig ships for cross-linking."""
    folder = Path(zig_libc)
    if system.platform == "darwin":
        text = (folder / "darwin/libSystem.tbd").read_text()
        groups = re.findall(r"- targets: *\[(.*?)\]\s*symbols: *\[(.*?)\]", text, re.DOTALL)
        names = " ".join(symbols for targets, symbols in groups if "arm64" in targets)
        return set(re.findall(r"(?<![\w$])_(\w+)", names))
    if system.platform == "win32":
        # Every process has these three. A comment marks an export that MinGW replaces by code of its own.
        files = ("ucrtbase-common", "kernel32", "ntdllcrt")
        text = "\n".join((folder / f"mingw/lib-common/{name}.def.in").read_text() for name in files)
        pattern = r"^(?:(?:; )?F(?:64|_X64|_X86_ANY|_X86_NATIVE|_NON_I386)\()?(\w+)(?: DATA)?\)?(?: ;.*)?$"
        return set(re.findall(pattern, text, re.MULTILINE))
    return {name.decode() for name in re.findall(rb"\w+", (folder / "glibc/abilists").read_bytes())}
