"""`sdy`: Shardy's notes on how tensors are spread over devices. With one process they change nothing."""

from irexplorer.dialects.stablehlo import Derived
from irexplorer.ir import Attr, Dialect, OpaqueAttr, Operand, Result, Symbol, Type, directive

sdy = Dialect("sdy")
sdy.refuse(
    "manual_computation",
    cause="its region works on one device's share of each tensor, and irexplorer runs one process",
    remedy="export the program without shard_map",
)


def _unprefixed(name: str) -> None:
    """Let an op's syntax hold the attribute `#sdy.name<...>` as only `<...>`."""
    prefix = f"#sdy.{name}"
    directive(
        f"sdy_{name}",
        lambda parser: [OpaqueAttr(prefix + parser.angled_text())],
        lambda out, held: out.write(held.text.removeprefix(prefix)),
    )


_unprefixed("mesh")
_unprefixed("sharding")


@sdy.op("mesh")
class Mesh(Symbol, Derived):
    """A named grid of devices."""

    mesh: Attr[OpaqueAttr]
    syntax = "symbol($sym_name) = custom<sdy_mesh>($mesh)"


class Annotation(Derived):
    operand: Operand
    sharding: Attr[OpaqueAttr]
    result: Result
    syntax = "$operand custom<sdy_sharding>($sharding) : type($operand, $result)"

    def infer_type(self) -> Type:
        return self.operand.type  # type: ignore[no-any-return]


@sdy.op("sharding_constraint")
class ShardingConstraint(Annotation):
    """The operand, with a wish for how it is spread."""


@sdy.op("reshard")
class Reshard(Annotation):
    """The operand, spread in another way."""


@sdy.op("sharding_group")
class ShardingGroup(Derived):
    """Ask that all tensors of a group be spread alike."""

    operand: Operand
    group_id: Attr[int]
    syntax = "$operand group_id=$group_id : type($operand)"
