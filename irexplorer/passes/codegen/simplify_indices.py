"""Simplify index arithmetic with what the loops around it guarantee.

    forall (%n) = (0) to (64) step (16): ... %n mod 16    ==>    0

Tiling writes down each offset for any tile at all. Only the loop knows that its tiles start on a panel's
edge.
"""

from irexplorer.analysis.index_ranges import remainders
from irexplorer.dialects import affine, arith, func
from irexplorer.ir import Builder
from irexplorer.ir.affine import Compound, symbol
from irexplorer.rewrite import Declined, Outcome, apply_rules, op_pass, rule


@op_pass("irexplorer-simplify-indices", func.Func)
def simplify_indices(function: func.Func) -> None:
    apply_rules(function, [fold_known_remainder])


@rule
def fold_known_remainder(op: affine.Apply, build: Builder) -> Outcome:
    """The index moves in whole multiples of the divisor, so its remainder never changes."""
    (result,) = op.map.results
    match result.terms:
        case ((Compound("mod", dividend, divisor), 1),) if dividend == symbol(0) and not divisor.terms:
            found = remainders(op.arguments[op.map.dim_count], divisor.constant)
            if found and len(found) == 1:
                return arith.constant(build, found.pop() + result.constant)
    return Declined("it is not a remainder that is always the same")
