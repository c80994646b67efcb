"""Runs the trials in a child process, so that a crash or a hang is one more fault and not the end."""

import multiprocessing
import resource
import signal
import sys
import tempfile
import traceback
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from tools import fuzz_files
from tools.fuzz_files.trials import Outcome, Trial, Trials

Name = int | Path
"""The number of an input, or the file that it was kept in."""

_MOST_SECONDS = 5
"""Of processor time, for one input."""
_MOST_BYTES = 3 << 30


def main() -> int:
    parser = ArgumentParser(description=fuzz_files.__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first input")
    parser.add_argument("--compiled", type=float, default=0.05, help="the share of valid texts to compile")
    parser.add_argument("--replay", type=Path, nargs="+", metavar="FILE", help="try inputs that were kept")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save an input for each kind of fault")
    arguments = parser.parse_args()
    names = arguments.replay or range(arguments.first, arguments.first + arguments.count)
    tally: Counter[tuple[str, str]] = Counter()
    faults: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder), arguments.compiled)
        for name, kind, outcome in _supervised(trials, names):
            tally[kind, "FAULT" if outcome.is_fault else outcome.verdict] += 1
            if outcome.is_fault and outcome.verdict not in faults:
                print(f"{name} ({kind}): {outcome.verdict}", flush=True)
                if arguments.keep:
                    _keep(arguments.keep, name, _trial(trials, name), outcome)
            faults[outcome.verdict] += outcome.is_fault
    for (kind, verdict), count in sorted(tally.items()):
        print(f"{count:7} {kind} {verdict}")
    print(f"{tally.total()} inputs, {faults.total()} faults")
    return 1 if faults else 0


def _trial(trials: Trials, name: Name) -> Trial:
    if isinstance(name, int):
        return trials.make(name)
    _, target, kind = name.name.split(".")
    return Trial(kind, name.read_bytes(), target)


def _keep(folder: Path, name: Name, trial: Trial, outcome: Outcome) -> None:
    number = name if isinstance(name, int) else name.name.partition(".")[0]
    folder.mkdir(exist_ok=True)
    (folder / f"{number}.{trial.target}.{trial.kind}").write_bytes(trial.data)
    (folder / f"{number}.txt").write_text(outcome.traceback, errors="replace")


def _supervised(trials: Trials, names: Sequence[Name]) -> Iterator[tuple[Name, str, Outcome]]:
    context, done = multiprocessing.get_context("fork"), 0
    while done < len(names):
        receiver, sender = context.Pipe(duplex=False)
        child = context.Process(target=_work, args=(trials, names[done:], sender), daemon=True)
        child.start()
        sender.close()
        try:
            for name in names[done:]:
                yield name, *receiver.recv()
                done += 1
        except EOFError:
            child.join()
            name, done = names[done], done + 1
            yield (
                name,
                _trial(trials, name).kind,
                Outcome(f"the process ended with {child.exitcode} at {name}"),
            )


def _work(trials: Trials, names: Sequence[Name], sender: Connection) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_BYTES, _MOST_BYTES))
    signal.signal(signal.SIGVTALRM, _give_up)
    for name in names:
        trial = _trial(trials, name)
        # Native code does not hear the first timer, and the second ends the process.
        signal.setitimer(signal.ITIMER_VIRTUAL, _MOST_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, 2 * _MOST_SECONDS)
        try:
            outcome = trials.run(trial)
        except _TooSlow:
            outcome = Outcome(f"too slow at {name}", traceback.format_exc())
        sender.send((trial.kind, outcome))


class _TooSlow(BaseException):
    """Not an `Exception`, which the code under test would report as its own."""


def _give_up(*_: object) -> None:
    raise _TooSlow


if __name__ == "__main__":
    sys.exit(main())
