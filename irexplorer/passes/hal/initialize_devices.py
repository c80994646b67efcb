"""Replace each device's description by code that finds such a device when the program loads.

    util.global @d = #hal.device.target<"local", ...>    ==>    util.global @d : !hal.device
                                                                util.initializer { for each device: query it }

Which devices exist is known only on the machine that runs the program. If none fits, loading
fails with a message that names the global.
"""

from collections.abc import Callable, Sequence

from irexplorer.analysis.devices import Devices, choices_of
from irexplorer.dialects import arith, hal, scf, util
from irexplorer.ir import Block, Builder, Module, Value, i1, i32, index
from irexplorer.rewrite import module_pass, rewriting
from irexplorer.runtime import Status

NO_DEVICE = -1


@module_pass("iree-hal-initialize-devices")
def initialize_devices(module: Module) -> None:
    for device in Devices(module).globals.values():
        if isinstance(device.initial_value, hal.DeviceAttr):
            with rewriting(search_at_load_time, device):
                search_at_load_time(device)


def search_at_load_time(device: util.Global) -> None:
    """Set a device global in an initializer that tries its choices in order."""
    build = Builder(Block(), origin=device)
    choices = list(choices_of(device.initial_value))
    found = _first_of(build, choices, device)
    statuses = (arith.constant(build, status, i32) for status in (Status.INCOMPATIBLE, Status.OK))
    message = f"HAL device `{device.sym_name}` not found: it must be {' or '.join(map(_describe, choices))}"
    build.add(util.StatusCheckOk(build(arith.Select(_is_null(build, found), *statuses)), message))
    build.add(util.GlobalStore(found, device.reference))
    build.add(util.Return([]))
    Builder.after(device).add(util.Initializer(build.block))
    device.initial_value = None


def _first_of(build: Builder, choices: Sequence[hal.DeviceAttr], device: util.Global) -> Value:
    match choices:
        case []:
            return build(util.NullOp(hal.DEVICE))
        case [hal.DeviceOrdinal(ordinal), *rest]:
            found = build(hal.DevicesGet(arith.constant(build, ordinal)))
        case [hal.DeviceFallback(other), *rest]:
            found = build(util.GlobalLoad(other, hal.DEVICE))
        case [hal.DeviceTarget() as target, *rest]:
            found = build(hal.DevicesGet(_search(build, target)))
        case _:
            raise device.error(
                "an alias is not a device yet", remedy="run iree-hal-resolve-device-aliases first"
            )
    if not rest:
        return found
    missing = _yielding(build, lambda inner: _first_of(inner, rest, device))
    return build(scf.If(_is_null(build, found), missing, _yielding(build, lambda _: found), [hal.DEVICE]))


def _search(build: Builder, target: hal.DeviceTarget) -> Value:
    """The number of the runtime device that `target` describes, or `NO_DEVICE`."""
    zero, one, none, wanted = (arith.constant(build, n) for n in (0, 1, NO_DEVICE, target.ordinal))
    body = build.inside(Block([index] * 3))
    number, matches_so_far, chosen = body.block.arguments
    fits = _fits(body, body(hal.DevicesGet(number)), target)
    its_turn = body(arith.CmpI(arith.IntegerPredicate.EQ, matches_so_far, wanted))
    counted = body(arith.AddI(matches_so_far, body(arith.Select(fits, one, zero))))
    body.add(scf.Yield([counted, body(arith.Select(body(arith.AndI(fits, its_turn)), number, chosen))]))
    return build.add(scf.For(zero, build(hal.DevicesCount()), one, [zero, none], body.block)).results[1]


def _fits(build: Builder, device: Value, target: hal.DeviceTarget) -> Value:
    def ask(category: str, key: str) -> Value:
        return build.add(hal.DeviceQuery(device, category, key, i1, i1)).value

    loads_any = arith.constant(build, not target.executable_targets, i1)
    for each in target.executable_targets:
        loads_any = build(arith.OrI(ask("hal.executable.format", each.binary_format), loads_any))
    fits = build(arith.AndI(ask("hal.device.id", f"{target.device_id}*"), loads_any))
    facts = hal.stated_facts(target)
    return fits if facts == hal.ALWAYS else build(arith.AndI(fits, facts.lower(build, device)))


def _is_null(build: Builder, device: Value) -> Value:
    return build(util.CmpEq(device, build(util.NullOp(hal.DEVICE))))


def _yielding(outer: Builder, compute: Callable[[Builder], Value]) -> Block:
    build = outer.inside(Block())
    build.add(scf.Yield([compute(build)]))
    return build.block


def _describe(choice: hal.DeviceAttr) -> str:
    if not isinstance(choice, hal.DeviceTarget):
        return str(choice).removesuffix(f" : {hal.DEVICE}")
    formats = ", ".join(target.binary_format for target in choice.executable_targets)
    described = f"device {choice.ordinal} of those with the id `{choice.device_id}` that load [{formats}]"
    facts = hal.stated_facts(choice)
    return described if facts == hal.ALWAYS else f"{described} and meet {facts}"
