"""Get a tensor to a device that needs it, in the cheapest way that there is.

a constant, a splat or empty     is made again there
an immutable global              gets a twin there, which is filled when the program loads
a transfer or a reshape          is traced back to the tensor that it came from
anything else                    is transferred once, for all its users there
"""

from __future__ import annotations

from irexplorer.analysis.junctions import host_code
from irexplorer.dialects import flow, hal, scf, stream, util
from irexplorer.ir import Builder, Module, Op, SymbolRef, TensorType, Value, symbols_in, unique_name
from irexplorer.passes.flow.sizes import dynamic_sizes

RESHAPING = flow.TensorReshape | flow.TensorTieShape


def is_constant(op: Op) -> bool:
    return len(op.results) == 1 and isinstance(op.result.type, TensorType) and op.result.constant is not None


class Courier:
    """Knows where each tensor is, and which copies of it other devices have."""

    def __init__(self, module: Module, homes: dict[Value, hal.Placement | None]) -> None:
        self._module, self._homes = module, homes
        self._symbols = symbols_in(module)
        self._copies: dict[tuple[Value, SymbolRef], Value] = {}
        self._replicas: dict[tuple[util.Global, SymbolRef], util.Global] = {}
        self._shared: set[Value] = set()

    def device_of(self, value: Value) -> SymbolRef | None:
        home = self._homes.get(value)
        return home.device if home else None

    def is_elsewhere(self, value: Value, place: hal.Placement | None) -> bool:
        """Queues of one device share its memory, so only the device counts."""
        home = self._homes.get(value)
        return home is not None and place is not None and home.device != place.device

    def adopt(self, op: flow.TensorTransfer) -> bool:
        """Let a user's transfer serve as its source's copy, unless there is a better way to get one."""
        key = (op.source, op.target.device)
        if (
            key in self._copies
            or self._has_shortcut(op.source)
            or not self.is_elsewhere(op.source, op.target)
        ):
            return False
        self._copies[key] = op.result
        return True

    def bring(self, value: Value, place: hal.Placement, user: Op) -> Value:
        """The tensor on that device, ready by the time that `user` runs."""
        if not self.is_elsewhere(value, place):
            return value
        maker, key = value.producer, (value, place.device)
        if isinstance(maker, flow.TensorTransfer):
            return self.bring(maker.source, place, user)
        if maker and self._has_shortcut(value):
            copy = self._copies.get(key) or self._make_there(maker, place)
        else:
            copy = self._transfer(value, place, user)
        self._copies[key], self._homes[copy] = copy, place
        return copy

    def _has_shortcut(self, value: Value) -> bool:
        maker = value.producer
        if isinstance(maker, RESHAPING):
            # Only the reshape itself may know the sizes that a transfer of its source would need.
            return maker.source.type.is_static or self._has_shortcut(maker.source)
        if isinstance(maker, util.GlobalLoad):
            return not self._global(maker).mutable
        return isinstance(maker, flow.TensorSplat | flow.TensorEmpty | flow.TensorTransfer) or (
            maker is not None and is_constant(maker)
        )

    def _make_there(self, maker: Op, place: hal.Placement) -> Value:
        if isinstance(maker, util.GlobalLoad):
            replica = self._replica(self._global(maker), place)
            return Builder.after(maker)(util.GlobalLoad.of(replica))
        again = Builder.after(maker).clone(maker)
        if isinstance(again, RESHAPING):
            again.set_operand(0, self.bring(again.source, place, again))
        else:
            again.set_attribute(stream.AFFINITY, place)
        return again.result

    def _transfer(self, value: Value, place: hal.Placement, user: Op) -> Value:
        """A transfer stands by its only user, who may never run. Otherwise it follows the definition."""
        earlier = self._copies.get((value, place.device))
        if earlier and earlier in self._shared:
            return earlier
        origin = earlier.producer if earlier else user
        is_shared = earlier is not None or _repeats(user, value)
        build = _after_definition(value, origin) if is_shared else Builder.before(user)
        copy = build(flow.TensorTransfer(value, dynamic_sizes(build, value), target=place))
        if earlier and origin:
            origin.replace_with([copy])
        if is_shared:
            self._shared.add(copy)
        return copy

    def _global(self, access: util.GlobalLoad | util.GlobalStore) -> util.Global:
        variable = self._symbols[access.variable.leaf]
        assert isinstance(variable, util.Global)
        return variable

    def _replica(self, original: util.Global, place: hal.Placement) -> util.Global:
        """A global on that device, which is given whatever the original is given."""
        if known := self._replicas.get((original, place.device)):
            return known
        name = unique_name(f"{original.sym_name}_on_{place.device.leaf}", self._symbols)
        replica = util.Global(name, "private", original.type, original.initial_value)
        replica.set_attribute(stream.AFFINITY, place)
        self._symbols[name] = self._replicas[original, place.device] = Builder.after(original).add(replica)
        for store in [op for code in host_code(self._module) for op in code.walk(util.GlobalStore)]:
            if store.variable == original.reference:
                twin = Builder.after(store).add(util.GlobalStore(store.value, replica.reference))
                twin.set_operand(0, self.bring(store.value, place, twin))
        return replica


def _repeats(user: Op, value: Value) -> bool:
    """Whether `user` is in a loop that `value` comes into from outside."""
    return any(isinstance(op, scf.For | scf.While) and not op.contains(value) for op in user.ancestors())


def _after_definition(value: Value, origin: Op | None) -> Builder:
    if value.producer is None:
        return Builder.at_start(value.block, origin)
    return Builder(value.block, value.producer.next, origin)
