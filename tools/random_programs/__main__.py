"""Compare the engines on random programs: `python -m tools.random_programs 0:5000`. See docs/testing.md."""

import argparse
import collections
import pickle
import sys
from contextlib import closing
from pathlib import Path

from tools.random_programs.engines import REFERENCE, Engines, available
from tools.random_programs.findings import Verdict, check, judge, shrink, write_reproducer
from tools.random_programs.generation import generate
from tools.random_programs.program import Program

# Drivers and XLA keep some memory for each program that they have compiled.
_PROGRAMS_PER_CHILD = 500


def main() -> int:
    options = _parser().parse_args()
    cases = [case for word in options.cases for case in _cases(word)]
    if options.print:
        print(*(_program(case, options.length).text() for case in cases), sep="\n// -----\n")
        return 0
    tally = {engine: collections.Counter() for engine in (REFERENCE, *(options.engines or available()))}
    with closing(Engines()) as engines:
        for count, case in enumerate(cases, start=1):
            program = _program(case, options.length)
            expected = engines.run(REFERENCE, program)
            verdicts = {engine: judge(engines, engine, program, expected) for engine in tally}
            for engine, verdict in verdicts.items():
                tally[engine][verdict.kind] += 1
                if verdict.detail:
                    print(
                        f"{case} {engine} {verdict.kind}: {verdict.detail.splitlines()[0][:200]}", flush=True
                    )
            failed = next((engine for engine, each in verdicts.items() if each.kind == "finding"), None)
            if failed and isinstance(case, int):
                _report(engines, failed, program, verdicts[failed], options, f"{case}-{failed}")
            if count % 100 == 0:
                print(f"done up to {case}", flush=True)
            if count % _PROGRAMS_PER_CHILD == 0:
                engines.close()
    for engine, counts in tally.items():
        print(f"{engine}: {', '.join(f'{count} {kind}' for kind, count in counts.most_common())}")
    return any(counts["finding"] for counts in tally.values())


def _report(
    engines: Engines, engine: str, program: Program, verdict: Verdict, options: argparse.Namespace, name: str
) -> None:
    def still_fails(simpler: Program) -> bool:
        found = check(engines, engine, simpler)
        return found.kind == "finding" and found.symptom == verdict.symptom

    if options.shrink and verdict.symptom != "hang":
        program = shrink(engines, program, still_fails)
        verdict = check(engines, engine, program)
    write_reproducer(options.output / name, program, verdict)


def _cases(word: str) -> list[int] | list[Path]:
    if word.endswith(".pickle"):
        return [Path(word)]
    first, _, end = word.partition(":")
    return list(range(int(first), int(end or int(first) + 1)))


def _program(case: int | Path, length: int) -> Program:
    return generate(case, length) if isinstance(case, int) else pickle.loads(case.read_bytes())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.random_programs", description=__doc__)
    parser.add_argument("cases", nargs="+", help="a seed, a range FIRST:END, or the .pickle of a finding")
    parser.add_argument("--engines", nargs="+", choices=["cpu", "vulkan", "xla"], help="default: all at hand")
    parser.add_argument("--length", type=int, default=1, help="make programs this many times as long")
    parser.add_argument("--output", type=Path, default=Path("findings"), help="where findings go")
    parser.add_argument("--no-shrink", dest="shrink", action="store_false", help="write findings as they are")
    parser.add_argument("--print", action="store_true", help="print the programs, and run nothing")
    return parser


if __name__ == "__main__":
    sys.exit(main())
