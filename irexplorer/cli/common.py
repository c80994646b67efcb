"""What several subcommands share: their input, their output and the choice of target."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from irexplorer.api.options import Options
from irexplorer.api.storage.files import names_model, read_bytes, read_stream
from irexplorer.cli import own_passes, progress
from irexplorer.errors import Error
from irexplorer.ir import Module, Source, format_ir
from irexplorer.rewrite import Step, run_pipeline

TEXT_HELP = "MLIR text; without a file, or with -, standard input"
FILE_HELP = f"a .onnx or .pt2 model, or {TEXT_HELP}"


def read_input(file: str) -> Source:
    from irexplorer.api.inputs.source_text import decode  # Running a saved program does without the compiler.

    if names_model(Path(file)):
        raise Error(
            f"{file} is a model, but this command reads only MLIR text",
            remedy=f"write it as text first: irx compile {file} --compile-to=input -o model.mlir",
        )
    return decode(*input_bytes(file))


def input_bytes(file: str) -> tuple[bytes, str]:
    """The contents of an input, and its name for messages."""
    if file == "-":
        return read_stream(sys.stdin.buffer, "<stdin>"), "<stdin>"
    return read_bytes(Path(file)), str(Path(file))


def write_output(file: str, data: bytes) -> None:
    if file == "-":
        sys.stdout.buffer.write(data)
        return
    try:
        Path(file).write_bytes(data)
    except OSError as error:
        raise Error(f"cannot write {file}", cause=error.strerror) from None


def add_target_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        default="cpu",
        help="cpu (the default), vulkan, vulkan:1, interpreter, or choices: vulkan,cpu",
    )
    parser.add_argument("--devices", metavar="NAME=TARGET,...", help="named devices, such as a=cpu,b=vulkan")
    parser.add_argument("--cpu", default="host", help="the processor to compile for, such as x86-64-v3")
    own_passes.add_pipeline_arguments(parser)


def add_schedule_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--schedule", metavar="FILE", type=Path, help="a transform script for the kernels")


def add_parameters_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--parameters",
        metavar="[SCOPE=]FILE",
        action="append",
        help="a .safetensors or .npz file with the weights that the program names; may be repeated",
    )


def with_named_parameters(module: Module, arguments: Namespace) -> Module:
    """The module, with the weights that the flags name."""
    from irexplorer.api.inputs.parameters import with_parameters

    def source(flag: str) -> str | dict[str, str]:
        scope, _, file = flag.partition("=")
        return {scope: file} if file and not Path(flag).exists() else flag

    return with_parameters(module, arguments.parameters and list(map(source, arguments.parameters)))


def read_module(file: str) -> Module:
    """The input, whether it is MLIR or a model."""
    from irexplorer.api.inputs.sources import load, read

    return load(Path(file)) if names_model(Path(file)) else read(read_input(file))


def read_scheduled(arguments: Namespace) -> Module:
    """The input, with the schedule and the weights that the flags name."""
    from irexplorer.api.inputs.schedules import with_schedule

    return with_schedule(with_named_parameters(read_module(arguments.file), arguments), arguments.schedule)


def target_options(arguments: Namespace) -> Options:
    changes = own_passes.pipeline_changes(arguments)
    if arguments.devices is None:
        return Options(arguments.target, None, arguments.cpu, changes)
    pairs = [entry.partition("=") for entry in arguments.devices.split(",")]
    devices = {name: target for name, _, target in pairs if name and target}
    if len(devices) != len(pairs):
        raise Error(f"cannot read --devices={arguments.devices}", remedy="write --devices=a=cpu,b=cpu")
    return Options(arguments.target, devices, arguments.cpu, changes)


def add_printing_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-o", dest="output", default="-", metavar="FILE", help="write the result here")
    for flag, summary in {
        "--mlir-print-ir-after-all": "print the IR after each pass, on standard error",
        "--mlir-print-op-generic": "print ops in MLIR's generic syntax",
        "--mlir-print-debuginfo": "print locations",
    }.items():
        parser.add_argument(flag, action="store_true", help=summary)


def printed(module: Module, arguments: Namespace) -> str:
    """The module's text, as the printing flags ask."""
    return format_ir(
        module, generic=arguments.mlir_print_op_generic, locations=arguments.mlir_print_debuginfo
    )


def transform(module: Module, steps: Sequence[Step], arguments: Namespace, *, verify_each: bool) -> None:
    """Run the steps, with a dump after each if the flags ask for one."""

    def dump(step: Step, _: Module) -> None:
        print(
            f"// -----// IR Dump After {step.name} ({step.name}) //----- //",
            printed(module, arguments),
            sep="\n",
            file=sys.stderr,
        )

    after_step = dump if arguments.mlir_print_ir_after_all else None
    with nullcontext() if after_step else progress.shown():
        run_pipeline(module, steps, verify_each=verify_each, after_step=after_step)
