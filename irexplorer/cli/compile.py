"""Run the pipeline, or part of it, and print the IR. That text resumes in irx compile and irx run.

irx compile model.mlir --compile-to=flow -o model.flow.mlir
irx compile model.mlir -o model.irx    # the program itself, for irx run and ix.load
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irexplorer.api.building import finish
from irexplorer.api.options import Options
from irexplorer.api.storage import saved_programs
from irexplorer.api.storage.files import PROGRAM_SUFFIX
from irexplorer.cli import common
from irexplorer.errors import Error
from irexplorer.ir import Module
from irexplorer.ir.parameter import weights_in
from irexplorer.weights import check_supplied


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=common.FILE_HELP)
    parser.add_argument("--compile-to", metavar="PHASE", help="stop after this phase, such as flow or stream")
    parser.add_argument("--compile-from", metavar="PHASE", help="the input has been through this phase")
    common.add_target_arguments(parser)
    common.add_schedule_argument(parser)
    common.add_parameters_argument(parser)
    parser.add_argument(
        "--print-schedule", action="store_true", help="print the schedule as a script, and stop"
    )
    common.add_printing_arguments(parser)


def main(arguments: Namespace) -> int:
    options = common.target_options(arguments)
    if options.target == "interpreter":
        raise Error(
            "there is nothing to compile for the interpreter", remedy="use irx run --target=interpreter"
        )
    saved = _program_file(arguments)
    module = common.read_scheduled(arguments)
    if saved:
        check_supplied(weights_in(module))
    if arguments.print_schedule:
        common.write_output(arguments.output, _schedule_of(module, options).encode())
        return 0
    common.transform(
        module,
        options.steps(module, arguments.compile_from, arguments.compile_to),
        arguments,
        verify_each=False,
    )
    if saved:
        saved_programs.write(finish(module, options, loaded_here=False), saved)
    else:
        common.write_output(arguments.output, common.printed(module, arguments).encode())
    return 0


def _schedule_of(module: Module, options: Options) -> str:
    from irexplorer.api.exploring.tracing import ProgramTrace

    trace = ProgramTrace(module, options.steps(module, through="executable-configurations"), options)
    if trace.error:
        raise trace.error
    return trace.schedule()


def _program_file(arguments: Namespace) -> Path | None:
    """Where to save the program, unless its text is wanted."""
    if not arguments.output.lower().endswith(PROGRAM_SUFFIX):
        return None
    if arguments.compile_to not in (None, "vm"):
        raise Error(
            "a saved program must go through the whole pipeline",
            remedy="leave out --compile-to, or write the text to a .mlir file",
        )
    return saved_programs.program_path(arguments.output)
