"""From what a user hands over (rules, passes and names) to steps, and to a pipeline that has them."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, wraps
from itertools import groupby

from irexplorer import passes as pass_library
from irexplorer.api.extending.changes import Change, Unsaved
from irexplorer.api.extending.supervision import SupervisedPass
from irexplorer.errors import Error
from irexplorer.ir import Op
from irexplorer.passes.optional import check_optional
from irexplorer.rewrite import Pass, Pipeline, Rule, Step, apply_rules, parse_pipeline, registered_passes
from irexplorer.rewrite.pipeline_editor import PipelineEditor


def known_passes() -> Mapping[str, Pass]:
    """Every pass by name: ours, whether or not the pipeline uses them, and any that the user has declared."""
    _import_passes()
    return registered_passes


@cache
def _import_passes() -> None:
    for found in pkgutil.walk_packages(pass_library.__path__, f"{pass_library.__name__}."):
        importlib.import_module(found.name)


def check_runnable(passes: Iterable[object]) -> None:
    for each in passes:
        if inspect.isfunction(each):
            raise Error(
                f"the function '{each.__name__}' is not a rule or a pass yet",
                remedy='put @rule or @module_pass("its-name") above it; both are in irexplorer.extend',
            )
        if not isinstance(each, str | Pass | Rule):
            raise Error(f"passes cannot be {each!r}", remedy='name them, as in passes="inline, canonicalize"')


def steps_of(passes: Sequence[object]) -> list[Step]:
    """A step for each pass, and one for each run of rules."""
    steps: list[Step] = []
    for are_rules, run in groupby(passes, key=lambda each: isinstance(each, Rule)):
        if are_rules:
            steps.append(Step(_applying([each for each in run if isinstance(each, Rule)])))
        else:
            steps += [step for each in run for step in _steps_for(each)]
    return steps


def _steps_for(given: object) -> list[Step]:
    if isinstance(given, Pass):
        return [Step(given)]
    if isinstance(given, Unsaved):
        return [Step(_refusing(given.name))]
    known_passes()
    return parse_pipeline(str(given))


def _applying(rules: Sequence[Rule]) -> Pass:
    """The pass takes its name, its words and its place in the source from the first rule."""

    @wraps(rules[0].function, assigned=["__name__", "__doc__", "__module__"], updated=[])
    def apply(module: Op) -> None:
        apply_rules(module, rules)

    if len(rules) > 1:
        apply.__doc__ = f"Apply the rules {', '.join(f'`{each.name}`' for each in rules)} until none fires."
    return SupervisedPass(rules[0].name, apply)


def _refusing(name: str) -> Pass:
    def refuse(_: Op) -> None:
        raise Error(
            f"the pass '{name}' has yet to run, and a saved file does not hold its code",
            remedy="declare it again, and compile the trace's last step with the same pipeline=",
        )

    return Pass(name, refuse)


def apply_changes(pipeline: Pipeline, changes: Sequence[Change]) -> None:
    editor = PipelineEditor(pipeline)
    for how, place, passes in changes:
        if how == "before":
            editor.insert_before(place, steps_of(passes))
        elif how == "after":
            editor.insert_after(place, steps_of(passes))
        else:
            for step in editor.replace(place, steps_of(passes)):
                if not passes:
                    check_optional(step)
    editor.finish()
