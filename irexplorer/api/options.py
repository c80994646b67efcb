"""What to compile for. Checking the options imports no part of the compiler."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Final

from irexplorer.api.extending.changes import Change
from irexplorer.errors import Error, did_you_mean

if TYPE_CHECKING:
    from irexplorer.ir import Module
    from irexplorer.rewrite import Step

TARGETS: Final = ("cpu", "vulkan", "interpreter")
_DEVICE = r" *(cpu|vulkan)(:[0-9]{1,6})? *"
_DEVICES = re.compile(f"{_DEVICE}([,|]{_DEVICE})*")  # such as "vulkan:1", or "vulkan,cpu" to fall back


@dataclass(frozen=True)
class Options:
    """What to compile for."""

    target: str = "cpu"
    devices: Mapping[str, str] | None = None
    cpu: str = "host"
    pipeline: tuple[Change, ...] = ()

    def __post_init__(self) -> None:
        if self.target != "interpreter" and not (
            isinstance(self.target, str) and _DEVICES.fullmatch(self.target)
        ):
            remedy = did_you_mean(str(self.target).lower(), TARGETS) or f"choose from {', '.join(TARGETS)}"
            raise Error(f"there is no target named {self.target!r}", remedy=remedy)
        if self.devices is not None and not _maps_names(self.devices):
            raise Error(
                f"devices cannot be {self.devices!r}", remedy='write devices={"a": "cpu", "b": "cpu"}'
            )
        if not isinstance(self.cpu, str):
            raise Error(f"cpu cannot be {self.cpu!r}", remedy='give a name, such as "host" or "x86-64-v3"')

    def as_json(self) -> dict[str, Any]:
        devices = None if self.devices is None else dict(self.devices)
        changes = {"pipeline": [each.as_json() for each in self.pipeline]} if self.pipeline else {}
        return {"target": self.target, "devices": devices, "cpu": self.cpu, **changes}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> Options:
        changes = tuple(map(Change.from_json, stored.get("pipeline", ())))
        return Options(stored["target"], stored["devices"], stored["cpu"], changes)

    @property
    def adds_passes(self) -> bool:
        return any(change.passes for change in self.pipeline)

    def steps(self, module: Module, after: str | None = None, through: str | None = None) -> list[Step]:
        """The passes that the module still needs. The interpreter needs none."""
        from irexplorer.passes.pipeline import default_pipeline
        from irexplorer.rewrite import POSITION

        if self.target == "interpreter":
            return []
        if after in ("abi", "preprocessing", "global-optimization") and POSITION not in module.attributes:
            # Another compiler's phases of these names leave ops in forms that our later ones do not expect.
            after = "input"
        pipeline = default_pipeline(self.target, self.devices, self.cpu)
        if self.pipeline:
            from irexplorer.api.extending.own_steps import apply_changes

            apply_changes(pipeline, self.pipeline)
        return pipeline.remaining(module, after, through)


def _maps_names(devices: object) -> bool:
    return isinstance(devices, Mapping) and all(isinstance(x, str) for x in [*devices, *devices.values()])


def check_example_args(source: object, arguments: Sequence[object]) -> None:
    """Catch `compile(text, "interpreter")`, which would otherwise compile for the CPU in silence.

    A function may take a string, so there only a target's name is taken for that mistake.
    """
    for argument in arguments:
        if isinstance(argument, str) and (argument in TARGETS or not callable(source)):
            raise Error(
                f"{argument!r} is not an example argument", remedy='give options by name, as in target="cpu"'
            )
