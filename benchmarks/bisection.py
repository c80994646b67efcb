"""Plant twenty faults, each in another pass, and see that bisection names the pass and reduces the program.

    python -m benchmarks.bisection                                   # from the repository's root
    python -m benchmarks.bisection --model resnet18.mlir --faults none skip_last_trip --no-reduce

Each reproducer is written out, and the command in its first lines must name the same pass.
"""

import argparse
import contextlib
import io
import shlex
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from irexplorer import cli
from irexplorer.trace.inputs import signature_in
from tests.support.faults import DEVICE_FAULTS, FAULTS, model, model_inputs, trace_of

MOST_OPS = 10


def random_inputs(trace):
    """Weights are scaled so that a layer's output is about as large as its input."""
    random = np.random.default_rng(0)
    shapes = [(each.shape or (), each.dtype) for each in signature_in(trace, None).parameters]
    scaled = [
        (shape, dtype, np.prod(shape[:-1]) ** -0.5 if at else 1) for at, (shape, dtype) in enumerate(shapes)
    ]
    return [np.asarray(random.normal(0, scale, shape)).astype(dtype) for shape, dtype, scale in scaled]


def rerun(reproducer):
    """What the reproducer's own command prints first."""
    with contextlib.chdir(reproducer.path.parent), contextlib.redirect_stdout(io.StringIO()) as output:
        cli.main(shlex.split(reproducer.command)[1:])
    return output.getvalue().partition("\n")[0]


def hunt(fault, arguments):
    """Print a line of the table, and say whether all was as it should be."""
    if arguments.model:
        trace = trace_of(arguments.model)
        inputs = random_inputs(trace)
    else:
        inputs = model_inputs()
        trace = trace_of(model, *inputs, devices=fault.devices if fault else FAULTS[0].devices)
    start = time.process_time()
    finding = trace.bisect(*inputs)
    line = f"{fault!s:24}{time.process_time() - start:6.1f} s  {finding and finding.name}"
    is_right = (finding and (finding.name, finding.kind)) == (fault and (fault.pass_name, fault.kind))
    if finding and not arguments.no_reduce:
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            reproducer = finding.reduce(folder)
            line += f", reduced to {reproducer.op_count} ops in {time.process_time() - start:.1f} s"
            wanted = "On its device" if finding.kind == "device" else finding.headline()
            is_right &= reproducer.op_count <= MOST_OPS and rerun(reproducer).startswith(wanted)
    print(line if is_right else f"{line}  WRONG", flush=True)
    if arguments.verbose:
        print(finding)
    return is_right


def main():
    faults = {"none": None, **{str(each): each for each in FAULTS + DEVICE_FAULTS}}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", type=Path, help="an MLIR file, in place of the small model")
    parser.add_argument("--faults", nargs="+", choices=faults, default=faults, metavar="NAME")
    parser.add_argument("--no-reduce", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each finding")
    arguments, wrong = parser.parse_args(), 0
    for fault in map(faults.get, arguments.faults):
        with fault.planted() if fault else contextlib.nullcontext():
            wrong += not hunt(fault, arguments)
    return wrong


if __name__ == "__main__":
    sys.exit(main())
