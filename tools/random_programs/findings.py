"""Checks one program on one engine, and shrinks a program that fails."""

from __future__ import annotations

import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tools.random_programs.comparison import disagreement
from tools.random_programs.engines import REFERENCE, XLA, Engines, Outcome
from tools.random_programs.program import INTEGERS, UNSIGNED, Block, Program, Statement, Value

# What a device may say that it cannot do: a type that it lacks, and lavapipe's limit on the trips of loops.
_LIMITS_OF_DEVICES = re.compile(r"error: .*f64|ended a kernel.s loops early")
_CONTROL = {"stablehlo.while", "stablehlo.if", "stablehlo.case", "func.call"}


@dataclass(frozen=True)
class Verdict:
    """`kind` is "identical", "close" or "skipped" if all is well, and otherwise "finding"."""

    kind: str
    detail: str = ""

    @property
    def symptom(self) -> str:
        """What must stay the same while the program shrinks."""
        first_line = self.detail.partition("\n")[0]
        return re.sub(r"[\d?]+", "", first_line.partition("error: ")[2] or first_line.partition(":")[0])


def judge(engines: Engines, engine: str, program: Program, expected: Outcome) -> Verdict:
    if isinstance(expected, str):
        return Verdict("finding" if engine == REFERENCE else "skipped", expected)
    actual = expected if engine == REFERENCE else engines.run(engine, program)
    if isinstance(actual, str):
        excused = engine == XLA or (engine == "vulkan" and _LIMITS_OF_DEVICES.search(actual))
        return Verdict("skipped" if excused else "finding", actual)
    if fault := disagreement(program, expected, actual, foreign=engine == XLA):
        departure = engine == XLA and next(_departures_of_xla(program.body), None)
        return Verdict("skipped", departure) if departure else Verdict("finding", fault)
    same = all(a.tobytes() == b.tobytes() for a, b in zip(expected, actual, strict=True))
    return Verdict("identical" if same else "close")


def _departures_of_xla(block: Block) -> Iterator[str]:
    """The ways in which XLA is known not to follow the specification in these ops."""
    for statement in block.statements:
        op, operands = statement.op.removeprefix("stablehlo."), statement.operands
        if op == "select_and_scatter" and re.search(r"padding = dense<[^>]*[1-9]", statement.attributes):
            yield "XLA lets select_and_scatter select the padding"
        if op in ("dynamic_slice", "dynamic_update_slice", "gather") and operands[-1].element in UNSIGNED:
            yield "XLA reads a large unsigned index as negative"
        if op == "power" and operands[0].element in INTEGERS:
            yield "XLA reads only six bits of an integer exponent"
        for region in statement.regions:
            yield from _departures_of_xla(region)


def check(engines: Engines, engine: str, program: Program) -> Verdict:
    return judge(engines, engine, program, engines.run(REFERENCE, program))


def shrink(engines: Engines, program: Program, still_fails: Callable[[Program], bool]) -> Program:
    """Take the first simpler program that still fails, until there is none."""
    while simpler := next(filter(still_fails, _simpler(_with_all_values(engines, program))), None):
        program = simpler
    for names in _halves(list(program.settings)):
        fewer = replace(program, settings={k: v for k, v in program.settings.items() if k not in names})
        if fewer.settings != program.settings and still_fails(fewer):
            program = fewer
    return replace(program, data={value: program.data[value] for value in program.body.captured()})


def _with_all_values(engines: Engines, program: Program) -> Program:
    """Record what each op of `main` gives, so that an argument can stand in for it."""
    values = [value for statement in program.body.statements for value in statement.results]
    outcome = engines.run(REFERENCE, replace(program, body=replace(program.body, results=values)))
    known = {} if isinstance(outcome, str) else dict(zip(values, outcome, strict=True))
    return replace(program, data=program.data | known)


def _simpler(program: Program) -> Iterator[Program]:
    statements, results = program.body.statements, list(program.body.results)

    def having(kept: Sequence[Statement], returned: Sequence[Value]) -> Program:
        return replace(program, body=Block([], kept, returned).without_dead_code())

    if program.hidden_size is not None:
        yield replace(program, hidden_size=None)
    if len(results) > 1:
        yield from (having(statements, results[:at] + results[at + 1 :]) for at in range(len(results)))
    computed = [each for each in statements if each.op != "stablehlo.constant"]
    yield from (having(statements, list(each.results)) for each in computed[:-1])
    for statement in reversed(statements):
        if all(value in program.data for value in statement.results):
            yield having([each for each in statements if each is not statement], results)
    for statement in statements:
        if statement.op in _CONTROL and all(value in program.data for value in statement.uses()):
            for region in statement.regions:
                passed = zip(region.arguments, statement.operands, strict=False)
                data = program.data | {argument: program.data[value] for argument, value in passed}
                yield replace(having(region.statements, region.results), data=data)


def _halves(names: list[str]) -> Iterator[list[str]]:
    """All of them, then each half, and so on. The caller skips what it has already dropped."""
    yield names
    if len(names) > 1:
        yield from _halves(names[: len(names) // 2])
        yield from _halves(names[len(names) // 2 :])


def write_reproducer(path: Path, program: Program, verdict: Verdict) -> None:
    """The text to read, and beside it the whole program, with its arguments, to run again."""
    notes = [*verdict.detail.splitlines(), *(f"{name} = {value}" for name, value in program.settings.items())]
    with np.printoptions(threshold=24):
        notes += [f"{x.name} = {' '.join(str(program.data[x]).split())}" for x in program.body.captured()]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".mlir").write_text(
        "".join(f"// {line}\n" for line in notes) + program.text() + "\n", "utf-8"
    )
    path.with_suffix(".pickle").write_bytes(pickle.dumps(program))
