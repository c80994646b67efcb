"""Changing the IR: rules and their driver, passes and their manager, and the journal of all that they do.

Read `rules`, `driver`, `passes` and `pipeline` in that order, and then `journal`.
"""

from irexplorer.collector import collector_paused
from irexplorer.rewrite.driver import apply_rules, require_none
from irexplorer.rewrite.journal import Journal, PassRecord, Refusal, Rewrite, active_journal, rewriting
from irexplorer.rewrite.passes import Pass, module_pass, op_pass, registered_passes
from irexplorer.rewrite.pipeline import POSITION, Pipeline, Step, nested, run_pipeline
from irexplorer.rewrite.pipeline_text import parse_pipeline
from irexplorer.rewrite.progress import Progress, reporting_progress
from irexplorer.rewrite.rules import Declined, Outcome, Reason, Rule, canonical, canonical_rules, rule

__all__ = [
    "POSITION",
    "Declined",
    "Journal",
    "Outcome",
    "Pass",
    "PassRecord",
    "Pipeline",
    "Progress",
    "Reason",
    "Refusal",
    "Rewrite",
    "Rule",
    "Step",
    "active_journal",
    "apply_rules",
    "canonical",
    "canonical_rules",
    "collector_paused",
    "module_pass",
    "nested",
    "op_pass",
    "parse_pipeline",
    "registered_passes",
    "reporting_progress",
    "require_none",
    "rewriting",
    "rule",
    "run_pipeline",
]
