"""Reading the annotations with which ops declare their fields, and functions select their ops.

`inspect.get_annotations` would compile and evaluate every one, each time. Hundreds are read whenever the
compiler starts, and most are the same few words.
"""

import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from types import CodeType
from typing import Any


def first_annotation(function: Callable[..., Any]) -> Any:
    """What the function's first parameter is declared to be."""
    function = inspect.unwrap(function)
    return evaluated(next(iter(function.__annotations__.values())), function.__globals__)


def own_annotations(cls: type) -> dict[str, Any]:
    """The annotations in the body of a class, without those of its bases."""
    module = sys.modules.get(cls.__module__)
    scope = vars(module) if module else {}
    return {name: evaluated(each, scope, vars(cls)) for name, each in inspect.get_annotations(cls).items()}


def evaluated(annotation: Any, scope: dict[str, Any], inner: Mapping[str, Any] | None = None) -> Any:
    """The annotation as an object, even if it was postponed and is still text."""
    return eval(_compiled(annotation), scope, inner) if isinstance(annotation, str) else annotation


@cache
def _compiled(text: str) -> CodeType:
    return compile(text, "<annotation>", "eval")
