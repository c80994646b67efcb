"""The reference of the passes: the default pipeline with its reasons, then each pass with its options."""

import itertools

from irexplorer.api.extending.own_steps import known_passes
from irexplorer.passes.optional import OPTIONAL
from irexplorer.passes.pipeline import default_pipeline
from tools.manual.writing import docstring, prose, table


def page():
    steps = default_pipeline().steps
    by_phase = itertools.groupby(steps, lambda step: step.phase)
    phases = [_phase_section(phase, list(its_steps)) for phase, its_steps in by_phase]
    passes = [_pass_section(each, steps) for _, each in sorted(known_passes().items())]
    return "\n".join(["## The pipeline\n", *phases, "## Every pass\n", *passes])


def _phase_section(phase, steps):
    rows = [[_link(step), prose(step.why[:1].upper() + step.why[1:])] for step in steps]
    return f"### Phase `{phase}`\n\n{table(['Step', 'Why it runs here'], rows)}"


def _link(step):
    options = ", ".join(f"`{_flag(name)}={_value(value)}`" for name, value in step.options.items())
    link = f"[`{step.position.partition('/')[2]}`](#{step.name})"
    return f"{link}, with {options}" if options else link


def _pass_section(pass_, steps):
    phases = dict.fromkeys(step.phase for step in steps if step.name == pass_.name)
    links = ", ".join(f"[`{phase}`](#phase-{phase})" for phase in phases)
    place = f"It runs in {links}." if phases else "It is not a fixed step of the pipeline."
    place += " It can be turned off." if pass_.name in OPTIONAL else ""
    rows = [
        [f"`{_flag(name)}`", "Required" if each.default is each.empty else f"`{_value(each.default)}`"]
        for name, each in pass_.options.items()
    ]
    options = table(["Option", "Default"], rows) if rows else ""
    return "\n".join([f"### `{pass_.name}`\n", docstring(pass_.description), f"{place}\n", options])


def _flag(name):
    return name.replace("_", "-")


def _value(value):
    return str(value).lower() if isinstance(value, bool) else str(value) or '""'
