"""Run the pipeline, or part of it, and print the IR. That text resumes in irx compile and irx run.

irx compile model.mlir --compile-to=flow -o model.flow.mlir
"""

from argparse import ArgumentParser, Namespace

from irexplorer.api.sources import read
from irexplorer.cli import common
from irexplorer.errors import Error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=common.FILE_HELP)
    parser.add_argument("--compile-to", metavar="PHASE", help="stop after this phase, such as flow or stream")
    parser.add_argument("--compile-from", metavar="PHASE", help="the input has been through this phase")
    common.add_target_arguments(parser)
    common.add_printing_arguments(parser)


def main(arguments: Namespace) -> int:
    options = common.target_options(arguments)
    if options.target == "interpreter":
        raise Error(
            "there is nothing to compile for the interpreter", remedy="use irx run --target=interpreter"
        )
    module = read(common.read_input(arguments.file))
    steps = options.steps(module, arguments.compile_from, arguments.compile_to)
    common.write_output(
        arguments.output, common.transform(module, steps, arguments, verify_each=False).encode()
    )
    return 0
