"""Run the tests in MLIR files, and exit with 0 only if every expectation holds.

    irx check add.mlir matmul.mlir --target=vulkan

A test is a public function without arguments. It states what it expects with the ops of the check dialect.
"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter

from irexplorer.api.checking import run_tests
from irexplorer.api.inputs.source_text import split
from irexplorer.api.inputs.sources import read
from irexplorer.api.inputs.split_files import SeveralPrograms
from irexplorer.api.options import Options
from irexplorer.cli import common
from irexplorer.errors import Error, own_faults_reported
from irexplorer.ir import Module, Source
from irexplorer.ir.strings import plural


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", default=["-"], metavar="file", help=common.TEXT_HELP)
    common.add_target_arguments(parser)


def main(arguments: Namespace) -> int:
    options = common.target_options(arguments)
    verdicts = Counter(_check_file(file, options) for file in arguments.files)
    if len(arguments.files) > 1:
        print(f"{verdicts[True]} of {plural(len(arguments.files), 'file')} passed")
    return 1 if verdicts[False] else 0


def _check_file(file: str, options: Options) -> bool:
    """Print a line for the file, and each failure on standard error. One bad file does not stop the rest."""
    passed = total = 0
    try:
        with own_faults_reported(f"checking {file}"):
            modules = _programs(common.read_input(file))
            for _, failures in (test for module in modules for test in run_tests(module, options)):
                passed, total = passed + (not failures), total + 1
                for failure in failures:
                    print(failure, file=sys.stderr)
    except Error as error:
        print(error, file=sys.stderr)
        print(f"FAIL {file}: its tests could not be run", flush=True)
        return False
    print(f"{'PASS' if passed == total else 'FAIL'} {file}: {passed} of {plural(total, 'test')}", flush=True)
    return passed == total


def _programs(source: Source) -> list[Module]:
    try:
        return [read(source)]
    except SeveralPrograms:
        return [module for module in map(read, split(source)) if module.children()]
