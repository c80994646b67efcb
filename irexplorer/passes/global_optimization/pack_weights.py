"""Pack a matmul's weights once, instead of each time that they are used.

    for t: %h = matmul(%h, %w)    ==>    %panels = pack(%w)
                                         for t: %h = matmul(%h, %panels)

A CPU kernel copies an input that it reads many times into panels (`tiles/packing.py`). Where that input
is the same on every trip of a loop, the copy is made here instead, ahead of the loop. Where it is a constant,
the copy is a constant expression, which hoisting moves to load time. If a large constant is otherwise only
looked up, as an embedding that is tied to the last layer is, the lookups read the panels too.
Leaves alone: a program that may run on more than one kind of processor, since panels suit just one; and
matmuls whose tiles the user has chosen without seeing any panels, which those tiles might straddle.
"""

from collections.abc import Hashable, Sequence

from irexplorer.analysis.constant_expressions import ConstantExpressions
from irexplorer.analysis.devices import Devices
from irexplorer.analysis.loop_nests import is_laid_out_by_hand, reuses_inputs
from irexplorer.dialects import affine, arith, linalg, scf, tensor
from irexplorer.ir import Builder, Module, Op, Value
from irexplorer.passes.codegen.cpu.register_tiles import RegisterTile, choose_register_tile
from irexplorer.passes.codegen.tiles.packing import pack_input
from irexplorer.passes.global_optimization.hoisting_policy import bytes_of
from irexplorer.passes.global_optimization.initializers import Initializers
from irexplorer.passes.transform import has_one_script_for_all
from irexplorer.rewrite import Declined, module_pass, rewriting
from irexplorer.runtime.cpu import Cpu

# A row of a table is scattered through its panel, and so slower to read. That pays only if memory is saved.
_LARGE_TABLE = 1 << 20


@module_pass("irexplorer-pack-weights")
def pack_weights(module: Module) -> None:
    target = Devices(module).sole_target("llvm-cpu")
    if target is None or has_one_script_for_all(module):
        return
    cpu, initializers = Cpu.from_config(target.settings), Initializers(module)
    for function in initializers.functions():
        products = [op for op in function.walk(linalg.Generic) if reuses_inputs(op)]
        constants = ConstantExpressions(function, initializers.variables).roots_of if products else {}
        made: dict[Hashable, Value] = {}
        for op in products:
            # Both operands of a product of constants are used just once, at load time.
            if op in constants:
                continue
            if is_laid_out_by_hand(op):
                Declined("its kernel was laid out by hand").report(pack_ahead, op)
                continue
            tile = choose_register_tile(op, cpu)
            for position in tile.packed:
                weights = op.inputs[position]
                loop = _outermost_loop_without(weights, op)
                if weights.type.is_static and (weights.producer in constants or loop):
                    with rewriting(pack_ahead, op):
                        pack_ahead(op, position, tile, loop or op, made)
                else:
                    Declined("its input may differ each time that it runs").report(pack_ahead, op)
        for panels in made.values():
            copy = panels.owner
            assert isinstance(copy, linalg.Generic)
            if copy.inputs[0].producer in constants and (lookups := _only_lookups(copy)):
                with rewriting(look_up_in_panels, copy):
                    look_up_in_panels(copy, lookups)


def pack_ahead(
    op: linalg.Generic, position: int, tile: RegisterTile, ahead_of: Op, made: dict[Hashable, Value]
) -> None:
    """This input is the same each time, so one copy in panels serves them all."""
    weights = op.inputs[position]
    (loop,) = op.maps[position].dims.intersection(tile.panels)
    copy = pack_input(op, position, loop, tile.sizes[loop], origin=weights.producer)
    panels = made.setdefault((weights, copy.maps, ahead_of.block), copy.result)
    if panels is not copy.result:
        copy.replace_with([panels])
    elif ahead_of is not op:
        for each in (copy.outputs[0].producer, copy):
            assert each is not None
            each.move_before(ahead_of)


def look_up_in_panels(copy: linalg.Generic, lookups: Sequence[tensor.Extract]) -> None:
    """Single elements can be read from the panels as well, so the table need not be kept beside them."""
    table = copy.inputs[0].producer
    assert table is not None
    for each in (copy, copy.outputs[0].producer):
        assert each is not None
        each.place(table.block, table.next)
    for lookup in lookups:
        build = Builder.before(lookup)
        indices = [affine.apply(build, result, lookup.indices) for result in copy.maps[-1].results]
        values = [arith.as_value(build, each) for each in indices]
        lookup.replace_with([build(tensor.Extract(copy.result, values))])


def _only_lookups(copy: linalg.Generic) -> list[tensor.Extract]:
    """The other users of what was packed, if it is large and they all read single elements."""
    table = copy.inputs[0]
    others = [user for user in table.users if user is not copy]
    lookups = [user for user in others if isinstance(user, tensor.Extract)]
    return lookups if len(lookups) == len(others) and bytes_of(table.type) >= _LARGE_TABLE else []


def _outermost_loop_without(value: Value, op: Op) -> Op | None:
    """Of the loops directly around the op, the outermost that does not define the value."""
    found = None
    while isinstance(op.parent, scf.For | scf.While) and not op.parent.contains(value):
        op = found = op.parent
    return found
