"""What is on show: a pass, one rewrite inside it, or all that changed since an earlier step."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from irexplorer.rewrite.journal import Rewrite
from irexplorer.trace.diff import Diff
from irexplorer.trace.rule_text import RuleText, rule_text
from irexplorer.trace.steps import NoSuchStep, Step, Trace


class Moment(NamedTuple):
    step: Step
    diff: Diff
    """Hold it, or one of its snapshots, for as long as any of their ops."""
    position: int
    """How many of the journal's edits lead to the IR after `diff`."""
    rewrite: Rewrite | None = None
    within: int | None = None
    """The id of the one function or executable to show."""
    handles: Mapping[str, list[int]] = MappingProxyType({})
    """If it is one transform of a script: the ops that its handles stand for."""

    @property
    def handled_ops(self) -> set[int]:
        return {op for ops in self.handles.values() for op in ops}

    @property
    def rule(self) -> RuleText | None:
        """The words and the code of the rule that made `rewrite`."""
        return rule_text(self.rewrite.rule) if self.rewrite else None


def moment_of(
    trace: Trace, step: int, rewrite: int | None = None, since: int | None = None, within: int | None = None
) -> Moment:
    """`rewrite` counts within the pass. The IR between two rewrites need not verify."""
    whole = trace[step]
    if rewrite is None:
        diff = trace._diff_of_steps(max(whole.index - 1, 0) if since is None else since, step)
        handles = whole.record.handles if whole.record and since is None else None
        return Moment(whole, diff, whole.position, None, within, handles or {})
    rewrites = whole.record.rewrites if whole.record else []
    if not 0 <= rewrite < len(rewrites):
        raise NoSuchStep(f"step {whole.index} has no rewrite {rewrite}")
    one = rewrites[rewrite]
    return Moment(whole, trace._diffs.between(one.start, one.end), one.end, one, within)
