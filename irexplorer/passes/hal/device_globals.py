"""Declaring what belongs to one device: private symbols that carry its name and stand right behind it."""

from irexplorer.dialects import util
from irexplorer.ir import Builder, Module, Op, Type, symbols_in, unique_name


class Names:
    """Hands out symbol names that a module does not have yet."""

    def __init__(self, module: Module) -> None:
        self._taken = set(symbols_in(module))

    def fresh(self, wanted: str) -> str:
        name = unique_name(wanted, self._taken)
        self._taken.add(name)
        return name

    def declare(self, build: Builder, device: util.Global, suffix: str, type_: Type) -> util.Global:
        """A new immutable global, `@__<device>_<suffix>`."""
        prefix = device.sym_name if device.sym_name.startswith("__") else f"__{device.sym_name}"
        return build.add(util.Global(self.fresh(f"{prefix}_{suffix}"), "private", type_))


def read(variable: util.Global) -> Op:
    """A load that stays where it is put, as one in an initializer must."""
    return util.GlobalLoad(variable.reference, variable.type)
