"""Let a loop carry the global tensor that it updates, and store it once at the end.

    for {                                       %first = load @g
      %old = load @g                    ==>     %last = for iter_args(%old = %first) {
      store insert_slice %x into %old, @g         yield insert_slice %x into %old
    }                                           }
                                                store %last, @g

A global's value may have other names, so a write needs a copy first. What a loop carries is its own: it
is copied once instead of on every trip. If the loop fails half way, the global keeps its value from before.
Leaves alone: loops that make calls, or that touch the global inside a branch.
"""

from irexplorer.dialects import scf, util
from irexplorer.dialects.interfaces import CallLike
from irexplorer.ir import Builder, Module, Op, TensorType, Value
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("irexplorer-carry-globals-through-loops")
def carry_globals(module: Module) -> None:
    apply_rules(module, [carry_global])


@rule
def carry_global(op: util.GlobalStore, build: Builder) -> Outcome:
    """Only this loop's body touches the global meanwhile, so its value can go round with the loop."""
    loop, body, type_ = op.parent, op.block, op.value.type
    if not isinstance(loop, scf.For | scf.While) or not isinstance(type_, TensorType):
        return Declined("it does not store a tensor on each trip of a loop")
    accesses = [
        each
        for each in loop.walk()
        if isinstance(each, util.GlobalLoad | util.GlobalStore) and each.variable == op.variable
    ]
    if loop.walk(CallLike) or any(each.block is not loop.regions[-1].entry for each in accesses):
        return Declined("a call, a branch or the loop's condition may touch the global too")
    if isinstance(accesses[0], util.GlobalStore):
        return Declined("no trip reads what the one before stored")

    variable, current = op.variable, body.add_argument(type_)
    for access in accesses:
        if isinstance(access, util.GlobalLoad):
            access.replace_with([current])
        else:
            current = access.value
            access.erase()
    body.terminator.set_operands([*body.terminator.operands, current])
    if isinstance(loop, scf.While):
        loop.condition.values = [*loop.condition.values, loop.before.entry.add_argument(type_)]
    larger = _with_init(loop, Builder.before(loop)(util.GlobalLoad(variable, type_)))
    Builder.after(larger).add(util.GlobalStore(larger.results[-1], variable))
    return op


def _with_init(loop: Op, init: Value) -> Op:
    """Replace a loop by one with one more initial value and one more result."""
    regions = [region.blocks for region in loop.regions]
    larger = Builder.before(loop).add(
        loop.assemble([*loop.operands, init], [*loop.result_types, init.type], loop.attributes, regions)
    )
    loop.replace_with(larger.results[:-1])
    return larger
