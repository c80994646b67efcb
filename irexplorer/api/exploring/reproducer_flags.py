"""The flags with which `irx bisect` compiles as a trace did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from irexplorer.api.extending.supervision import SupervisedPass
from irexplorer.api.options import Options
from irexplorer.rewrite import Step

PLUGIN: Final = "passes.py"


def flags_for(options: Options, steps: Sequence[Step], plugins: Sequence[str]) -> tuple[list[str], list[str]]:
    """The flags, and remarks on what the user must supply. `plugins` are the files with their passes."""
    usual = Options()
    flags = [f"--target={options.target}"] if options.target != usual.target else []
    if options.cpu != usual.cpu:
        flags.append(f"--cpu={options.cpu}")
    if options.devices:
        flags.append("--devices=" + ",".join(f"{name}={kind}" for name, kind in options.devices.items()))
    own = [step.name for step in steps if isinstance(step.pass_, SupervisedPass)]
    if any(step.position for step in steps):
        for how, place, passes in options.pipeline:
            names = ",".join(each if isinstance(each, str) else each.name for each in passes)
            flags.append(f"--{how.replace(' ', '-')}={place}" + (f"={names}" if names else ""))
            own += [each.name for each in passes if not isinstance(each, str)]
    else:
        flags.append("--passes=" + ",".join(map(_spelling, steps)))
    if plugins or not own:
        return [*(f"--plugin={file}" for file in plugins), *flags], []
    remark = f"First put the code of {', '.join(dict.fromkeys(own))} in {PLUGIN}."
    return [f"--plugin={PLUGIN}", *flags], [remark]


def _spelling(step: Step) -> str:
    options = " ".join(f"{name.replace('_', '-')}={value}" for name, value in step.options.items())
    return f"{step.name}{{{options}}}" if options else step.name
