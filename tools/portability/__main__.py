"""Check programs on systems that this machine is not. Run it from the repository's root.

python -m tools.portability symbols FILE.mlir ...    compile them and the runtime; list unknown symbols
python -m tools.portability emulate FILE.mlir ...    run their AArch64 kernels under qemu
python -m tools.portability exports ZIG/lib/libc     check our lists of symbols against the systems' own
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

import irexplorer as ix
from tools.portability import emulator, symbols
from tools.portability.systems import SYSTEMS, published_exports

TOLERANCE = 1e-4
SIZE_OF_DYNAMIC_AXES = 13


def check_symbols(files, systems):
    for system in systems:
        yield _naming(f"{system.name}: the runtime", symbols.unknown_in_runtime(system))
        for path in files:
            yield _naming(f"{system.name}: {path.name}", symbols.unknown_in_program(path, system))


def check_exports(folders, systems):
    for folder in folders:
        for system in systems:
            yield _naming(system.name, system.exports - published_exports(system, folder))


def _naming(subject, unknown):
    return not unknown, f"{subject}{': unknown ' if unknown else ''}{', '.join(sorted(unknown))}"


def check_emulated(files, _):
    """The reference is the same program, compiled for this machine."""
    if reason := emulator.why_not_available():
        sys.exit(reason)
    for path in files:
        start, native = time.perf_counter(), ix.compile(path, cache=False)
        with emulator.emulated(path) as functions:
            for name, function in functions.items():
                arguments = list(_arguments(function.signature))
                error = _error(function(*arguments), native[name](*arguments))
                seconds = time.perf_counter() - start
                yield error <= TOLERANCE, f"{path.name} @{name}: off by {error:.1e}, in {seconds:.1f} s"


def _arguments(signature):
    """Seeded, and scaled like a network's weights so that its activations stay near 1."""
    generator = np.random.default_rng(0)
    for position, wanted in enumerate(signature.parameters):
        shape = [SIZE_OF_DYNAMIC_AXES if size is None else size for size in wanted.shape or ()]
        if wanted.dtype.kind in "iub":
            yield np.asarray(generator.integers(0, 10, shape)).astype(wanted.dtype)
            continue
        fan_in = 1 if position == 0 else max(1, np.prod(shape[:-1])) if len(shape) > 1 else 100
        yield np.asarray(generator.standard_normal(shape, np.float32) * float(fan_in**-0.5), wanted.dtype)


def _error(results, references):
    """The largest difference, as a share of its result's largest element. A NaN on one side is infinite."""
    errors = [0.0]
    for pair in zip(_as_tuple(results), _as_tuple(references), strict=True):
        ours, theirs = (np.asarray(each).astype(float) for each in pair)
        differs = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
        difference = np.nan_to_num(np.abs(ours[differs] - theirs[differs]), nan=np.inf).max(initial=0)
        errors.append(difference / (np.abs(theirs[np.isfinite(theirs)]).max(initial=0) or 1))
    return max(errors)


def _as_tuple(results):
    return () if results is None else results if isinstance(results, tuple) else (results,)


def main():
    checks = {"symbols": check_symbols, "emulate": check_emulated, "exports": check_exports}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=checks)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--system", action="append", choices=SYSTEMS, help="only this one; may be repeated")
    options = parser.parse_args()
    failures = 0
    try:
        for passed, line in checks[options.check](
            options.paths, [*map(SYSTEMS.get, options.system or SYSTEMS)]
        ):
            print(f"{'ok' if passed else 'FAILED':<7}{line}", flush=True)
            failures += not passed
    except (ix.Error, OSError) as error:
        sys.exit(str(error))
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
