"""Compile a program, or open a saved trace or a dump, and write its explorer as one HTML file.

irx explore model.mlir -o model.html
irx explore model.mlir -o model.irxtrace    # the trace itself, for ix.load
irx explore model.irxtrace -o model.html
irx explore dump.mlir.gz -o dump.html       # what --mlir-print-ir-after-all printed
"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from irexplorer.api.exploring.dumps import names_dump, open_dump
from irexplorer.api.exploring.tracing import PassFailed, record, trace_path
from irexplorer.api.options import Options
from irexplorer.api.storage.loading import load_trace, names_saved_file
from irexplorer.cli import common, progress
from irexplorer.errors import Error


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=f"a saved trace, a dump, {common.FILE_HELP}")
    parser.add_argument("-o", dest="output", required=True, metavar="FILE", help="a .html or .irxtrace file")
    common.add_target_arguments(parser)
    common.add_parameters_argument(parser)


def main(arguments: Namespace) -> int:
    output, options = trace_path(arguments.output), common.target_options(arguments)
    if names_saved_file(Path(arguments.file)):
        if options != Options() or arguments.parameters:
            raise Error(
                "a saved trace keeps its own target",
                remedy="leave out --target, --devices, --cpu and --parameters",
            )
        load_trace(arguments.file).save(output)
        return 0
    if names_dump(Path(arguments.file)):
        if options != Options():
            raise Error("a dump is shown, and not compiled", remedy="leave out --target, --devices and --cpu")
        dump = open_dump(arguments.file)
        sys.stderr.writelines(f"note: {sentence}\n" for sentence in dump.skipped)
        with progress.shown():
            dump.save(output)
        return 0
    try:
        with progress.shown():
            trace = record(
                common.with_named_parameters(common.read_module(arguments.file), arguments),
                options,
                passes=None,
            )
    except PassFailed as failure:
        # The steps that led to an error are the ones most worth a look.
        failure.trace.save(output)
        raise
    with progress.shown():
        trace.save(output)
    return 0
