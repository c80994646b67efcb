"""Traces a JAX function as a function of its flat arrays, and has JAX lower that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from irexplorer import ir
from irexplorer.errors import Error
from irexplorer.frontends.importing import Call, Input, Request, parameter_names
from irexplorer.frontends.jax.constants import WEIGHT_CALL, Constants
from irexplorer.frontends.jax.errors import explained
from irexplorer.frontends.jax.reading import Lowering, read
from irexplorer.frontends.locations import Locator
from irexplorer.runtime.calling.nesting import Branch, Slot, Tree, is_array, tree_of


def import_function(function: Callable[..., Any], request: Request) -> ir.Module:
    locator = Locator(["jax", "jaxlib", "flax", "equinox", "haiku", "numpy"])
    definition = locator.definition(function)
    try:
        call = _bind(function, request)
        examples = _abstract(call.inputs)
        jaxpr, results = _trace(function, call, examples)
        constants = Constants(function)
        text = _lowered(constants.set_aside(jaxpr), examples)
    except Exception as error:
        if request.dynamic and isinstance(error, _NotExported):
            import_function(function, replace(request, dynamic={}))  # This lists what is not supported.
        raise explained(error, locator.raising(error) or definition) from None
    convention = _narrowing(call, examples).convention(results)
    return read(Lowering(text, convention, weights=constants.arrays, definition=definition))


def _bind(function: Any, request: Request) -> Call:
    """A jitted function says which arguments are static. Other numbers are traced, as by jax.jit."""
    names = parameter_names(function, request)
    settings = getattr(function, "_jit_info", None)
    positions = {
        each % len(names) for each in getattr(settings, "static_argnums", ()) if each < len(names) > 0
    }
    static = {*getattr(settings, "static_argnames", ()), *(names[position] for position in positions)}
    numbers = (int, float, complex) if settings is None else (bool, int, float, complex)
    return request.bind(names, lambda value: _is_leaf(value) or type(value) in numbers, static)


def _is_leaf(value: object) -> bool:
    """A pytree may have a shape and a dtype too, as a sparse matrix does."""
    return is_array(value) and jax.tree_util.all_leaves([value])


def _abstract(inputs: Sequence[Input]) -> list[jax.ShapeDtypeStruct]:
    """As JAX sees each input: with 32 bits unless x64 is on, and weak if it is a Python number."""
    scope = jax.export.SymbolicScope()

    def abstract(input_: Input) -> jax.ShapeDtypeStruct:
        example = input_.example
        shape = [
            jax.export.symbolic_shape(size, scope=scope)[0] if isinstance(size, str) else size
            for size in input_.sizes
        ]
        if is_array(example) and str(example.dtype).startswith("key<"):
            return jax.ShapeDtypeStruct(shape, example.dtype)
        is_weak = getattr(example, "weak_type", type(example) in (int, float, complex))
        return jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(input_.dtype), weak_type=is_weak)

    return list(map(abstract, inputs))


def _trace(function: Callable[..., Any], call: Call, examples: Sequence[Any]) -> tuple[ClosedJaxpr, Tree]:
    trees: list[Tree] = []

    def flat(*leaves: Any) -> list[Any]:
        arrays = []

        def slot_for(result: object, path: str) -> Slot | None:
            if jax.export.is_symbolic_dim(result):
                result = jax.numpy.asarray(result)
            if not (_is_leaf(result) or isinstance(result, int | float | complex)):
                return None
            arrays.append(result)
            return Slot(len(arrays) - 1)

        arguments, keywords = call.rebuilt(leaves)
        trees.append(tree_of(function(*arguments, **keywords), "the result", slot_for))
        if not arrays:
            raise Error("the function returns no array", remedy="return an array, or a pytree of arrays")
        return arrays

    return jax.jit(flat).trace(*examples).jaxpr, trees[0]


class _NotExported(Error):
    """`jax.export` refuses more than lowering does, and stops at the first such op."""


def _lowered(jaxpr: ClosedJaxpr, examples: Sequence[jax.ShapeDtypeStruct]) -> str:
    """Only `jax.export` lowers symbolic shapes. The platform decides which custom calls JAX may use."""
    jitted = jax.jit(jaxpr_as_fun(jaxpr), keep_unused=True)
    if all(isinstance(size, int) for each in examples for size in each.shape):
        return str(jitted.trace(*examples).lower(lowering_platforms=("cpu",)).as_text(debug_info=True))
    allowed = [jax.export.DisabledSafetyCheck.custom_call(WEIGHT_CALL)]
    try:
        exported = jax.export.export(jitted, platforms=["cpu"], disabled_checks=allowed)(*examples)
        return str(exported.mlir_module())
    except (ValueError, RuntimeError, TypeError) as error:
        raise _NotExported(
            "JAX cannot lower this function with dynamic sizes",
            cause=str(error).partition("\n")[0],
            remedy="declare fewer axes dynamic",
        ) from None


def _narrowing(call: Call, examples: Sequence[jax.ShapeDtypeStruct]) -> Call:
    """Where JAX narrowed a 64-bit example, the program takes such an array too."""

    def marked(tree: Tree) -> Tree:
        if isinstance(tree, Branch):
            return replace(tree, children=tuple(map(marked, tree.children)))
        if isinstance(tree, Slot):
            given, traced = call.inputs[tree.number], examples[tree.number].dtype
            if is_array(given.example) and isinstance(traced, np.dtype) and traced != given.dtype:
                return Slot(tree.number, given.dtype.name)
        return tree

    arguments, keywords = (
        tuple((name, marked(tree)) for name, tree in named) for named in (call.arguments, call.keywords)
    )
    return replace(call, arguments=arguments, keywords=keywords)
