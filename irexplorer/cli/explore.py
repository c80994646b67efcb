"""Compile a program, or open a saved trace, and write its explorer as one HTML file that works offline.

irx explore model.mlir -o model.html
irx explore model.mlir -o model.irxtrace    # the trace itself, for ix.load
irx explore model.irxtrace -o model.html
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from irexplorer.api.loading import load_trace, names_saved_file
from irexplorer.api.options import Options
from irexplorer.api.sources import read
from irexplorer.api.tracing import PassFailed, record, trace_path
from irexplorer.cli import common, progress
from irexplorer.errors import Error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=f"a saved trace, or {common.FILE_HELP}")
    parser.add_argument("-o", dest="output", required=True, metavar="FILE", help="a .html or .irxtrace file")
    common.add_target_arguments(parser)


def main(arguments: Namespace) -> int:
    output, options = trace_path(arguments.output), common.target_options(arguments)
    if names_saved_file(Path(arguments.file)):
        if options != Options():
            raise Error(
                "a saved trace keeps its own target", remedy="leave out --target, --devices and --cpu"
            )
        load_trace(arguments.file).save(output)
        return 0
    try:
        with progress.shown():
            trace = record(read(common.read_input(arguments.file)), options, passes=None)
    except PassFailed as failure:
        # The steps that led to an error are the ones most worth a look.
        failure.trace.save(output)
        raise
    with progress.shown():
        trace.save(output)
    return 0
