"""A small program that shows a fault, with its inputs and the command that runs it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

import numpy as np

from irexplorer.errors import Error
from irexplorer.trace.recording import Array
from irexplorer.weights import Weight, safetensors

FILE_NAME: Final = "reproducer.mlir"
_WEIGHTS_NAME: Final = "weights.safetensors"


@dataclass(frozen=True, repr=False)
class Reproducer:
    """What `finding.reduce()` gives."""

    program: str
    inputs: Sequence[Array]
    op_count: int
    """Its ops at any depth, other than functions and terminators."""
    flags: Sequence[str]
    remarks: Sequence[str]
    path: Path | None = None
    """Where the program was written, if it was."""
    weights: Sequence[Weight] = ()
    """Those that the program still names."""

    @property
    def command(self) -> str:
        """To be run in the reproducer's folder."""
        inputs = [f"--input=@{_input_name(position)}" for position in range(len(self.inputs))]
        parameters = [f"--parameters={_WEIGHTS_NAME}"] if self.weights else []
        return shlex.join(["irx", "bisect", FILE_NAME, *self.flags, *parameters, *inputs])

    @property
    def text(self) -> str:
        """The program, under comments that say what is wrong and how to see it."""
        comments = "\n".join([self.remarks[0], f"  {self.command}", *self.remarks[1:]])
        return "".join(f"// {line}\n" for line in comments.splitlines()) + self.program.rstrip() + "\n"

    def write(self) -> None:
        assert self.path is not None
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(self.text, "utf-8")
            for position, array in enumerate(self.inputs):
                np.save(self.path.with_name(_input_name(position)), array)
            if self.weights:
                with self.path.with_name(_WEIGHTS_NAME).open("wb") as file:
                    safetensors.write(file, self.weights)
        except OSError as error:
            raise Error(f"cannot write {self.path}", cause=error.strerror) from None

    def __repr__(self) -> str:
        return self.text


def _input_name(position: int) -> str:
    return f"input{position}.npy"
