"""Compile a program, and write the explorer of its steps as one HTML file that works offline.

irx explore model.mlir -o model.html
"""

from argparse import ArgumentParser, Namespace

from irexplorer.api.sources import read
from irexplorer.api.tracing import PassFailed, html_path, record
from irexplorer.cli import common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", help=common.FILE_HELP)
    parser.add_argument("-o", dest="output", required=True, metavar="FILE.html", help="write the page here")
    common.add_target_arguments(parser)


def main(arguments: Namespace) -> int:
    output, options = html_path(arguments.output), common.target_options(arguments)
    try:
        trace = record(read(common.read_input(arguments.file)), options, passes=None)
    except PassFailed as failure:
        # The steps that led to an error are the ones most worth a look.
        failure.trace.save(output)
        raise
    trace.save(output)
    return 0
