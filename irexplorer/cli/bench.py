"""Time one function of a program: the median and the spread, a table of its kernels, and a roofline.

    irx bench f.mlir
    irx bench f.mlir --function=main --input=@x.npy --input=64x64xf32=1 --seconds=3

Inputs are written as for `irx run`. Without any, they are random, with the types of the parameters.
A saved program holds no IR, so it gives times alone.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from irexplorer.api.exploring.tracing import ProgramTrace, record
from irexplorer.api.measuring.benchmarking import benchmark
from irexplorer.api.measuring.profiling import made_up_arguments
from irexplorer.api.measuring.timing import USUAL_SECONDS, read_budget
from irexplorer.api.options import Options
from irexplorer.api.program import Program
from irexplorer.api.storage.loading import load_file, names_saved_file
from irexplorer.cli import common, progress
from irexplorer.cli.values import parse_value
from irexplorer.errors import Error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=f"a saved program or trace, {common.FILE_HELP}")
    parser.add_argument("--function", help="by default, the only public function, or else main")
    parser.add_argument("--input", action="append", default=[], help="one for each argument, or none at all")
    parser.add_argument("--seconds", default=str(USUAL_SECONDS), help="how long to go on calling")
    parser.add_argument("--brief", action="store_true", help="leave out the table and the roofline")
    common.add_target_arguments(parser)
    common.add_schedule_argument(parser)
    common.add_parameters_argument(parser)


def main(arguments: Namespace) -> int:
    budget, subject = read_budget(arguments.seconds), _subject(arguments)
    program = subject if isinstance(subject, Program) else subject.program
    signature = program[arguments.function].signature
    if arguments.input or not signature.parameters:
        signature.check_count(arguments.input)
        inputs = list(map(parse_value, arguments.input, signature.parameters))
        result = benchmark(subject, arguments.function, inputs, budget)
    else:
        with made_up_arguments(signature, remedy="give an --input for each argument") as (inputs, remark):
            result = benchmark(subject, arguments.function, inputs, budget)
        result = replace(result, remarks=(remark, *result.remarks))
    print(replace(result, is_brief=arguments.brief))
    return 0


def _subject(arguments: Namespace) -> Program | ProgramTrace:
    options = common.target_options(arguments)
    if names_saved_file(Path(arguments.file)):
        if options != Options() or arguments.schedule or arguments.parameters:
            raise Error(
                "a saved file keeps its own target",
                remedy="leave out --target, --devices, --cpu, --schedule and --parameters",
            )
        return load_file(arguments.file)
    with progress.shown():
        return record(common.read_scheduled(arguments), options, passes=None)
