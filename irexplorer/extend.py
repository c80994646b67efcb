"""Write your own rules, passes and dialects, and put them in the pipeline.

    from irexplorer.extend import before, op_class, rule

    Multiply = op_class("stablehlo.multiply")

    @rule
    def double_by_adding(op: Multiply, build):
        ...

    ix.explore(f, x, pipeline=[before("input", double_by_adding)])

These are the means that the built-in passes use. The names here are stable, with the members that
`docs/own-passes.md` lists. The modules that they come from are not.
"""

from irexplorer.api.extending.changes import after, before, instead_of, without
from irexplorer.api.extending.declaring import (
    constant,
    constant_of,
    dialect,
    meaning,
    module_pass,
    op_class,
    rule,
)
from irexplorer.api.extending.supervision import rewriting
from irexplorer.ir import Attr, Builder, Op, Operand, Pure, Result, Value
from irexplorer.rewrite import Declined, apply_rules

__all__ = [
    "Attr",
    "Builder",
    "Declined",
    "Op",
    "Operand",
    "Pure",
    "Result",
    "Value",
    "after",
    "apply_rules",
    "before",
    "constant",
    "constant_of",
    "dialect",
    "instead_of",
    "meaning",
    "module_pass",
    "op_class",
    "rewriting",
    "rule",
    "without",
]
