"""What the option `pipeline=` holds. Making a change imports no part of the compiler."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from irexplorer.errors import Error

if TYPE_CHECKING:
    from irexplorer.rewrite import Pass, Rule

PassSource: TypeAlias = "Pass | Rule | str"
How = Literal["before", "after", "instead of", "without"]


class Unsaved(NamedTuple):
    """Stands for a user's pass in the options of a saved file, which holds no code."""

    name: str


class Change(NamedTuple):
    """One difference from the default pipeline."""

    how: How
    place: str
    passes: tuple[PassSource | Unsaved, ...] = ()

    def as_json(self) -> dict[str, Any]:
        passes = [each if isinstance(each, str) else {"name": each.name} for each in self.passes]
        return {"how": self.how, "place": self.place, "passes": passes}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> Change:
        passes = [each if isinstance(each, str) else Unsaved(str(each["name"])) for each in stored["passes"]]
        return Change(stored["how"], str(stored["place"]), tuple(passes))


def before(place: str, *passes: PassSource) -> Change:
    """Run passes ahead of a phase, of a pass's first run, or of one step, such as "flow/cse".

    Each is a pass, a rule, or the name of a pass. Rules that stand side by side are applied together.
    """
    return _inserting("before", place, passes)


def after(place: str, *passes: PassSource) -> Change:
    """Run passes after a phase, a pass's first run, or one step. The arguments are those of `before`."""
    return _inserting("after", place, passes)


def instead_of(place: str, *passes: PassSource) -> Change:
    """Run passes in the place of every run of a pass, or of one step. They must do all that it must."""
    return _inserting("instead of", place, passes)


def without(place: str) -> Change:
    """Turn off every run of an optimisation, or one step, such as "flow/cse"."""
    return Change("without", _checked(place))


def _inserting(how: How, place: str, passes: tuple[PassSource, ...]) -> Change:
    if not passes:
        raise Error(f"nothing is to run {how} '{_checked(place)}'", remedy="name a rule or a pass after it")
    from irexplorer.api.extending.own_steps import check_runnable

    place = _checked(place)
    check_runnable(passes)
    return Change(how, place, passes)


def _checked(place: object) -> str:
    if not isinstance(place, str):
        raise Error(
            f"a place in the pipeline is a name, not a value of type {type(place).__name__}",
            remedy='give the phase or the pass first, as in after("input", my_rule)',
        )
    return place


def changes_in(pipeline: object) -> tuple[Change, ...]:
    """The changes that a user gave as `pipeline=`: none, one, or a list."""
    given: Any = [] if pipeline is None else pipeline
    is_list = isinstance(given, list | tuple) and not isinstance(given, Change)
    changes = list(given) if is_list else [given]
    for each in changes:
        if not isinstance(each, Change):
            raise Error(
                f"pipeline cannot hold a value of type {type(each).__name__}",
                remedy='say where it goes, as in pipeline=[after("input", my_rule)]; see irexplorer.extend',
            )
    return tuple(changes)
