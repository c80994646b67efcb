"""Time how soon a large dump shows its first step, and measure the memory that this takes.

    python benchmarks/dumps.py DUMP [--megabytes=200]

A smaller dump is repeated until it has that size, with a new name for @main each time so that no text
recurs. The clock runs in a fresh process, from before irexplorer is imported until the explorer has all that
it asks for: the outline, and the graph and the details of a step.
"""

import argparse
import itertools
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(path: Path) -> None:
    started = time.perf_counter(), time.process_time()

    def report(what: str) -> None:
        nonlocal started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        now = time.perf_counter(), time.process_time()
        print(f"{what}: {now[0] - started[0]:.2f} s ({now[1] - started[1]:.2f} s of CPU), peak {peak:.0f} MB")
        started = now

    import irexplorer as ix
    from irexplorer.views.answers import Answers

    dump = ix.open_dump(path)
    answers = Answers(dump)

    def show(step: int) -> None:
        answers.answer("graph", {"step": step, "folds": {}})
        answers.answer("step_details", {"step": step})

    answers.answer("outline", {})
    show(0)
    report(f"the first of {len(dump):,} steps in {path.stat().st_size / 1e6:.0f} MB")
    largest = max(dump[:-1], key=lambda step: dump.runs[step.index].chunk.size)
    show(largest.index)
    report(f"a jump to the largest text, with {len(largest.diff.after.ops):,} ops")
    show(largest.index + 1)
    report("the step after it")
    dump.search("no.such_op")
    report("a search of all steps")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dump", type=Path)
    parser.add_argument("--megabytes", type=int, default=200, help="0 measures the file as it is")
    arguments = parser.parse_args()
    if arguments.dump.stat().st_size >= arguments.megabytes * 1e6:
        measure(arguments.dump)
        return
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder) / "large.mlir"
        with large.open("wb") as output:
            for copy in itertools.takewhile(
                lambda _: output.tell() < arguments.megabytes * 1e6, itertools.count()
            ):
                with arguments.dump.open("rb") as lines:
                    output.writelines(line.replace(b"@main", b"@main%d" % copy) for line in lines)
        subprocess.run([sys.executable, __file__, str(large), "--megabytes=0"], check=True)


if __name__ == "__main__":
    main()
