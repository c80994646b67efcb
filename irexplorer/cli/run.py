"""Compile a program, call one of its functions, and print or save the results.

    irx run f.mlir --function=main --input=2x2xf32=1,2,3,4 --input=@x.npy --output=@y.npy

An input is 2x2xf32=1,2,3,4, or 2x2xf32=7 (all sevens), 2x2xf32 (zeros), f32=1.5 (a scalar) or @FILE.npy.
Where the parameter's type says the rest, the numbers alone will do.
"""

from argparse import ArgumentParser, Namespace

import numpy as np

from irexplorer.api.program import build
from irexplorer.api.sources import read
from irexplorer.cli import common, progress
from irexplorer.cli.values import format_value, npy_bytes, parse_value
from irexplorer.errors import Error
from irexplorer.ir.strings import plural


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=common.FILE_HELP)
    parser.add_argument("--function", help="by default, the only public function, or else main")
    parser.add_argument("--input", action="append", default=[], help="one for each argument")
    parser.add_argument(
        "--output", action="append", help="one for each result: @FILE.npy saves it, - prints it, '' drops it"
    )
    common.add_target_arguments(parser)


def main(arguments: Namespace) -> int:
    options = common.target_options(arguments)
    with progress.shown():
        function = build(read(common.read_input(arguments.file)), options)[arguments.function]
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
