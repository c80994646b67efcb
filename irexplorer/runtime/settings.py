"""The configuration of an executable target, which anyone may have edited in a step's text."""

from collections.abc import Mapping
from typing import Any

from irexplorer.errors import Error

_LARGEST = 1 << 30
_WANTED = {bool: "true or false", int: f"a whole number from 1 to {_LARGEST}", str: "a string"}


def checked_settings(
    config: Mapping[str, Any], defaults: Mapping[str, Any], width: str, may_be_zero: str = ""
) -> dict[str, Any]:
    """A value of the right kind for each default. `width` names the setting that counts lanes or bytes."""
    settings = {name: config.get(name, default) for name, default in defaults.items()}
    for name, value in settings.items():
        kind = type(defaults[name])
        if value is defaults[name] or (name == may_be_zero and value == 0):
            continue
        if kind is bool and value in (0, 1):
            settings[name] = bool(value)
        elif type(value) is not kind or (kind is int and not 0 < value <= _LARGEST):
            raise Error(f"a target's '{name}' must be {_WANTED[kind]}, not {value}")
    if settings[width] not in [1 << power for power in range(9)]:
        raise Error(f"a target's '{width}' must be a power of two up to 256, not {settings[width]}")
    return settings
