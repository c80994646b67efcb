"""Find the first pass that changes a program's results, makes it fail, or fails itself.

    irx bisect f.mlir --input=@x.npy
    irx bisect f.mlir --input=@x.npy -o bug    # also shrink it, into bug/reproducer.mlir and bug/input0.npy

Inputs are spelled as for `irx run`; without any, they are made up. It exits with 1 if it finds a fault.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irexplorer.api.exploring.bisecting import Bisection, tolerance_of
from irexplorer.api.exploring.dumps import names_dump, open_dump
from irexplorer.api.exploring.tracing import PassFailed, record
from irexplorer.api.options import Options
from irexplorer.api.storage.loading import load_trace, names_saved_file
from irexplorer.cli import common, progress
from irexplorer.cli.values import parse_value
from irexplorer.errors import Error
from irexplorer.ir.strings import plural
from irexplorer.trace import Trace
from irexplorer.trace.inputs import flat_inputs, signature_in


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=f"a saved trace, a dump, {common.FILE_HELP}")
    parser.add_argument("--function", help="by default, the only public function, or else main")
    parser.add_argument("--input", action="append", default=[], help="one for each argument")
    parser.add_argument("--passes", help="run these in place of the whole pipeline, as in inline,cse")
    parser.add_argument("--rtol", type=float, help="a fixed relative tolerance, in place of the measured one")
    parser.add_argument("--atol", type=float, help="a fixed absolute tolerance")
    parser.add_argument("-o", dest="output", metavar="FOLDER", help="reduce, and write a reproducer here")
    common.add_target_arguments(parser)
    common.add_schedule_argument(parser)
    common.add_parameters_argument(parser)


def main(arguments: Namespace) -> int:
    tolerance = tolerance_of(arguments.rtol, arguments.atol)
    plugins = [str(Path(file).absolute()) for file in arguments.plugin]
    with progress.shown():
        trace = _trace(arguments)
        signature = signature_in(trace, arguments.function)
        if arguments.input:
            signature.check_count(arguments.input)
        given = list(map(parse_value, arguments.input, signature.parameters))
        verdict = Bisection(trace, flat_inputs(trace, signature, given), tolerance, plugins).run()
    if verdict.finding is None:
        print(verdict.headline(), *(f"  {label}: {fact}" for label, fact in verdict.evidence()), sep="\n")
        return 0
    print(verdict.finding, flush=True)
    if arguments.output is not None:
        with progress.shown():
            reproducer = verdict.finding.reduce(arguments.output)
        print(f"Wrote {reproducer.path}, with {plural(reproducer.op_count, 'op')}.")
    return 1


def _trace(arguments: Namespace) -> Trace:
    options = common.target_options(arguments)
    path = Path(arguments.file)
    if (is_dump := names_dump(path)) or names_saved_file(path):
        if options != Options() or arguments.schedule or arguments.passes or arguments.parameters:
            raise Error(
                "a saved trace or a dump keeps its own target and passes", remedy="leave out those flags"
            )
        return open_dump(path) if is_dump else load_trace(path)
    try:
        return record(common.read_scheduled(arguments), options, arguments.passes)
    except PassFailed as failure:
        return failure.trace
