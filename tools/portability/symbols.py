"""Compile for another system, and find the symbols that nothing there would define."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from irexplorer.api.inputs.sources import load
from irexplorer.api.options import Options
from irexplorer.backends.llvm import toolchain
from irexplorer.backends.llvm.host import translate_host
from irexplorer.dialects import hal
from irexplorer.ir import Dictionary
from irexplorer.passes.hal.serialize_executables import serialize_executables
from irexplorer.rewrite import run_pipeline
from irexplorer.runtime.cpu.services import KERNEL_IMPORTS
from irexplorer.runtime.host.imports import IMPORTS, SUPPORT
from irexplorer.runtime.linking.linker import float_conversion_names, float_conversions_source
from irexplorer.runtime.linking.object_files import undefined_symbols


def object_files(source, system):
    """A program's kernels and its host code, as that system would compile them."""
    module = load(source, ())
    steps = Options(cpu=system.cpu).steps(module)
    middle = next(number for number, step in enumerate(steps) if step.pass_ is serialize_executables)
    run_pipeline(module, steps[:middle])
    for variant in module.walk(hal.ExecutableVariant):
        settings = Dictionary({**variant.target.settings, "target_triple": system.triple})
        variant.set_attribute("target", replace(variant.target, config=settings))
    run_pipeline(module, [steps[middle]])
    kernels = [binary.data.array.tobytes() for binary in module.walk(hal.ExecutableBinary)]
    run_pipeline(module, steps[middle + 1 :])
    return [*kernels, _unoptimised(translate_host(module), system)]


def unknown_in_program(source, system):
    """What the program needs that neither the system nor our runtime has."""
    return _unknown(object_files(source, system), system) - {*IMPORTS, *SUPPORT, *KERNEL_IMPORTS}


def unknown_in_runtime(system):
    """What the runtime's native functions, as they are written for that system, need and it lacks."""
    command = [sys.executable, Path(__file__).with_name("runtime_source.py"), system.platform, system.triple]
    runtime = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    code = _unoptimised(runtime["source"], system)
    conversions = _unoptimised(float_conversions_source(), system)
    from_c = {*undefined_symbols(conversions), *runtime["from_c"]} - system.exports
    return from_c | _unknown([code], system) - set(runtime["placed"])


def _unoptimised(source, system):
    return toolchain.object_file(source, system.processor("generic"), optimize=False)


def _unknown(files, system):
    needed = {name for code in files for name in undefined_symbols(code)}
    return needed - system.exports - {*float_conversion_names(), "_GLOBAL_OFFSET_TABLE_"}
