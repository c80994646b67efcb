"""The limits that a roofline holds kernels against."""

from __future__ import annotations

from dataclasses import dataclass

from irexplorer.trace.units import figure


@dataclass(frozen=True)
class Roof:
    """The most that a device was seen to compute in f32, and to move to and from its memory."""

    device: str
    gigaflops_per_second: float
    gigabytes_per_second: float

    @property
    def ridge(self) -> float:
        """The FLOPs for each byte above which memory can keep up with arithmetic."""
        return self.gigaflops_per_second / self.gigabytes_per_second

    def __str__(self) -> str:
        peak, bandwidth = figure(self.gigaflops_per_second), figure(self.gigabytes_per_second)
        return f"Measured on {self.device}: a peak of {peak} GFLOP/s in f32, and {bandwidth} GB/s to memory."
