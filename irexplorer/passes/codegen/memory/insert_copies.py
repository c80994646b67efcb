"""Decide where tensors can share memory, and mark a copy wherever they cannot.

Every op that makes a new version of a tensor would like to overwrite the old one. It may, unless the old one
is read-only, or is still read afterwards: directly, through a slice, or on a later trip of a loop. After this
pass every such op may, so bufferisation itself has nothing left to decide.
"""

from collections.abc import Iterator

from irexplorer.dialects import bufferization, func, iree_tensor_ext, scf, tensor
from irexplorer.dialects.interfaces import DestinationStyle
from irexplorer.ir import Builder, Op, TensorType, Value, is_pure
from irexplorer.rewrite import Declined, op_pass, rewriting

View = tensor.ExtractSlice | tensor.Reshape | tensor.Cast
SliceInsertion = tensor.InsertSlice | tensor.ParallelInsertSlice


@op_pass("iree-codegen-insert-tensor-copies", func.Func)
def insert_copies(function: func.Func) -> None:
    for op in function.walk(DestinationStyle):
        for result in op.results:
            if not isinstance(result.type, TensorType) or isinstance(op, bufferization.AllocTensor):
                continue
            if not op.updates_destination(result):
                raise op.error(
                    "inside a kernel, a tensor result must be an update of one tensor that came in"
                )
            dest = op.destination(result)
            if isinstance(dest.owner, tensor.Empty):
                with rewriting(give_own_empty_tensor, op):
                    give_own_empty_tensor(op, result)
                continue
            for read in _later_reads(op, dest):
                with rewriting(read_before_update, read):
                    read_before_update(read, op)
            if obstacle := _obstacle(op, dest):
                obstacle.answer("in place", copy_destination, op)
                with rewriting(copy_destination, op):
                    copy_destination(op, result)
    for insertion in function.walk(tensor.InsertSlice):
        with rewriting(compute_in_place, insertion):
            if obstacle := compute_in_place(insertion):
                obstacle.answer("in place", compute_in_place, insertion)


def give_own_empty_tensor(op: DestinationStyle, result: Value) -> None:
    """An empty tensor stands for fresh memory, so no two ops, and no two trips of a loop, may share one."""
    empty = op.destination(result)
    assert isinstance(empty.owner, Op)
    if list(empty.users) != [op] or op.operands.count(empty) > 1 or empty.block is not op.block:
        _set_destination(op, result, Builder.before(op).clone(empty.owner).result)


def _later_reads(op: Op, dest: Value) -> list[Op]:
    reads = (user for user in dest.users if isinstance(user, tensor.Extract) and user.block is op.block)
    return [read for read in reads if _runs_before(op, read)]


def read_before_update(read: Op, update: Op) -> None:
    """Fetch this element of the old tensor first, so that the update need not work on a copy."""
    if all(_bring_before(index, update) for index in read.operands[1:]):
        read.move_before(update)


def copy_destination(op: DestinationStyle, result: Value) -> None:
    """This op's destination must keep its contents, so the op works on a copy."""
    _set_destination(op, result, Builder.before(op)(bufferization.AllocTensor(op.destination(result))))


def compute_in_place(insertion: tensor.InsertSlice) -> Declined | None:
    """Compute a tensor in the very slice that it goes into, so that inserting it has nothing to do."""
    root = tensor.root_destination(insertion.source)
    first, *others = root.users
    if not isinstance(root.owner, tensor.Empty) or first is insertion:
        return None  # No new tensor is computed for this slice.
    if others := others or [user for user in insertion.source.users if user is not insertion]:
        return Declined("{} also uses the memory of what it inserts, which therefore is copied", others[0])
    if first.block is not insertion.block:
        return Declined("what it inserts is computed in another block, and then copied", obstacle=first)
    if others := [user for user in insertion.dest.users if user is not insertion]:
        return Declined("{} also uses its destination, so the slice is computed apart and copied", others[0])
    if not all(_bring_before(value, first) for value in insertion.operands[1:]):
        return Declined("its destination is not ready when the slice is computed", obstacle=first)
    place = tensor.ExtractSlice(insertion.dest, result=root.type, **insertion.slice.fields())
    root.owner.replace_with([Builder.before(first)(place)])
    return None


def _bring_before(value: Value, op: Op) -> bool:
    """Whether a value is there in time for `op`. An index or an empty tensor is moved up if need be."""
    producer = value.producer
    if producer is None or value.block is not op.block or _runs_before(producer, op):
        return True
    is_movable = isinstance(producer, tensor.Empty) or (
        producer.dialect in ("arith", "affine") and is_pure(producer)
    )
    if not is_movable or not all(_bring_before(operand, op) for operand in producer.operands):
        return False
    producer.move_before(op)
    return True


def _set_destination(op: DestinationStyle, result: Value, value: Value) -> None:
    if isinstance(op, scf.Choice):
        op.destination(result).replace_uses(value, op.contains)
    else:
        op.set_operand(op.destination_positions[result.index], value)


def _obstacle(op: DestinationStyle, dest: Value) -> Declined | None:
    """Why `op` cannot overwrite `dest`, if it cannot."""
    base, views = dest, []
    while isinstance(base.owner, View):
        views.append(base.owner)
        base = base.owner.source
    source = base.owner
    if base.producer is None and isinstance(base.block.parent, func.Func):
        return Declined("its destination belongs to the function's caller")
    if (
        isinstance(source, iree_tensor_ext.Load)
        and source.binding.type.access is iree_tensor_ext.Access.READ_ONLY
    ):
        return Declined("its destination is one of the kernel's inputs", obstacle=source)
    for loop in list(op.ancestors())[1:]:
        if isinstance(loop, scf.Loop | scf.While) and not loop.contains(base):
            return Declined(
                "the next trip of the loop around it needs the same destination again", obstacle=loop
            )
    for reader, value in _readers(base):
        is_own_use = reader is op and value is dest and op.operands.count(dest) == 1
        if (
            is_own_use
            or (isinstance(op, scf.Choice) and op.contains(reader))
            or _puts_back(reader, value, views)
        ):
            continue
        if not _runs_before(reader, op):
            return Declined("{} still reads its destination", reader)
    return None


def _readers(value: Value) -> Iterator[tuple[Op, Value]]:
    """The ops that use a tensor's memory, each with the view through which it does."""
    for user in value.users:
        if isinstance(user, View):
            yield from _readers(user.result)
        elif not isinstance(user, tensor.Dim):
            yield user, value


def _puts_back(reader: Op, value: Value, views: list[View]) -> bool:
    """Inserting a slice where it was taken from reads only the rest of the tensor."""
    if not isinstance(reader, SliceInsertion) or reader.dest is not value or reader.source is value:
        return False
    if not views:
        return isinstance(reader, tensor.ParallelInsertSlice)
    return any(
        isinstance(v, tensor.ExtractSlice) and v.source is value and v.slice == reader.slice for v in views
    )


def _runs_before(first: Op, second: Op) -> bool:
    """Whether `first` is over, or will not run at all, by the time `second` starts."""
    for outer in second.ancestors():
        if outer.contains(first):
            return outer is not second and isinstance(outer, scf.Choice)
        if beside := outer.block.ancestor_of(first):
            return outer.block.position(beside) < outer.block.position(outer)
    return False
