"""Choose where to compute a global whose own device is given, but not that of its initializer.

    global @t on @gpu                       ==>    global @t on @gpu
    initializer { @t = sum(@big_on_cpu) }          initializer on @cpu { @t = sum(@big_on_cpu) }

Moving bytes between devices is what costs, so the work goes to the device that holds most of its input, and
on a tie to the global's own. Placement then adds the transfer of the result. An input with no device of its
own counts for none: it can be put wherever the work is.
"""

from collections import Counter
from typing import Any

from irexplorer.dialects import flow, stream, util
from irexplorer.ir import Module, Op, symbols_in
from irexplorer.passes.global_optimization.hoisting_policy import bytes_of
from irexplorer.rewrite import module_pass, rewriting


@module_pass("irexplorer-stream-place-initializers")
def place_initializers(module: Module) -> None:
    homes = {name: op.attributes.get(stream.AFFINITY) for name, op in symbols_in(module).items()}
    for op in module.children():
        if isinstance(op, util.Initializer) and stream.AFFINITY not in op.attributes:
            targets = {homes[store.variable.leaf] for store in op.walk(util.GlobalStore)}
            # A transfer is the user's own choice of a device, which the work after it follows.
            if len(targets) == 1 and None not in targets and not op.walk(flow.TensorTransfer):
                with rewriting(run_near_inputs, op):
                    run_near_inputs(op, targets.pop(), homes)


def run_near_inputs(initializer: Op, target: Any, homes: dict[str, Any]) -> None:
    """Run this on the device that holds most of the bytes that it reads, or else where its result lives."""
    inputs = {load.variable.leaf: load.result.type for load in initializer.walk(util.GlobalLoad)}
    held, affinities = Counter({target.device: 0}), {target.device: target}
    for name, type_ in inputs.items():
        if home := homes[name]:
            held[home.device] += bytes_of(type_)
            affinities.setdefault(home.device, home)
    # Of equal counts `max` takes the first, which is the target's.
    initializer.set_attribute(stream.AFFINITY, affinities[max(held, key=held.__getitem__)])
