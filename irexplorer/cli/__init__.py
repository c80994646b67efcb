"""The `irx` command. Each subcommand is a file with `add_arguments(parser)` and `main(arguments)`."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from irexplorer.cli.arguments import Parser
from irexplorer.errors import Error, did_you_mean, own_faults_reported

COMMANDS = {
    "lab": "copy the lessons out, and open the first in JupyterLab",
    "opt": "run passes on MLIR, and print the result",
    "compile": "run the pipeline, or part of it, and print the result",
    "run": "compile a program and call one of its functions",
    "check": "run the tests in files that use the check dialect",
    "bisect": "find the pass that changes a program's results, and write a reproducer",
    "bench": "time a function, and hold its kernels against a roofline",
    "explore": "write the explorer of a compilation as one HTML file",
    "grade": "grade a folder of handed-in lessons into a CSV file",
    "doctor": "check this installation, and describe this machine",
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and give its exit status."""
    _write_any_text()
    try:
        with own_faults_reported("running irx"):
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _write_any_text() -> None:
    """Windows pipes text in a code page that lacks signs such as →, and irx reads its own output as UTF-8."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            is_settled = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=stream.encoding if is_settled else "utf-8", errors="backslashreplace")


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        print("usage: irx COMMAND [--help] ...\n")
        print("\n".join(f"  {name:9}{summary}" for name, summary in COMMANDS.items()))
        return 0
    name, *rest = words
    if name not in COMMANDS:
        remedy = did_you_mean(name, COMMANDS) or f"the commands are {', '.join(COMMANDS)}"
        raise Error(f"irx has no command '{name}'", remedy=remedy)
    # Only the chosen command is imported, so `irx doctor` starts even if the compiler cannot.
    command = import_module(f"{__name__}.{name}")
    parser = Parser(f"irx {name}", command.__doc__)
    command.add_arguments(parser)
    try:
        status: int = command.main(parser.read(rest))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python must not try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
