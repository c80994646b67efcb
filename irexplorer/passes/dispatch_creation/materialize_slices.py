"""Give a loop nest to each slice that really has to move data.

    return extract_slice(%x)    ==>    return copy(extract_slice(%x))

A slice that only loop nests read costs nothing: their kernels read the original with an offset. Nor does an
insertion whose source a loop nest computes: that kernel writes straight into the destination. All others
become copies, so that from here on only loop nests do any work.
"""

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import linalg, tensor
from irexplorer.ir import Builder, Module, Op, Value
from irexplorer.passes.dispatch_creation.obstacles import is_updated, reads_updated_tensor
from irexplorer.rewrite import Declined, Outcome, apply_rules, module_pass, rule


@module_pass("irexplorer-materialize-slices")
def materialize_slices(module: Module) -> None:
    for function in host_code(module):
        apply_rules(function, [copy_out_of_slice], erase_dead=False)
        apply_rules(function, [copy_into_slice], erase_dead=False)


def _copy(build: Builder, value: Value) -> Value:
    return linalg.copy(build, value, tensor.empty(build, tensor.sizes_of(build, value), value.type.element))


def _reads_in_kernel(user: Op, view: Value) -> bool:
    if isinstance(user, linalg.Structured):
        return view not in user.outputs
    if isinstance(user, tensor.InsertSlice):
        return view is not user.dest
    if isinstance(user, tensor.ExtractSlice | tensor.ExpandShape):
        return all(_reads_in_kernel(reader, user.result) for reader in user.result.users)
    return False


@rule
def copy_out_of_slice(op: tensor.ExtractSlice, build: Builder) -> Outcome:
    """This slice needs memory of its own: more than kernels use it, or its source is about to change."""
    users = list(op.result.users)
    if len(users) == 1 and isinstance(users[0], linalg.Generic) and _is_copy_of(users[0], op):
        return Declined("it is copied already")
    if not is_updated(op.source) and all(_reads_in_kernel(user, op.result) for user in users):
        return Declined("kernels can read it where it is")
    op.result.replace_uses(_copy(Builder.after(op), op.result), users.__contains__)
    return op


def _is_copy_of(user: linalg.Generic, op: tensor.ExtractSlice) -> bool:
    return user.inputs == (op.result,) and len(user.scalar_body.ops) == 1 and user.block is op.block


@rule
def copy_into_slice(op: tensor.InsertSlice, build: Builder) -> Outcome:
    """No loop nest computes this source for this insertion alone, so one has to copy it there."""
    producer = op.source.owner
    if (
        isinstance(producer, linalg.Structured)
        and producer.block is op.block
        and [user for result in producer.results for user in result.users] == [op]
        and len(producer.results) == 1
        and isinstance(tensor.root_destination(op.source).owner, tensor.Empty)
        and op.source is not op.dest
        and not reads_updated_tensor(producer)
    ):
        return Declined("its producer can write straight into the destination")
    op.source = _copy(build, op.source)
    return op
