"""Notes on an imported function how its arguments and results nest."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from irexplorer import ir
from irexplorer.dialects.interfaces import FunctionLike
from irexplorer.runtime.calling.convention import CONVENTION, Convention
from irexplorer.runtime.calling.nesting import Slot, Tree, tree_of

if TYPE_CHECKING:
    from irexplorer.frontends.builder import FunctionBuilder


def finish(
    builder: FunctionBuilder,
    arguments: Mapping[str, object],
    keywords: Mapping[str, object] | None = None,
    results: object = None,
) -> ir.Module:
    """The builder's module. The nests hold its arguments and the values to return; all else is fixed."""
    returned: list[ir.Value] = []

    def argument_slot(value: object, path: str) -> Slot | None:
        return Slot(value.index) if isinstance(value, ir.Value) else None

    def result_slot(value: object, path: str) -> Slot | None:
        if not isinstance(value, ir.Value):
            return None
        returned.append(value)
        return Slot(len(returned) - 1)

    def trees(named: Mapping[str, object]) -> tuple[tuple[str, Tree], ...]:
        return tuple((name, tree_of(value, name, argument_slot)) for name, value in named.items())

    convention = Convention(trees(arguments), trees(keywords or {}), tree_of(results, "result", result_slot))
    module = builder.finish(returned)
    set_convention(module, convention)
    return module


def set_convention(module: ir.Module, convention: Convention) -> None:
    main = next(op for op in module.children() if isinstance(op, FunctionLike) and op.sym_name == "main")
    main.set_attribute(CONVENTION, str(convention))
