"""The host code that chooses a variant for a device and loads it, and what it says if there is none."""

from collections.abc import Callable, Mapping, Sequence

from irexplorer.dialects import arith, hal, scf, util
from irexplorer.ir import Block, Builder, Op, SymbolRef, Value, clone_blocks, i1, i32, i64
from irexplorer.runtime import Status

ANY_QUEUE = -1
NONE_HOLDS = -1

Variant = hal.ExecutableVariant | hal.ExecutableBinary
ConstantFunctions = Mapping[Variant, Sequence[util.Func]]


def load_executable(
    build: Builder,
    device: Value,
    executable: hal.Executable,
    constants: ConstantFunctions,
    failure: str | None,
) -> Value:
    """Load the first variant that the device supports. If there is none, fail with `failure` or give null."""
    chosen = first_that_holds(build, [supports(build, device, each) for each in executable.variants])
    cases = [build.inside(Block()) for _ in executable.variants]
    for case, variant in zip(cases, executable.variants, strict=True):
        values = [value for function in constants[variant] for value in _call(case, function, device)]
        target = SymbolRef.to(executable.sym_name, variant.sym_name)
        queues = arith.constant(case, ANY_QUEUE, i64)
        case.add(scf.Yield([case(hal.ExecutableCreate(device, queues, target, values))]))
    default = build.inside(Block())
    default.add(scf.Yield([no_executable(default, failure)]))
    blocks = [case.block for case in cases]
    return build(scf.IndexSwitch(chosen, list(range(len(cases))), default.block, blocks, [hal.EXECUTABLE]))


def supports(build: Builder, device: Value, variant: Variant) -> Value:
    """Whether the device loads the variant's format and meets its condition."""
    loads = build.add(hal.DeviceQuery(device, "hal.executable.format", variant.binary_format, i1, i1)).value
    condition = hal.ExecutableCondition.of(variant)
    if condition is None:
        return loads
    blocks = copy_body(condition, scf.Yield)
    (argument,) = blocks[0].arguments
    meets = build(scf.ExecuteRegion(blocks, [i1]))
    argument.replace_uses(device)
    blocks[0].erase_argument(argument)
    return build(arith.AndI(loads, meets))


def first_that_holds(build: Builder, conditions: Sequence[Value]) -> Value:
    """The position of the first true condition, or -1."""
    chosen = arith.constant(build, NONE_HOLDS)
    for position, holds in reversed(list(enumerate(conditions))):  # backwards, so that the first one wins
        chosen = build(arith.Select(holds, arith.constant(build, position), chosen))
    return chosen


def copy_body(op: Op, terminator: Callable[[Sequence[Value]], Op]) -> list[Block]:
    """Copies of an op's blocks that leave by `terminator` instead of `hal.return`."""
    blocks = clone_blocks(op.regions[0], {})
    for end in [block.last for block in blocks if isinstance(block.last, hal.Return)]:
        Builder.before(end).add(terminator(end.values))
        end.erase()
    return blocks


def no_executable(build: Builder, failure: str | None) -> Value:
    """A null executable, after failing if there is a message."""
    if failure:
        build.add(util.StatusCheckOk(arith.constant(build, Status.UNAVAILABLE, i32), failure))
    return build(util.NullOp(hal.EXECUTABLE))


def require_executable(build: Builder, loaded: Value, failure: str) -> None:
    """Fail if an executable is null."""
    is_null = build(util.CmpEq(loaded, build(util.NullOp(hal.EXECUTABLE))))
    statuses = [arith.constant(build, status, i32) for status in (Status.UNAVAILABLE, Status.OK)]
    build.add(util.StatusCheckOk(build(arith.Select(is_null, *statuses)), failure))


def unsupported(device: util.Global, executable: hal.Executable) -> str:
    """The message for a device that can load none of the variants."""
    return (
        f"HAL device `{device.sym_name}` does not support any variant of executable `{executable.sym_name}`;"
        f" available formats: [{', '.join(variant.binary_format for variant in executable.variants)}]"
    )


def _call(build: Builder, function: util.Func, device: Value) -> Sequence[Value]:
    arguments = [device] if function.arguments else []
    return build.add(util.Call(function.reference, arguments, function.function_type.results)).results
