"""Run passes on MLIR, verify after each, and print the result.

irx opt --inline --canonicalize f.mlir
irx opt --some-pass='limit=4 eager' f.mlir
irx opt --pass-pipeline='builtin.module(inline, func.func(cse))' f.mlir
"""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from irexplorer.api.exploring.tracing import named_steps
from irexplorer.api.extending.own_steps import known_passes
from irexplorer.api.inputs.source_text import split
from irexplorer.cli import common, own_passes
from irexplorer.cli.expectations import check_expectations
from irexplorer.errors import Error, did_you_mean, own_faults_reported
from irexplorer.ir import Source, parse, verify
from irexplorer.passes.preprocessing import with_device_flags
from irexplorer.rewrite import Step


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "irx opt [--PASS[=OPTIONS] ...] [options] [file]"
    parser.epilog = f"The file is {common.TEXT_HELP}."
    parser.set_defaults(others=[])
    parser.add_argument("--pass-pipeline", metavar="TEXT", help="the passes, in MLIR's pipeline syntax")
    for flag, summary in {
        "--list-passes": "list the passes, and stop",
        "--split-input-file": "treat the parts between '// -----' lines as separate inputs",
        "--verify-diagnostics": "succeed if the errors are those that 'expected-error {{...}}' comments name",
        "--allow-unregistered-dialect": "accept unknown ops in generic syntax",
    }.items():
        parser.add_argument(flag, action="store_true", help=summary)
    parser.add_argument(
        "--iree-hal-target-device",
        action="append",
        default=[],
        metavar="[NAME=]KINDS",
        help="a device for --iree-hal-assign-target-devices, such as gpu=vulkan,local; may be repeated",
    )
    parser.add_argument("--iree-hal-default-device", metavar="NAME", help="the default among those devices")
    own_passes.add_plugin_argument(parser)
    common.add_printing_arguments(parser)


def main(arguments: Namespace) -> int:
    own_passes.load_plugins(arguments)
    if arguments.list_passes:
        for name, pass_ in sorted(known_passes().items()):
            summary = " ".join(pass_.description.partition("\n\n")[0].split())
            print(f"--{name}\n    {summary}")
        return 0
    flags = [word for word in arguments.others if word.startswith("-") and word != "-"]
    files = [word for word in arguments.others if word not in flags] or ["-"]
    devices = arguments.iree_hal_target_device, arguments.iree_hal_default_device
    steps = with_device_flags(_steps(flags, arguments), *devices)
    if len(files) > 1:
        raise Error(f"irx opt takes one file, but was given {', '.join(files)}")
    source = common.read_input(files[0])
    parts = split(source) if arguments.split_input_file else [source]
    texts = [_process(part, steps, arguments) for part in parts]
    failed = None in texts
    # A failure must not replace a good file with part of one.
    if not failed or arguments.output == "-":
        common.write_output(arguments.output, "\n// -----\n".join(text or "" for text in texts).encode())
    return int(failed)


def _steps(flags: Sequence[str], arguments: Namespace) -> list[Step]:
    passes = []
    for flag in flags:
        name, _, options = flag.lstrip("-").partition("=")
        if name not in known_passes():
            remedy = did_you_mean(f"--{name}", [*arguments.flags, *(f"--{each}" for each in known_passes())])
            raise Error(
                f"there is no pass or flag named '{name}'", remedy=remedy or "see irx opt --list-passes"
            )
        passes.append(f"{name}{{{options}}}")
    if passes and arguments.pass_pipeline:
        raise Error(
            "--pass-pipeline cannot be mixed with single passes", remedy="put them all in the pipeline"
        )
    return named_steps(arguments.pass_pipeline or passes)


def _process(source: Source, steps: Sequence[Step], arguments: Namespace) -> str | None:
    """The text of one part after the passes. If it fails, say why and give `None`."""
    text, errors = "", []
    try:
        with own_faults_reported(f"reading {source.name}"):
            module = parse(source, allow_unregistered=arguments.allow_unregistered_dialect)
            verify(module)
        common.transform(module, steps, arguments, verify_each=True)
        text = common.printed(module, arguments)
    except Error as error:
        errors.append(error)
    if arguments.verify_diagnostics:
        errors = check_expectations(source, errors)
    for each in errors:
        print(each, file=sys.stderr)
    return None if errors else text
