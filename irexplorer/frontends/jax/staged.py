"""Imports what JAX has traced already: a `Traced`, a `Lowered` or an `Exported`. Each has its types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.importing import Request
from irexplorer.frontends.jax.reading import Lowering, read
from irexplorer.runtime.calling.convention import Convention
from irexplorer.runtime.calling.nesting import Slot, Tree, slots, tree_of

_ENTRY = re.compile(r"func\.func \w+ @(?:main|_wrapped_jax_export_main)\(.*")
_ARGUMENT_NAME = re.compile(r' loc\("(\w+)(?:[^"\\]|\\.)*"\)')


@dataclass(frozen=True)
class _Leaf:
    number: int


def import_staged(staged: Any, request: Request) -> ir.Module:
    if request.dynamic:
        raise Error(
            f"dynamic= cannot change the shapes of a {type(staged).__name__}",
            remedy="give the function itself with examples, or export it with jax.export.symbolic_shape",
        )
    if isinstance(staged, jax.export.Exported):
        text, kept, types = staged.mlir_module(), staged.module_kept_var_idx, staged.in_avals
        platform = staged.platforms.index("cpu") if "cpu" in staged.platforms else 0
    else:
        staged = staged.lower() if isinstance(staged, jax.stages.Traced) else staged
        text, types, platform = staged.as_text(debug_info=True), jax.tree.leaves(staged.args_info), 0
        # JAX drops the arguments that the function does not use, and has no public way to say which.
        kept = getattr(staged._lowering, "compile_args", {}).get("kept_var_idx", range(len(types)))
    arguments, keywords = _numbered(staged.in_tree)
    trees = [_tree(each) for each in arguments]
    convention = Convention(
        tuple(zip(_names(trees, text, sorted(kept), set(keywords)), trees, strict=True)),
        tuple((name, _tree(each)) for name, each in keywords.items()),
        _tree(_numbered(staged.out_tree)),
    )
    dropped = {number: _layout(each) for number, each in enumerate(types) if number not in kept}
    return read(Lowering(text, convention, dropped=dropped, platform=platform))


def _numbered(structure: Any) -> Any:
    return structure.unflatten(map(_Leaf, range(structure.num_leaves)))


def _tree(value: object) -> Tree:
    return tree_of(value, "a pytree", lambda part, _: Slot(part.number) if isinstance(part, _Leaf) else None)


def _names(trees: Sequence[Tree], text: str, kept: Sequence[int], taken: set[str]) -> list[str]:
    """Only the text knows them: each parameter's location is its path."""
    roots = max((_ARGUMENT_NAME.findall(line) for line in _ENTRY.findall(text)), key=len, default=[])
    known = dict(zip(kept, roots, strict=True)) if len(roots) == len(kept) else {}
    names = [
        next((known[slot.number] for slot, _ in slots(tree) if slot.number in known), "") for tree in trees
    ]
    return [
        name if name and names.count(name) == 1 and name not in taken else f"arg{position}"
        for position, name in enumerate(names)
    ]


def _layout(type_: Any) -> tuple[tuple[int | None, ...], Any]:
    """A key is passed as its data."""
    if jax.dtypes.issubdtype(type_.dtype, jax.dtypes.prng_key):
        type_ = jax.eval_shape(jax.random.key_data, jax.ShapeDtypeStruct(type_.shape, type_.dtype))
    return tuple(size if isinstance(size, int) else None for size in type_.shape), type_.dtype
