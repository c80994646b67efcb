"""Compile a program or load a saved one, call one of its functions, and print or save the results.

    irx run f.mlir --function=main --input=2x2xf32=1,2,3,4 --input=@x.npy --output=@y.npy
    irx run f.irx --input=2x2xf32=1,2,3,4

An input is 2x2xf32=1,2,3,4, or 2x2xf32=7 (all sevens), 2x2xf32 (zeros), f32=1.5 (a scalar) or @FILE.npy.
Where the parameter's type says the rest, the numbers alone will do.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from irexplorer.api.compiling import compile_bytes, compile_module
from irexplorer.api.options import Options
from irexplorer.api.program import Program
from irexplorer.api.storage.files import names_model
from irexplorer.api.storage.loading import load_saved_program, names_saved_file
from irexplorer.cli import common, progress
from irexplorer.cli.values import format_value, npy_bytes, parse_value
from irexplorer.errors import Error
from irexplorer.ir.strings import plural
from irexplorer.runtime.calling.nested_calls import flat


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=f"a saved program, {common.FILE_HELP}")
    parser.add_argument("--function", help="by default, the only public function, or else main")
    parser.add_argument("--input", action="append", default=[], help="one for each argument")
    parser.add_argument(
        "--output", action="append", help="one for each result: @FILE.npy saves it, - prints it, '' drops it"
    )
    parser.add_argument("--no-cache", action="store_true", help="compile afresh, and keep nothing")
    common.add_target_arguments(parser)
    common.add_schedule_argument(parser)
    common.add_parameters_argument(parser)


def main(arguments: Namespace) -> int:
    function = flat(_program(arguments)[arguments.function])
    signature = function.signature
    signature.check_count(arguments.input)
    outputs = arguments.output or ["-"] * len(signature.results)
    _check_outputs(outputs, len(signature.results))
    returned = function(*map(parse_value, arguments.input, signature.parameters))
    results = [returned] if len(outputs) == 1 else returned or ()
    for position, (output, result) in enumerate(zip(outputs, results, strict=True)):
        if output == "-":
            print(f"result[{position}]: {format_value(np.asarray(result), signature.results[position])}")
        elif output:
            common.write_output(output.removeprefix("@"), npy_bytes(np.asarray(result)))
    return 0


def _program(arguments: Namespace) -> Program:
    options = common.target_options(arguments)
    if names_saved_file(Path(arguments.file)):
        if options != Options() or arguments.schedule or arguments.parameters:
            raise Error(
                "a saved program keeps its own target",
                remedy="leave out --target, --devices, --cpu, --schedule and --parameters",
            )
        return load_saved_program(arguments.file)
    with progress.shown():
        if arguments.schedule or arguments.parameters or names_model(Path(arguments.file)):
            return compile_module(common.read_scheduled(arguments), options, not arguments.no_cache)
        return compile_bytes(*common.input_bytes(arguments.file), options, not arguments.no_cache)


def _check_outputs(outputs: list[str], results: int) -> None:
    if len(outputs) != results:
        raise Error(
            f"{plural(len(outputs), '--output flag')} given for {plural(results, 'result')}",
            remedy="give one for each result, or none to print them all",
        )
    for output in outputs:
        if output not in ("", "-") and not output.startswith("@"):
            raise Error(
                f"cannot read --output={output}", remedy=f"to save to a file, write --output=@{output}"
            )
