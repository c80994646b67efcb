"""What a user gives beside a model: examples of its arguments, and which of their axes may change."""

from __future__ import annotations

import inspect
import itertools
import re
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Final, TypeAlias

import numpy as np

from irexplorer.errors import Error, did_you_mean
from irexplorer.runtime.calling.convention import Convention
from irexplorer.runtime.calling.nesting import Slot, Tree, build, is_array, slots, tree_of
from irexplorer.runtime.calling.signature import as_array

DynamicAxes: TypeAlias = Mapping[Any, Mapping[int, str]]
"""For an argument's name, position or path: the name of the size of each axis that may change."""

_HOW_TO_WRITE: Final = (
    'write dynamic={"x": {0: "batch"}}: an argument, then an axis, then a name for its size'
)


@dataclass(frozen=True)
class Spec:
    """An example without elements. A size that is not a number is dynamic already."""

    shape: tuple[Any, ...]
    dtype: Any


@dataclass(frozen=True)
class Input:
    """One array among the examples, which becomes a parameter of `@main`."""

    path: str
    """As in `params['w']`."""
    example: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    dynamic: Mapping[int, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return name_of(self.path)

    @property
    def sizes(self) -> tuple[int | str, ...]:
        """The shape, with names at its dynamic axes."""
        return tuple(self.dynamic.get(axis, size) for axis, size in enumerate(self.shape))


@dataclass(frozen=True)
class Call:
    """The examples, taken apart into arrays and the nesting of those."""

    inputs: Sequence[Input]
    arguments: tuple[tuple[str, Tree], ...]
    keywords: tuple[tuple[str, Tree], ...]

    def rebuilt(self, leaves: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The arguments and the keywords, with a new leaf for each input."""
        arguments = tuple(build(tree, leaves) for _, tree in self.arguments)
        return arguments, {name: build(tree, leaves) for name, tree in self.keywords}

    def convention(self, results: Tree) -> Convention:
        return Convention(self.arguments, self.keywords, results)


@dataclass(frozen=True)
class Request:
    """The arguments of `ix.compile` that say how to import a model."""

    examples: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)
    dynamic: DynamicAxes = field(default_factory=dict)
    is_call: bool = False
    """Whether the examples are those of a call to `ix.jit`, which compiles again when a boolean changes."""

    def __post_init__(self) -> None:
        if not isinstance(self.keywords, Mapping) or not all(isinstance(key, str) for key in self.keywords):
            raise Error(
                f"kwargs cannot be a {type(self.keywords).__name__}, or have keys that are not strings",
                remedy='write kwargs={"attention_mask": mask}',
            )
        if not isinstance(self.dynamic, Mapping) or not all(map(_is_declaration, self.dynamic.items())):
            raise Error(f"dynamic cannot be {self.dynamic!r}", remedy=_HOW_TO_WRITE)

    def bind(
        self, names: Sequence[str], is_leaf: Callable[[object], bool] = is_array, static: Container[str] = ()
    ) -> Call:
        """Find the arrays among the examples, whose parameters have these names, and their dynamic axes.

        The arguments named in `static` are fixed as a whole.
        """
        if len(names) != len(self.examples):
            raise Error(
                f"the model takes ({', '.join(names)}), and the number of examples is {len(self.examples)}",
                remedy="give an example of each argument after the model, as in ix.compile(model, x, y)",
            )
        inputs: list[Input] = []

        def slot_for(value: object, path: str) -> Slot | None:
            if not is_leaf(value):
                return None
            inputs.append(Input(path, value, *layout_of(value, path)))
            return Slot(len(inputs) - 1)

        arguments, keywords = (
            tuple(
                (name, tree_of(value, name, (lambda *_: None) if name in static else slot_for))
                for name, value in named
            )
            for named in (zip(names, self.examples, strict=True), self.keywords.items())
        )
        for key, axes in self.dynamic.items():
            for number in _inputs_named(key, [*arguments, *keywords], inputs):
                inputs[number] = _with_dynamic(inputs[number], axes)
        _check_equal_names(inputs)
        return Call(inputs, arguments, keywords)


def name_of(path: str) -> str:
    """The name of a parameter in the IR: `params_w` for `params['w']`."""
    return "_".join(re.findall(r"\w+", path)) or "arg"


def layout_of(example: Any, place: str) -> tuple[tuple[int, ...], np.dtype[Any]]:
    """The shape and the NumPy dtype of an example. Where it states both, its elements are not read."""
    dtype = getattr(example, "dtype", None)
    if type(example) in (bool, int, float, complex):
        return (), np.dtype(type(example))
    if str(dtype).startswith("key<"):  # JAX's, each of which is passed as a row of such words.
        return tuple(example.shape), np.dtype(np.uint32)
    if isinstance(example, Spec):
        return tuple(example.shape), np.dtype(dtype)
    if isinstance(dtype, np.dtype) and dtype.kind in "biufc" and not isinstance(example, np.ndarray):
        return tuple(example.shape), dtype
    if (name := str(dtype)).startswith("torch."):  # It may be a fake tensor, or on the meta device.
        import ml_dtypes  # noqa: F401  (names bfloat16 for NumPy)

        if name.removeprefix("torch.") in np.sctypeDict:
            return tuple(example.shape), np.dtype(name.removeprefix("torch."))
    if isinstance(dtype, np.dtype) and not hasattr(example, "__array__"):
        return tuple(example.shape), dtype
    array = example if type(example) is np.ndarray and dtype.kind in "biufc" else as_array(example, place)  # type: ignore[union-attr]
    return array.shape, array.dtype.newbyteorder("=")


def parameter_names(function: Callable[..., object], request: Request) -> list[str]:
    """The name of the parameter that each positional example goes to. Raises unless the examples fit."""
    count = len(request.examples)
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # Some functions that are written in C do not say.
        return _numbered("arg", count, request.keywords)
    declared = signature.parameters.values()
    try:
        if not hasattr(function, "__wrapped__"):  # A decorator may supply arguments of its own.
            signature.bind(*range(count), **request.keywords)
    except TypeError as error:
        raise Error(
            f"the function takes ({', '.join(signature.parameters)}), which these arguments do not fit",
            cause=str(error),
            remedy="give an example of each argument after the function, as in ix.compile(f, x, y)",
        ) from None
    names = [
        each.name for each in declared if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    rest = next((each.name for each in declared if each.kind is each.VAR_POSITIONAL), "arg")
    return [*names[:count], *_numbered(rest, count - len(names), {*names, *request.keywords})]


def _numbered(stem: str, count: int, taken: Container[str]) -> list[str]:
    """Names for the arguments that `*stem` collects. A call tells its arguments apart by their names."""
    names = (f"{stem}{number}" for number in itertools.count())
    return list(itertools.islice((name for name in names if name not in taken), max(count, 0)))


def _is_declaration(item: tuple[object, object]) -> bool:
    key, axes = item
    return (
        (isinstance(key, str) or _is_position(key))
        and isinstance(axes, Mapping)
        and all(
            _is_position(axis) and isinstance(name, str) and name.isidentifier()
            for axis, name in axes.items()
        )
    )


def _is_position(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def _inputs_named(key: str | int, trees: Sequence[tuple[str, Tree]], inputs: Sequence[Input]) -> list[int]:
    """A key is an argument's position or name, or a path into it. It stands for every array there."""
    names = [name for name, _ in trees]
    if isinstance(key, str):
        path = key if key in names else key.replace('"', "'")
    elif 0 <= key < len(names):
        path = names[key]
    else:
        raise Error(f"dynamic names argument {key}, but the arguments are ({', '.join(names)})")
    if path in names:
        if numbers := [slot.number for slot, _ in slots(dict(trees)[path])]:
            return numbers
        raise Error(f"dynamic names '{path}', which holds no array")
    within = (f"{path}[", f"{path}.")
    if numbers := [n for n, each in enumerate(inputs) if each.path == path or each.path.startswith(within)]:
        return numbers
    raise Error(
        f"dynamic names {key!r}, which is not an argument",
        remedy=did_you_mean(path, [*names, *(each.path for each in inputs)])
        or f"the arguments are ({', '.join(names)})",
    )


def _with_dynamic(input_: Input, axes: Mapping[int, str]) -> Input:
    dynamic, rank = dict(input_.dynamic), len(input_.shape)
    for axis, name in axes.items():
        if not -rank <= axis < rank:
            raise Error(f"dynamic names axis {axis} of {input_.path}, whose shape is {input_.shape}")
        if (other := dynamic.setdefault(int(axis) % rank, name)) != name:
            raise Error(f"dynamic calls axis {axis % rank} of {input_.path} both '{other}' and '{name}'")
    return replace(input_, dynamic=dynamic)


def _check_equal_names(inputs: Sequence[Input]) -> None:
    seen: dict[str, tuple[int, str]] = {}
    for each in inputs:
        for axis, name in each.dynamic.items():
            if isinstance(size := each.shape[axis], int):
                first, place = seen.setdefault(name, (size, each.path))
                if size != first:
                    raise Error(
                        f"the size '{name}' is {first} in {place}, but {size} in {each.path}",
                        cause="axes with one name must have one size",
                        remedy="give them different names, or examples that agree",
                    )
