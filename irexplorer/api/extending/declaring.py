"""Declaring rules, passes and dialects from outside the compiler: as the built-in ones are, with checks."""

from __future__ import annotations

import importlib.util
import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar, get_args

import numpy as np

from irexplorer import dialects, interpreter
from irexplorer.api.extending.own_steps import known_passes
from irexplorer.api.extending.supervision import SupervisedPass, fault_in, supervised
from irexplorer.dialects import arith
from irexplorer.errors import Error, did_you_mean
from irexplorer.ir import Builder, Dialect, Op, Type, Value
from irexplorer.ir.annotations import first_annotation
from irexplorer.ir.dialect import dialect_of
from irexplorer.rewrite import Outcome, Pass, Rule, registered_passes

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])
_PASS_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_DIALECT_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class _OwnRule(Rule):
    def applies_to(self, kind: type[Op]) -> bool:
        # The cell that declares the op may have run again since the rule's did, and made a new class.
        selected = get_args(self.matches) or [self.matches]
        return super().applies_to(kind) or any(vars(each).get("name") == kind.name for each in selected)


def rule(function: Callable[[Any, Builder], Outcome]) -> Rule:
    """Make a rule of `function(op, build)`. The annotation of `op` selects the ops: a class, or a union.

    It checks first, and returns `Declined(reason)` to leave the op alone. Otherwise it builds, and returns
    the value or the values that replace the op's results; or `op` itself, having changed that in place.
    """
    _check_selects_ops(function, "rule", "build")
    return _OwnRule(supervised(function))


def meaning(function: FunctionT) -> FunctionT:
    """Make `function(op, frame)` what the interpreter does for the ops that the annotation of `op` selects.

    It reads an operand as `frame[op.operand]`, changes no array, and returns the result, or a list of them.
    """
    _check_selects_ops(function, "meaning", "frame")
    return interpreter.meaning(function)


def _check_selects_ops(function: Callable[..., Any], kind: str, second: str) -> None:
    _check_function(function, f"@{kind}")
    parameters = list(inspect.signature(function).parameters.values())
    takes_two = len(parameters) >= 2 and all(each.default is not each.empty for each in parameters[2:])
    try:
        is_annotated = takes_two and parameters[0].name in function.__annotations__
        selected = first_annotation(function) if is_annotated else None
    except NameError:
        selected = None
    if not all(isinstance(each, type) and issubclass(each, Op) for each in get_args(selected) or [selected]):
        raise fault_in(
            function,
            f"the {kind} '{function.__name__}' must take an op, annotated with its class, and `{second}`",
            remedy=f'with Add = op_class("stablehlo.add"), write def {function.__name__}(op: Add, {second})',
        )


def module_pass(name: str) -> Callable[[Callable[..., None]], Pass]:
    """Make a pass of `function(module)`, which edits the module in place. Its docstring describes it.

    Keyword-only parameters are its options, as in "my-pass{limit=4}". Declaring a name again replaces it.
    """
    if not (isinstance(name, str) and _PASS_NAME.fullmatch(name)):
        raise Error(
            "a pass needs a name of letters, digits and dashes", remedy='write @module_pass("my-pass")'
        )
    taken = known_passes().get(name)
    if taken and taken.function.__module__.startswith("irexplorer."):
        raise Error(
            f"'{name}' is a built-in pass",
            remedy=f'give yours another name, and pass pipeline=[instead_of("{name}", yours)]',
        )

    def declare(function: Callable[..., None]) -> Pass:
        _check_function(function, "@module_pass")
        registered_passes[name] = SupervisedPass(name, function)
        return registered_passes[name]

    return declare


def _check_function(function: object, decorator: str) -> None:
    if not inspect.isfunction(function):
        raise Error(f"{decorator} goes above a function, not a value of type {type(function).__name__}")


def dialect(name: str) -> Dialect:
    """A new family of ops, to declare with `@its.op("name")`. Declaring a name again replaces it."""
    if not (isinstance(name, str) and _DIALECT_NAME.fullmatch(name)):
        raise Error(f"a dialect cannot be named {name!r}", remedy='use one word, as in dialect("toy")')
    if name == "builtin" or importlib.util.find_spec(f"{dialects.__name__}.{name}"):
        raise Error(f"'{name}' is a built-in dialect", remedy="give yours another name")
    return Dialect(name)


def op_class(name: str) -> Any:
    """The class of the op that the IR spells so, such as "stablehlo.add": to match it, and to make one."""
    found = dialect_of(name) if isinstance(name, str) else None
    if found is None or name not in found.ops:
        remedy = found and did_you_mean(name, found.ops)
        raise Error(
            f"there is no op named {name!r}", remedy=remedy or 'spell it as the IR does: "stablehlo.add"'
        )
    return found.ops[name]


def constant(build: Builder, value: Any, type_: Type) -> Value:
    """Build a constant of a type from a NumPy array, or from a number for every element."""
    return arith.constant(build, value, type_)


def constant_of(value: Value) -> np.ndarray[Any, Any] | None:
    """The elements of a value that a constant op makes, or `None`. It sees through a scalar's broadcast."""
    maker = value.producer
    if maker and maker.name == "stablehlo.broadcast_in_dim" and value.type.is_static:
        scalar = constant_of(maker.operands[0])
        if scalar is not None and scalar.size == 1:
            return np.broadcast_to(scalar.reshape(()), value.type.shape)
    if value.constant is None:
        return None
    # A broadcast is read-only, as this must be: every copy of the op shares its elements.
    return np.broadcast_to(value.constant.array, np.shape(value.constant.array))
