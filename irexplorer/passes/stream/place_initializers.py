"""Choose where to compute a global whose own device is given, but not that of its initializer.

    global @t on @gpu                       ==>    global @t on @gpu
    initializer { @t = sum(@big_on_cpu) }          initializer on @cpu { @t = sum(@big_on_cpu) }

Moving bytes between devices is what costs, so the work goes to the device that holds most of its input, and
on a tie to the global's own. Placement then adds the transfer of the result. An input without an affinity is
held where the rest of the program puts it. One that nothing else needs counts for no device: it can be put
wherever the work is.
"""

from collections import Counter
from collections.abc import Mapping

from irexplorer.dialects import flow, hal, stream, util
from irexplorer.ir import Module, Op, SymbolRef, Value, symbols_in
from irexplorer.passes.global_optimization.hoisting_policy import bytes_of
from irexplorer.passes.stream.place_on_devices import homes_apart_from
from irexplorer.passes.stream.transfers import is_constant
from irexplorer.rewrite import Reason, module_pass, rewriting


@module_pass("irexplorer-stream-place-initializers")
def place_initializers(module: Module) -> None:
    stated = {name: op.attributes.get(stream.AFFINITY) for name, op in symbols_in(module).items()}
    undecided: dict[Op, hal.Placement] = {}
    for op in module.children():
        if isinstance(op, util.Initializer) and stream.AFFINITY not in op.attributes:
            targets = {stated[store.variable.leaf] for store in op.walk(util.GlobalStore)}
            # A transfer is the user's own choice of a device, which the work after it follows.
            if len(targets) == 1 and (target := targets.pop()) and not op.walk(flow.TensorTransfer):
                undecided[op] = target
    homes = homes_apart_from(module, undecided.keys()) if undecided else {}
    for op, target in undecided.items():
        with rewriting(run_near_inputs, op):
            run_near_inputs(op, target, homes)


def run_near_inputs(initializer: Op, target: hal.Placement, homes: Mapping[Value, hal.Placement]) -> None:
    """Run this on the device that holds most of the bytes that it reads, or else where its result lives."""
    held, affinities = Counter({target.device: 0}), {target.device: target}
    for value in _inputs(initializer):
        if home := homes.get(value):
            held[home.device] += bytes_of(value.type)
            affinities.setdefault(home.device, home)
    # Of equal counts `max` takes the first, which is the target's.
    device = max(held, key=held.__getitem__)
    initializer.set_attribute(stream.AFFINITY, affinities[device])
    reason = Reason(
        "its initializer is on {}, which holds {:,} of the {:,} placed bytes that it reads",
        device,
        held[device],
        held.total(),
    )
    for dispatch in initializer.walk(flow.Dispatch):
        reason.answer("device", run_near_inputs, dispatch)


def _inputs(initializer: Op) -> list[Value]:
    loaded: dict[SymbolRef, Value] = {op.variable: op.result for op in initializer.walk(util.GlobalLoad)}
    return [*loaded.values(), *(op.result for op in initializer.walk() if is_constant(op))]
