"""The `input` phase: from what front ends export to linalg, tensor, arith, math, scf and util."""

from irexplorer.passes.common import inline
from irexplorer.passes.input.channels_last import convert_to_channels_last
from irexplorer.passes.input.decompose import decompose
from irexplorer.passes.input.expand_derived_ops import expand_derived_ops
from irexplorer.passes.input.flatten_tuples import flatten_tuples
from irexplorer.passes.input.import_ml_program import import_ml_program
from irexplorer.passes.input.infer_sizes import infer_sizes
from irexplorer.passes.input.legalize_control_flow import legalize_control_flow
from irexplorer.passes.input.long_windows import shorten_windows
from irexplorer.passes.input.lower_tests import lower_tests
from irexplorer.passes.input.scalarize_shapes import scalarize_shapes
from irexplorer.passes.input.spread_lists import spread_lists
from irexplorer.passes.input.to_linalg import to_linalg
from irexplorer.passes.input.verify_legality import verify_legality
from irexplorer.rewrite import Step

STEPS = [
    Step(inline, why="first, since later passes see one function at a time"),
    Step(import_ml_program, why="early, so that the accessors that it adds are treated like any function"),
    Step(
        spread_lists, why="the import may have made a function that takes one, and no later pass knows them"
    ),
    Step(
        flatten_tuples, why="inlining has left few places that a tuple crosses, and no later pass knows one"
    ),
    Step(expand_derived_ops, why="while loops are still StableHLO's, since some expansions are loops"),
    Step(infer_sizes, why="while each op still says which of its sizes must agree"),
    Step(legalize_control_flow, why="afterwards, the only StableHLO regions left are functions on elements"),
    Step(decompose, why="an op that others can spell out needs no lowering of its own"),
    Step(shorten_windows, why="while a window is one op, and not yet a pad and a loop nest"),
    Step(convert_to_channels_last, why="while ops still name their axes, and before any pad fixes a layout"),
    Step(scalarize_shapes, why="now, while arithmetic on sizes can still be told from arithmetic on data"),
    Step(to_linalg, why="fusion needs every op in one form: a loop nest"),
    Step(lower_tests, why="now that integers have no signs, which the comparisons in arith would refuse"),
    Step(verify_legality, why="last, so that no later phase meets an op or a type that it does not know"),
]

__all__ = ["STEPS"]
